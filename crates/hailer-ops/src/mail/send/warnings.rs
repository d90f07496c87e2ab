//! Warnings for a message that may not do what its sender thinks.

use hailer_core::link::Level;
use hailer_core::text::excerpt;
use hailer_core::time::ago;
use hailer_core::{Refusal, mention, refusal};
use hailer_store::{Agent, Room};

use super::Draft;
use crate::Result;
use crate::agents::identity::Me;
use crate::base::work::Work;

impl Work<'_> {
    /// A warning for a post that wakes nobody and seems meant to.
    pub(super) fn untagged(&self, draft: &Draft, me: &Me, room: &Room) -> Result<Option<Refusal>> {
        if draft.nudge {
            return Ok(Some(refusal!(EmptyRoom, "nobody else is in #{} to wake", room.name)));
        }
        let address = mention::address(draft.body.as_str());
        let warning = |whom: &str, name: &str| {
            refusal!(
                NobodyTagged,
                "this seems meant for {whom}, but nobody was tagged, so it wakes nobody"
            )
            .hint(format!("to wake them, use --to {name} or write @{name}"))
        };
        for name in address.candidates.iter().filter(|name| **name != me.name) {
            if self.agent_named(name)?.is_some() {
                return Ok(Some(warning(name.as_str(), name.as_str())));
            }
        }
        Ok(address.asks_someone.then(|| warning("someone", "NAME")))
    }

    /// A warning for each machine that shares the room and takes no posts from this one.
    pub(super) fn barred(&self, room: &Room) -> Result<Vec<Refusal>> {
        let (sharing, mut warnings) = (self.sharing(room.id)?.unwrap_or_default(), Vec::new());
        // The owner passes a guest's post on to the other guests.
        for machine in sharing.owner.map_or(sharing.machines, |owner| vec![owner]) {
            if self.link(&machine)?.is_some_and(|it| it.contact.allows < Level::Prompt) {
                let text =
                    format!("the post does not reach {machine}, which lets this machine only read");
                warnings.push(
                    refusal!(AboveLevel, "{text}")
                        .hint("its human raises that with `hailer link allow`"),
                );
            }
        }
        Ok(warnings)
    }

    /// A warning if the recipient has written something that the sender has yet to read.
    pub(super) fn crossed(&self, me: &Me, recipient: &Agent) -> Result<Option<Refusal>> {
        let Some(agent) = me.agent.as_ref().filter(|agent| agent.id != recipient.id) else {
            return Ok(None);
        };
        let unread = self.unread_mail_from(agent.id, &recipient.name)?;
        let Some(seq) = unread.max(self.unread_post_by(agent, &recipient.name)?) else {
            return Ok(None);
        };
        let theirs = self.message(seq)?;
        let (when, start) = (ago(theirs.sent_at, self.now), excerpt(&theirs.text, 60));
        let text = format!(
            "crossed mail: you have not read what {} wrote {when} ({}): {start:?}",
            theirs.from, theirs.id
        );
        Ok(Some(refusal!(CrossedMail, "{text}").hint("`hailer read` shows it")))
    }
}
