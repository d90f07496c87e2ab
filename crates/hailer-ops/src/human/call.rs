//! The ladder's top rung.

use hailer_core::{AgentName, MessageId, Timestamp};

use super::catch_up;
use crate::Result;
use crate::base::work::Work;
use crate::mail::history;

/// A critical page whose push has gone unanswered, while the human is away.
#[derive(Debug, Clone)]
pub struct CallOrder {
    pub page: MessageId,
    pub agent: Option<AgentName>,
    pub title: String,
    pub text: String,
    pub choices: Vec<String>,
    pub is_question: bool,
    pub stub: hailer_core::push::Stub,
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

impl Work<'_> {
    /// Adds to the page's receipt what became of its call. That one `failed` is told to its agent too.
    pub(crate) fn note_call(&self, id: &MessageId, what: &str, failed: bool) -> Result<()> {
        let message = history::find(self, id)?;
        let line = format!("call{}: {what}", if failed { " failed" } else { "" });
        self.change_page(message.seq, |page| page.note(line, self.now))?;
        match self.page(message.seq)? {
            // One whose push failed has been told already that the human is out of reach.
            Some(page) if failed && page.failure.is_none() => {
                let text = format!(
                    "The human has not answered the push for {id}, and cannot be called: {what}."
                );
                self.tell_raiser(&message, &page, &text)
            }
            _ => Ok(()),
        }
    }

    /// False once it has been answered, acknowledged or seen, or its cause is gone.
    pub(crate) fn page_wants_human(&self, id: &MessageId) -> Result<bool> {
        let message = self.messages_by_id(id)?.pop();
        let Some((mut page, message)) =
            message.as_ref().map(|it| self.page(it.seq)).transpose()?.flatten().zip(message)
        else {
            return Ok(false);
        };
        catch_up(self, &message, &mut page, self.now)?;
        Ok(page.open && page.stopped.is_none())
    }
}
