//! hailer's own mail.

use hailer_core::{AgentName, Kind, Message, MessageId, Priority};
use hailer_store::{Agent, AgentId, NewMessage, Room};

use crate::{Result, Work};

/// A message from hailer itself.
pub(crate) struct Notice<'a> {
    pub room: &'a Room,
    pub text: &'a str,
    pub kind: Kind,
    pub priority: Priority,
    pub caused_by: Option<&'a MessageId>,
    /// The room's members get it too.
    pub post: bool,
    pub quiet: bool,
}

impl<'a> Notice<'a> {
    pub fn new(room: &'a Room, text: &'a str) -> Self {
        Self {
            room,
            text,
            kind: Kind::Notice,
            priority: Priority::Normal,
            caused_by: None,
            post: false,
            quiet: false,
        }
    }
}

impl Work<'_> {
    /// Stores hailer's own message, as directed mail for each of `to`.
    pub(crate) fn notice(
        &self,
        notice: &Notice,
        to: impl IntoIterator<Item = AgentId>,
    ) -> Result<Message> {
        let &Notice { room, text, kind, priority, caused_by, post, quiet } = notice;
        let from = &AgentName::hailer();
        let message = self.store(&NewMessage {
            room,
            from,
            post,
            kind,
            priority,
            text,
            reply_to: None,
            caused_by,
        })?;
        for agent in to {
            self.address(message.seq, agent, (!quiet).then_some(self.config.mail_deadline))?;
        }
        Ok(message)
    }

    /// Tells a watcher what became of its subscriptions or requests.
    pub(crate) fn tell(&self, watcher: &Agent, text: &str, quiet: bool) -> Result<()> {
        self.notice(&Notice { quiet, ..Notice::new(&watcher.project, text) }, [watcher.id])
            .map(drop)
    }
}
