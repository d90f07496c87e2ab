//! Reaching the human: their presence, the pages that climb their ladder, and their answers.

mod alert;
mod call;
pub mod calls;
mod climb;
mod notifiers;
mod phone;
mod presence;
mod push;
mod raise;
mod respond;
pub mod watchdog;

pub use alert::{Alerted, alert_without_store};
pub use call::{CallOrder, Dialled};
pub use hailer_core::answer::Response;
use hailer_core::answer::split_choices;
use hailer_core::ladder::{Matter, Page, Rung, Step, Stop};
use hailer_core::message::Receipt;
use hailer_core::push::Card;
use hailer_core::{Message, Timestamp};
use hailer_store::Tx;
pub use notifiers::{Ladder, NotifierView, RungView};
pub(crate) use presence::presence_in;
pub(crate) use push::{notifiers_to_try, push_unrecorded};
pub use respond::{Responded, Via};
pub(crate) use respond::{TRANSCRIBED, nobody_to_tell};
use serde::Serialize;

use crate::mail::notice::TURN_FAILED;
use crate::{Hailer, Result};

#[derive(Debug, Serialize)]
pub struct PageView {
    #[serde(flatten)]
    pub card: Card,
    pub raised_at: Timestamp,
    /// The highest rung taken.
    pub rung: Option<Rung>,
    /// Why it climbs no further.
    pub stopped: Option<Stop>,
    /// Why no push has got through.
    pub failure: Option<String>,
    pub watchdog: Option<String>,
    pub steps: Vec<Step>,
}

impl Hailer {
    /// What waits for the human's answer or acknowledgement, oldest first.
    pub fn pages(&mut self) -> Result<Vec<PageView>> {
        waiting(&self.store.read()?)
    }
}

pub(crate) fn waiting(tx: &Tx) -> Result<Vec<PageView>> {
    let mut views = Vec::new();
    for (seq, mut page) in tx.open_pages()? {
        let message = tx.message(seq)?;
        catch_up(tx, &message, &mut page, message.sent_at)?;
        if page.open {
            let (card, watchdog) =
                (card(&message, &page), page.watchdog.map(crate::human::watchdog::name));
            let Page { raised_at, rung, stopped, failure, steps, .. } = page;
            views.push(PageView { card, raised_at, rung, stopped, failure, watchdog, steps });
        }
    }
    Ok(views)
}

fn card(message: &Message, page: &Page) -> Card {
    let (text, choices) = match page.matter {
        Matter::Question => split_choices(&message.text),
        Matter::Approval => {
            // Its last line is the commands, which the choices replace.
            let request = message.text.rsplit_once('\n').map_or(&*message.text, |parts| parts.0);
            (request, vec!["Approve".to_owned(), "Deny".to_owned()])
        }
        _ => (message.text.as_str(), Vec::new()),
    };
    let usual = || Card::usual_title(page.matter, page.agent.as_ref());
    Card {
        id: message.id.clone(),
        matter: page.matter,
        priority: page.priority,
        agent: page.agent.clone(),
        title: page.title.clone().unwrap_or_else(usual),
        text: text.to_owned(),
        choices,
    }
}

/// Takes in what the receipts say: that it was withdrawn or read, or that unheard mail was heard after all.
fn catch_up(tx: &Tx, message: &Message, page: &mut Page, now: Timestamp) -> Result<()> {
    let receipt = tx.receipts(message.seq)?.into_iter().find(|receipt| receipt.to.is_human());
    let cause = message.caused_by.as_ref().filter(|_| page.matter == Matter::Unheard);
    let cause = cause.map(|id| tx.messages_by_id(id)).transpose()?.and_then(|mut it| it.pop());
    let is_followed = cause.as_ref().map(|it| tx.is_followed(it.seq)).transpose()? == Some(true);
    let is_heard = |it: &Receipt| {
        let has_failed = it.cause.as_ref().is_some_and(|cause| cause.starts_with(TURN_FAILED));
        it.reported_at.is_none()
            || (it.delivered_at > it.reported_at && !is_followed && !has_failed)
            || it.withdrawn_at.or(it.answered_at).or(it.confirmed_at).is_some()
    };
    let heard = cause.map(|cause| tx.receipts(cause.seq)).transpose()?.is_some_and(|receipts| {
        let mut agents = receipts.iter().filter(|it| !it.to.is_human());
        agents.clone().any(|it| it.reported_at.is_some()) && agents.all(is_heard)
    });
    // A `wait` that was left running takes mail with nobody there.
    let read = receipt.as_ref().is_some_and(|receipt| receipt.via.as_deref() == Some("read"));
    match page.matter {
        _ if heard || receipt.is_none_or(|it| it.withdrawn_at.is_some()) => {
            page.close(Stop::Settled, now)
        }
        matter if !read || matter.awaits_answer() => {}
        Matter::Watchdog => page.stop(page.stopped.unwrap_or(Stop::Read), now),
        _ => page.close(Stop::Read, now),
    }
    Ok(())
}
