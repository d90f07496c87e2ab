//! Proof that a message is the human's. A sandboxed command can write to the store, but not here.

use std::path::PathBuf;

use hailer_core::text::list;
use hailer_core::{AgentName, Kind, Message, MessageId, Refusal};
use sha2::{Digest, Sha256};

use super::Home;

fn digest(message: &Message) -> Vec<u8> {
    let answers = message.reply_to.as_ref().map_or("", |id| id.as_str());
    // A charter gains recipients as its room gains members. Nothing else of the human's may be passed on as theirs.
    let to = if message.kind == Kind::Charter {
        String::new()
    } else {
        list(message.to.iter().map(AgentName::key))
    };
    Sha256::digest(format!(
        "{}\n{} {}\n{to}\n{answers}\n{}",
        message.room, message.kind, message.post, message.text
    ))
    .to_vec()
}

impl Home {
    fn seal_file(&self, id: &MessageId) -> PathBuf {
        self.root.join("seals").join(id.as_str())
    }

    /// For a message that has been deleted. Most have no seal, and one that stays does no harm.
    pub fn remove_seal(&self, id: &MessageId) {
        std::fs::remove_file(self.seal_file(id)).ok();
    }

    pub fn seal(&self, message: &Message) -> Result<(), Refusal> {
        self.write_file(&self.seal_file(&message.id), &digest(message))
    }

    /// A message that claims to be the human's without their seal is a script's.
    /// One from another machine's human is sealed only if that machine may speak for them.
    pub fn vouched(&self, message: Message) -> Message {
        let sealed = || {
            std::fs::read(self.seal_file(&message.id)).is_ok_and(|seal| seal == digest(&message))
        };
        if message.from.is_human() && !sealed() {
            Message { from: AgentName::script(), ..message }
        } else if message.from.is_remote() && message.from.local().is_human() && sealed() {
            Message { from: AgentName::human(), ..message }
        } else if message.to.iter().any(AgentName::is_human)
            && let Some(shown) = self.shown_dialog(&message.id)
        {
            Message { text: shown.text, ..message }
        } else {
            message
        }
    }
}
