//! The human's answer to a client's dialog.

use hailer_core::human::answer::Response;
use hailer_core::human::escalation::Stop;
use hailer_core::need::dialog::Answer;
use hailer_core::text::{excerpt, list};
use hailer_core::{ErrorCode, MessageId, refusal};
use hailer_host::home::lock::Lock;
use hailer_store::{AgentId, Job};

use super::raise::{change_escalation, close_escalation, settle_escalation};
use super::respond::{Responded, Via, open_escalation};
use crate::mail::history;
use crate::{Hailer, Result, Work};

/// `None` unless the message shows a dialog that hailer can answer, and the response is meant to.
/// The caller has proof that the response is the human's, and `leave` says why it may not allow, if it may not.
pub(super) fn answer_dialog(
    hailer: &mut Hailer,
    id: &MessageId,
    response: &Response,
    via: Via,
    leave: Result<()>,
) -> Result<Option<Responded>> {
    let message = history::find(&hailer.store.read()?, id)?;
    let Some(shown) = hailer.home.shown_dialog(&message.id).filter(|it| it.dialog.has_way_in)
    else {
        return Ok(None);
    };
    if *response == Response::Acknowledge {
        return Ok(None);
    }
    let answer = shown.dialog.read(response)?;
    if answer == Answer::Allow {
        leave?;
    }
    // Of two answers, the second finds the dialog closed.
    let lock = Lock::take(&hailer.home.root().join("dialogs.lock"), hailer.config.store_lock_wait)?;
    let _lock =
        lock.ok_or_else(|| refusal!(Busy, "another dialog is being answered").hint("try again"))?;
    let escalation = hailer.write(|work| open_escalation(work, &message, via))?;
    let answered = hailer.world.answer_dialog(&hailer.home, &shown.session, &shown.dialog, &answer);
    let outcome = match &answer {
        Answer::Allow => "allowed".to_owned(),
        Answer::Deny(_) => "denied".to_owned(),
        Answer::Chosen(chosen) => format!("answered {:?}", excerpt(&list(chosen.concat()), 60)),
    };
    hailer.write(|work| {
        if answered.is_ok() {
            change_escalation(work, message.seq, |it| {
                it.note(format!("{outcome}, by {via}"), work.now)
            })?;
            work.mark_answered(message.seq, AgentId::HUMAN, work.now)?;
            close_escalation(work, message.seq, Stop::Answered)?;
        }
        let agent = escalation.agent.map(|name| work.agent_named(&name)).transpose()?.flatten();
        agent.map_or(Ok(()), |agent| work.soon(Job::Need, agent.id.0))
    })?;
    answered.map_err(|refusal| match refusal.code {
        ErrorCode::PageClosed => refusal.hint("`hailer answer` lists what waits now"),
        _ => refusal.hint("try again, or answer it in its window"),
    })?;
    Ok(Some(Responded::new(message.id, outcome)))
}

/// Closes the human's message about a need that has ended.
pub(crate) fn close_card(work: &Work, id: &MessageId) -> Result<()> {
    work.messages_by_id(id)?.iter().try_for_each(|message| settle_escalation(work, message.seq))?;
    work.home.forget_shown_dialog(id)
}
