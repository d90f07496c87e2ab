//! What a session must know that starts under a name, or has lost its context.

use hailer_core::{Message, frame};
use hailer_store::Agent;

use crate::Result;
use crate::base::work::Work;

impl Work<'_> {
    pub(crate) fn briefing(&self, agent: &Agent) -> Result<String> {
        let basics = frame::briefing(&agent.name, &agent.project.name, self.unread_count(agent)?);
        self.with_obligations(agent, basics)
    }

    /// Briefs a session that runs no hook at its start. One briefing waits at most.
    pub(crate) fn brief_by_mail(&self, agent: &Agent) -> Result<()> {
        for seq in self.unread_mail(agent.id)? {
            if frame::is_briefing(&self.message(seq)?) {
                return Ok(());
            }
        }
        self.tell(agent, &mailed_basics(agent), true)
    }

    /// A briefing may wait until its tasks are closed or its session is replaced, so it is worded as it is handed over.
    pub(crate) fn up_to_date(&self, agent: &Agent, message: Message) -> Result<Message> {
        if !frame::is_briefing(&message) {
            return Ok(message);
        }
        Ok(Message { text: self.with_obligations(agent, mailed_basics(agent))?, ..message })
    }

    fn with_obligations(&self, agent: &Agent, mut text: String) -> Result<String> {
        for room in self.rooms_of(agent.id)? {
            if self.charter(room.id)?.is_some() {
                text += &format!("\n#{0} has rules; to read them: hailer charter {0}", room.name);
            }
        }
        let tasks: Vec<_> =
            self.given_tasks(agent.id)?.into_iter().map(|task| self.home.vouched(task)).collect();
        if !tasks.is_empty() {
            text = format!("{text}\n{}", frame::open_tasks(&tasks));
        }
        Ok(text)
    }

    pub(crate) fn unread_count(&self, agent: &Agent) -> Result<usize> {
        Ok(self.unread_mail(agent.id)?.len() + self.unread_posts(agent, frame::COUNT_CAP)?.len())
    }
}

/// The frame around it names hailer and counts the unread mail.
fn mailed_basics(agent: &Agent) -> String {
    frame::briefing(&agent.name, &agent.project.name, 0).trim_start_matches("[hailer] ").to_owned()
}
