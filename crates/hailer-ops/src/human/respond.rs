//! The human's response to an escalation, by whatever way it comes.

use hailer_core::agent::session::Session;
use hailer_core::human::answer::{Response, is_acknowledgement, is_stop};
use hailer_core::human::escalation::{Escalation, Matter, Stop};
use hailer_core::human::watchdog::Stage;
use hailer_core::text::excerpt;
use hailer_core::{AgentName, Body, Kind, Message, MessageId, Priority, refusal, words};
use hailer_host::identity::Caller;
use hailer_store::{Agent, AgentId, Job, Tx};
use serde::Serialize;
use tracing::warn;

use super::dialogs::answer_dialog;
use super::raise::{change_escalation, close_escalation};
use super::watchdog::{change_watchdog, instruct_watchdog};
use super::{card, catch_up};
use crate::agents::identity::require_human;
use crate::base::Wiring;
use crate::human::Above;
use crate::mail::history;
use crate::mail::inject::inject_exit_note;
use crate::mail::send::Draft;
use crate::mail::send::address::send;
use crate::mail::wake::ring_now;
use crate::{Hailer, Result, Work};

/// It leads words that a speech model wrote down, and may have misheard.
pub(crate) const TRANSCRIBED: &str = "[Transcribed from a phone call]";

pub(super) fn nobody_to_tell(words: &str) -> String {
    format!("no agent is there to be told {:?}", excerpt(words, 300))
}

words! {
    pub enum Via {
        /// A terminal or the page.
        Desk = "desk",
        Push = "push",
        Call = "call",
    }
}

#[derive(Debug, Serialize)]
pub struct Responded {
    pub id: MessageId,
    /// What was done, for the human.
    pub outcome: String,
    /// The agent that has mail because of it.
    pub told: Option<AgentName>,
    /// It had words for an agent, and there was none.
    #[serde(skip)]
    pub(crate) is_lost: bool,
    /// The sessions that a verdict on a name may have left a note for.
    #[serde(skip)]
    sessions: Vec<Session>,
}

impl Responded {
    pub(super) fn new(id: MessageId, outcome: String) -> Self {
        Self { id, outcome, told: None, is_lost: false, sessions: Vec::new() }
    }
}

impl Hailer {
    /// Answers or acknowledges an escalation as the human, and wakes its agent.
    pub fn respond(
        &mut self,
        caller: &Caller,
        id: &MessageId,
        response: Response,
    ) -> Result<Responded> {
        require_human(caller, "answer for the human")?;
        let responded = match answer_dialog(self, id, &response, Via::Desk, Ok(()))? {
            Some(responded) => responded,
            None => self.write(|work| respond(work, id, &response, Via::Desk))?,
        };
        self.keep_daemon_if_needed();
        wake_for(self, &responded);
        Ok(responded)
    }
}

/// Its timer is set, so a failure here only delays the ring.
pub(super) fn wake_for(hailer: &mut Hailer, responded: &Responded) {
    if let Err(error) = responded.sessions.iter().try_for_each(|it| inject_exit_note(hailer, it)) {
        warn!(target: "answer", "{error}");
    }
    let Some(name) = &responded.told else { return };
    let agent = hailer.store.read().and_then(|tx| tx.agent_named(name)).ok().flatten();
    if let Some(Err(error)) = agent.map(|agent| ring_now(hailer, agent.id)) {
        warn!(target: "answer", "{error}");
    }
}

/// The caller has proof that the response is the human's.
pub(super) fn respond(
    work: &Work,
    id: &MessageId,
    response: &Response,
    via: Via,
) -> Result<Responded> {
    let message = history::find(work, id)?;
    let escalation = open_escalation(work, &message, via)?;
    let (seq, choices) = (message.seq, card(work.home, &message, &escalation).choices);
    let chosen = response.pick(&choices);
    if let Some(place) = chosen.filter(|&place| place >= choices.len()) {
        let text = format!("{} has no choice {}", message.id, place.saturating_add(1));
        return Err(refusal!(BadChoice, "{text}").hint(format!("`hailer show {id}` has its text")));
    }
    // To a question even "ok" is an answer.
    let is_answer =
        |words: &&str| escalation.matter == Matter::Question || !is_acknowledgement(words);
    let words = match chosen {
        Some(place) => Some(choices[place].as_str()),
        None => response.words().filter(is_answer).map(str::trim),
    };
    let done = |outcome: String, told: Option<AgentName>| {
        let how = if via == Via::Desk { String::new() } else { format!(", by {via}") };
        change_escalation(work, seq, |escalation| {
            escalation.note(format!("{outcome}{how}"), work.now)
        })?;
        work.mark_answered(seq, AgentId::HUMAN, work.now)?;
        // A phone that still repeats it is silenced.
        work.soon(Job::Climb, 0)?;
        Ok(Responded { told, ..Responded::new(message.id.clone(), outcome) })
    };
    let Some(words) = words else {
        acknowledge_escalation(work, seq)?;
        return done("acknowledged".to_owned(), None);
    };
    if escalation.matter == Matter::Dialog {
        let name =
            escalation.agent.as_ref().map_or("NAME".to_owned(), |name| name.full().to_string());
        return Err(refusal!(NoAnswer, "hailer has no way to answer this dialog")
            .hint(format!("go there: hailer attach {name}")));
    }
    if let Some(place) = chosen.filter(|_| escalation.matter == Matter::Approval) {
        let sessions = Wiring::decide(work, &message, place == 0)?;
        let outcome = if place == 0 { "approved" } else { "denied" };
        return Ok(Responded { sessions, ..done(outcome.to_owned(), escalation.agent)? });
    }
    if escalation.watchdog.is_some() && is_stop(words) {
        take_words(work, seq, &escalation, words)?;
        return done("the watchdog is disarmed".to_owned(), None);
    }
    let Some(agent) = agent_of_escalation(work, seq)? else {
        take_words(work, seq, &escalation, words)?;
        return Ok(Responded { is_lost: true, ..done(nobody_to_tell(words), None)? });
    };
    let text = if via == Via::Call { format!("{TRANSCRIBED} {words}") } else { words.to_owned() };
    let draft = Draft {
        to: vec![agent.name.clone()],
        reply_to: Some(message.id.clone()),
        // Someone who is away from the desk learns that it went unheard only by the phone.
        priority: if via == Via::Desk { Priority::Normal } else { escalation.priority },
        ..Draft::new(Body::new(text.as_bytes())?)
    };
    send(work, &Caller { is_person: true, ..Caller::default() }, &draft, &[])?;
    done(format!("{:?} went to {}", excerpt(words, 60), agent.name), Some(agent.name))
}

pub(super) fn open_escalation(work: &Work, message: &Message, via: Via) -> Result<Escalation> {
    let id = &message.id;
    let hint = format!("to write to its sender: hailer send --reply-to {id} TEXT");
    let Some(mut escalation) =
        work.escalation(message.seq)?.filter(|it| it.open || it.stopped.is_some())
    else {
        return Err(refusal!(NoPage, "{id} does not wait for the human").hint(hint));
    };
    catch_up(work, message, &mut escalation, work.now)?;
    match escalation.stopped {
        _ if escalation.open => Ok(escalation),
        Some(Stop::Read)
            if via == Via::Desk
                && work
                    .receipts(message.seq)?
                    .iter()
                    .all(|it| !it.to.is_human() || it.answered_at.is_none()) =>
        {
            Ok(escalation)
        }
        stop => {
            let text = format!("{id} is closed: it was {}", stop.unwrap_or(Stop::Settled));
            Err(refusal!(PageClosed, "{text}").hint(hint))
        }
    }
}

/// The agent that gets the human's words on this message, if it has an escalation.
pub(crate) fn agent_of_escalation(tx: &Tx, seq: i64) -> Result<Option<Agent>> {
    // Words for a dialog never become mail, also from a linked machine.
    let name = tx.escalation(seq)?.filter(|it| it.matter != Matter::Dialog).and_then(|it| it.agent);
    Ok(name.map(|name| tx.agent_named(&name)).transpose()?.flatten())
}

/// Ends the climb. What an agent is held up by stays open to an answer.
pub(crate) fn acknowledge_escalation(work: &Work, seq: i64) -> Result<()> {
    let Some(escalation) = work.escalation(seq)?.filter(|escalation| escalation.open) else {
        return Ok(());
    };
    change_escalation(work, seq, |escalation| match escalation.matter.awaits_answer() {
        true => escalation.stop(Stop::Acknowledged, work.now),
        false => escalation.close(Stop::Acknowledged, work.now),
    })?;
    escalation
        .watchdog
        .map_or(Ok(()), |id| change_watchdog(work, id, |dog| dog.acknowledge(work.now)))
}

/// A message of the human's answers the escalation that it replies to. With no such escalation, it answers what
/// its recipients asked and the human has read.
pub(crate) fn human_wrote(
    work: &Work,
    message: &Message,
    parent: Option<&Message>,
    to: &[&AgentName],
) -> Result<()> {
    if let Some(Message { id, seq, .. }) = parent
        && work.escalation(*seq)?.is_some_and(|it| it.matter == Matter::Dialog)
    {
        return Err(refusal!(BadChoice, "{id} is a dialog, which mail does not answer")
            .hint(format!("use: hailer answer {id} TEXT")));
    }
    for (seq, escalation) in work.open_escalations()? {
        let answers = match parent {
            Some(parent) => parent.seq == seq,
            None => {
                (message.kind, escalation.matter) == (Kind::Chat, Matter::Question)
                    && escalation.agent.as_ref().is_some_and(|agent| to.contains(&agent))
                    && !work.is_unread(seq, AgentId::HUMAN)?
            }
        };
        if answers {
            take_words(work, seq, &escalation, &message.text)?;
        }
    }
    Ok(())
}

fn take_words(work: &Work, seq: i64, escalation: &Escalation, words: &str) -> Result<()> {
    // Words decide no approval.
    let stays_open = escalation.matter == Matter::Approval;
    if stays_open || (escalation.watchdog.is_some() && is_acknowledgement(words)) {
        return acknowledge_escalation(work, seq);
    }
    close_escalation(work, seq, Stop::Answered)?;
    match escalation.watchdog {
        Some(id) if is_stop(words) => {
            change_watchdog(work, id, |dog| dog.end(Stage::Disarmed, work.now))
        }
        Some(id) => instruct_watchdog(work, id),
        None => Ok(()),
    }
}
