//! The last step of an escalation.

use hailer_core::{AgentName, MessageId, Timestamp};

use super::catch_up;
use super::push::tell_raiser;
use super::raise::change_escalation;
use crate::mail::history;
use crate::{Result, Work};

/// A critical escalation whose push has gone unanswered, while the human is away.
#[derive(Debug, Clone)]
pub struct CallOrder {
    pub escalation: MessageId,
    pub agent: Option<AgentName>,
    pub title: String,
    pub text: String,
    pub choices: Vec<String>,
    pub is_question: bool,
    pub stub: hailer_core::human::push::Stub,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Dialled {
    Placed,
    /// The line is busy, or has had its calls for the hour.
    Later {
        at: Timestamp,
    },
    Cannot(String),
}

/// Adds to the escalation's receipt what became of its call. That one `failed` is told to its agent too.
pub(super) fn note_call(work: &Work, id: &MessageId, what: &str, failed: bool) -> Result<()> {
    let message = history::find(work, id)?;
    let line = format!("call{}: {what}", if failed { " failed" } else { "" });
    change_escalation(work, message.seq, |escalation| escalation.note(line, work.now))?;
    match work.escalation(message.seq)? {
        // One whose push failed has been told already that the human is out of reach.
        Some(escalation) if failed && escalation.failure.is_none() => {
            let text = format!(
                "The human has not answered the push for {id}, and cannot be called: {what}."
            );
            tell_raiser(work, &message, &escalation, &text)
        }
        _ => Ok(()),
    }
}

/// False once it has been answered, acknowledged or seen, or its cause is gone.
pub(super) fn wants_human(work: &Work, id: &MessageId) -> Result<bool> {
    let message = work.messages_by_id(id)?.pop();
    let Some((mut escalation, message)) =
        message.as_ref().map(|it| work.escalation(it.seq)).transpose()?.flatten().zip(message)
    else {
        return Ok(false);
    };
    catch_up(work, &message, &mut escalation, work.now)?;
    Ok(escalation.open && escalation.stopped.is_none())
}
