//! Putting mail to the human into an escalation, and taking it out.

use hailer_core::human::escalation::{Escalation, Matter, Stop};
use hailer_core::{AgentName, Kind, Message, Priority};
use hailer_host::home::signal::Topic;
use hailer_store::{AgentId, Job};

use super::desktops::recall_copies;
use crate::{Result, Work};

/// The one place where mail to the human is escalated by itself: if it has a priority, or is a question.
pub(crate) fn escalate_by_priority(work: &Work, seq: i64) -> Result<()> {
    let message = work.message(seq)?;
    let cause = message.caused_by.as_ref().filter(|_| message.kind == Kind::Notice);
    let cause = cause.map(|id| work.messages_by_id(id)).transpose()?.and_then(|mut it| it.pop());
    let (matter, priority) = match (message.kind, message.priority) {
        _ if message.from.is_human() || work.escalation(seq)?.is_some() => return Ok(()),
        (Kind::Question, Priority::Normal) => {
            (Matter::Question, work.config.ladder_question.max(Priority::Low))
        }
        (Kind::Question, priority) => (Matter::Question, priority),
        (_, Priority::Normal) => return Ok(()),
        (_, priority) if cause.is_some() => (Matter::Unheard, priority),
        (_, priority) => (Matter::Mail, priority),
    };
    let sender = &cause.as_ref().unwrap_or(&message).from;
    let mut escalation =
        new_escalation(work, matter, priority, Some(sender).filter(|it| !it.is_reserved()));
    if let Some(sent) = cause.map(|cause| work.escalation(cause.seq)).transpose()?.flatten() {
        escalation.forced = sent.forced;
    }
    raise(work, seq, &escalation)
}

/// Keeps the sender's override of presence, for the day that its mail goes unheard.
pub(crate) fn keep_override(work: &Work, message: &Message) -> Result<()> {
    if message.priority == Priority::Normal || work.escalation(message.seq)?.is_some() {
        return Ok(());
    }
    let escalation =
        Escalation { open: false, ..new_escalation(work, Matter::Mail, message.priority, None) };
    if escalation.forced.is_some() {
        forget_old_escalations(work)?;
        work.put_escalation(message.seq, &escalation)?;
    }
    Ok(())
}

pub(super) fn forget_old_escalations(work: &Work) -> Result<()> {
    Ok(work.forget_escalations(
        work.surely_now() - work.config.ladder_keep.max(work.config.ladder_expire),
    )?)
}

pub(crate) fn new_escalation(
    work: &Work,
    matter: Matter,
    priority: Priority,
    agent: Option<&AgentName>,
) -> Escalation {
    let (agent, forced) = (agent.cloned(), work.world.presence_override());
    Escalation { agent, forced, ..Escalation::new(matter, priority, work.now) }
}

/// Has a message in the human's inbox escalated, unless its priority is off.
pub(crate) fn raise(work: &Work, seq: i64, escalation: &Escalation) -> Result<()> {
    if escalation.priority == Priority::Normal {
        return Ok(());
    }
    work.put_escalation(seq, escalation)?;
    work.soon(Job::Climb, 0)
}

/// Changes the message's escalation, if it has one.
pub(crate) fn change_escalation(
    work: &Work,
    seq: i64,
    change: impl FnOnce(&mut Escalation),
) -> Result<()> {
    let Some(mut escalation) = work.escalation(seq)? else {
        return Ok(());
    };
    change(&mut escalation);
    work.signal(Topic::Agent(AgentId::HUMAN.0));
    Ok(work.put_escalation(seq, &escalation)?)
}

pub(crate) fn close_escalation(work: &Work, seq: i64, stop: Stop) -> Result<()> {
    if !work.escalation(seq)?.is_some_and(|escalation| escalation.open) {
        return Ok(());
    }
    recall_copies(work, seq)?;
    change_escalation(work, seq, |escalation| escalation.close(stop, work.now))
}

/// Its cause is gone, so it is withdrawn if the human has yet to read it.
pub(crate) fn settle_escalation(work: &Work, seq: i64) -> Result<()> {
    if work.escalation(seq)?.is_some_and(|it| it.open) {
        work.withdraw_mail(seq, AgentId::HUMAN, work.now)?;
    }
    close_escalation(work, seq, Stop::Settled)
}

/// Has the message's escalation shown and no more, as another machine escalates it.
pub(crate) fn show_only(work: &Work, seq: i64) -> Result<()> {
    change_escalation(work, seq, |escalation| escalation.priority = Priority::Low)
}
