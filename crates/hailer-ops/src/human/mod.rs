//! Reaching the human: their presence, escalations, and their answers.

pub(crate) mod alert;
mod call;
pub mod calls;
mod chat;
pub(crate) mod desktops;
pub(crate) mod dialogs;
pub(crate) mod escalate;
pub(crate) mod notifiers;
pub(crate) mod phone;
pub(crate) mod presence;
pub(crate) mod push;
pub(crate) mod raise;
pub mod requests;
pub(crate) mod respond;
pub mod watchdog;

pub use alert::{Alerted, alert_without_store};
pub use call::{CallOrder, Dialled};
use hailer_core::agent::session::Session;
pub use hailer_core::human::answer::Response;
use hailer_core::human::answer::split_choices;
use hailer_core::human::escalation::{Escalation, Matter, Rung, Step, Stop};
use hailer_core::human::push::Card;
use hailer_core::watch::event::Activity;
use hailer_core::{Message, Timestamp};
use hailer_host::home::Home;
use hailer_host::os::patience::Patience;
use hailer_store::{Agent, Tx};
pub use notifiers::{Ladder, NotifierView, RungView};
pub use respond::{Responded, Via};
use serde::Serialize;
use watchdog::name;

use crate::base::Wiring;
use crate::mail::stale::is_heard;
use crate::{Hailer, Result, Work};

#[derive(Debug, Serialize)]
pub struct EscalationView {
    #[serde(flatten)]
    pub card: Card,
    pub raised_at: Timestamp,
    /// The highest rung taken.
    pub rung: Option<Rung>,
    /// Why it goes no further.
    pub stopped: Option<Stop>,
    /// Why no push has got through.
    pub failure: Option<String>,
    pub watchdog: Option<String>,
    /// It tells of its agent's need.
    #[serde(skip)]
    pub is_need: bool,
    pub steps: Vec<Step>,
}

/// What the human's answers and watchdogs need of the layers above.
pub(crate) trait Above {
    /// Decides the request of a card. Returns the sessions that may have a note of it.
    fn decide(work: &Work, card: &Message, approved: bool) -> Result<Vec<Session>>;
    /// Looks at the agent, and brings what has been told of its need up to date.
    fn follow_need(hailer: &mut Hailer, agent: &Agent) -> Result<()>;

    /// What needs the human and how each agent stands, in a few lines.
    fn brief_overview(hailer: &mut Hailer) -> Result<String>;

    /// Whether the agent is at work, and when it last showed life.
    fn activity_of(hailer: &mut Hailer, agent: &Agent) -> Result<Activity>;
}

impl Hailer {
    /// What waits for the human's answer or acknowledgement, oldest first.
    pub fn escalations(&mut self) -> Result<Vec<EscalationView>> {
        let (agents, _patience) = (self.store.read()?.agents()?, Patience::brief());
        agents.iter().try_for_each(|agent| Wiring::follow_need(self, agent))?;
        self.keep_daemon_if_needed();
        waiting(&self.store.read()?, &self.home)
    }
}

pub(crate) fn waiting(tx: &Tx, home: &Home) -> Result<Vec<EscalationView>> {
    let mut views = Vec::new();
    for (seq, mut escalation) in tx.open_escalations()? {
        let message = tx.message(seq)?;
        catch_up(tx, &message, &mut escalation, message.sent_at)?;
        if escalation.open {
            let (card, watchdog) =
                (card(home, &message, &escalation), escalation.watchdog.map(name));
            let Escalation { raised_at, rung, stopped, failure, steps, is_need, .. } = escalation;
            views.push(EscalationView {
                card,
                raised_at,
                rung,
                stopped,
                failure,
                watchdog,
                is_need,
                steps,
            });
        }
    }
    Ok(views)
}

fn card(home: &Home, message: &Message, escalation: &Escalation) -> Card {
    let (shown, mut title) = (home.shown_dialog(&message.id), escalation.title.clone());
    let (text, choices) = match escalation.matter {
        _ if escalation.is_need || shown.is_some() => {
            let whole = shown.as_ref().map_or(&message.text, |it| &it.text);
            let (first, rest) = whole.split_once('\n').unwrap_or((whole, ""));
            title = Some(first.to_owned());
            (rest, shown.as_ref().map(|it| it.dialog.choices()).unwrap_or_default())
        }
        Matter::Question => split_choices(&message.text),
        Matter::Approval => {
            // Its last line is the commands, which the choices replace.
            let request = message.text.rsplit_once('\n').map_or(&*message.text, |parts| parts.0);
            (request, vec!["Approve".to_owned(), "Deny".to_owned()])
        }
        _ => (message.text.as_str(), Vec::new()),
    };
    let usual = || Card::usual_title(escalation.matter, escalation.agent.as_ref());
    Card {
        id: message.id.clone(),
        matter: if shown.is_some() { Matter::Dialog } else { escalation.matter },
        priority: escalation.priority,
        agent: escalation.agent.clone(),
        title: title.unwrap_or_else(usual),
        text: text.to_owned(),
        choices,
    }
}

/// Takes in what the receipts say: that it was withdrawn or read, or that unheard mail was heard after all.
fn catch_up(tx: &Tx, message: &Message, escalation: &mut Escalation, now: Timestamp) -> Result<()> {
    let receipt = tx.receipts(message.seq)?.into_iter().find(|receipt| receipt.to.is_human());
    let cause = message.caused_by.as_ref().filter(|_| escalation.matter == Matter::Unheard);
    let cause = cause.map(|id| tx.messages_by_id(id)).transpose()?.and_then(|mut it| it.pop());
    let is_followed = cause.as_ref().map(|it| tx.is_followed(it.seq)).transpose()? == Some(true);

    let heard = cause.map(|cause| tx.receipts(cause.seq)).transpose()?.is_some_and(|receipts| {
        let mut agents = receipts.iter().filter(|it| !it.to.is_human());
        agents.clone().any(|it| it.reported_at.is_some())
            && agents.all(|it| is_heard(it, is_followed))
    });
    // A `wait` that was left running takes mail with nobody there.
    let read = receipt.as_ref().is_some_and(|receipt| receipt.via.as_deref() == Some("read"));
    match escalation.matter {
        _ if heard || receipt.is_none_or(|it| it.withdrawn_at.is_some()) => {
            escalation.close(Stop::Settled, now)
        }
        matter if !read || matter.awaits_answer() => {}
        Matter::Watchdog => escalation.stop(escalation.stopped.unwrap_or(Stop::Read), now),
        _ => escalation.close(Stop::Read, now),
    }
    Ok(())
}
