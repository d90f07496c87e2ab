//! Taking back mail that has not been read.

use hailer_core::text::list;
use hailer_core::{AgentName, Kind, MachineName, MessageId, refusal};
use hailer_host::identity::Caller;
use serde::Serialize;

use super::history;
use super::injections::{in_conversation, recall_injections};
use crate::agents::identity::Me;
use crate::agents::rooms;
use crate::remote::outgoing::recall_post;
use crate::{Hailer, Result};

#[derive(Debug, Serialize)]
pub struct Withdrawn {
    pub id: MessageId,
    /// Those who will now never be given it.
    pub withdrawn_from: Vec<AgentName>,
    /// Those who had it already.
    pub already_read_by: Vec<AgentName>,
    /// The other machines of a shared room. Each sends a notice if it is too late there.
    pub asked: Vec<MachineName>,
}

impl Hailer {
    /// Withdraws the caller's message from everyone who has not had it. The human may withdraw anyone's.
    pub fn withdraw(&mut self, caller: &Caller, id: &MessageId) -> Result<Withdrawn> {
        let tx = self.store.read()?;
        let (me, message) = (Me::of(&tx, caller)?, history::find(&tx, id)?);
        if message.from != me.name && !me.name.is_human() {
            return Err(refusal!(NotYours, "{} is {}'s message", message.id, message.from)
                .hint("only its sender or the human can withdraw it"));
        }
        let found = message.to.iter().map(|name| tx.agent_ever_named(name));
        let recipients: Vec<_> =
            found.collect::<hailer_store::Result<Vec<_>>>()?.into_iter().flatten().collect();
        let mut holders = recipients.clone();
        for id in tx.post_holders(message.seq)? {
            holders.push(tx.agent(id)?);
        }
        drop(tx);
        // A hook that has picked the message is let finish, so that the answer is true.
        let mut locks = Vec::new();
        for agent in &holders {
            locks.push(self.home.lock_agent(agent.id.0, self.config.store_lock_wait)?.ok_or_else(
                || refusal!(MailBusy, "{} is being handed its mail", agent.name).hint("try again"),
            )?);
            recall_injections(self, agent.id)?;
        }
        self.write(|work| {
            let message = work.message(message.seq)?;
            if message.withdrawn {
                return Err(refusal!(AlreadyWithdrawn, "{} is withdrawn already", message.id)
                    .hint(format!("`hailer show {}` has its receipts", message.id)));
            }
            work.stop_waiting(message.seq, work.now)?;
            let mut readers = Vec::new();
            for agent in &recipients {
                readers.push((
                    agent.name.clone(),
                    in_conversation(work, agent.id)?.contains(&message.seq)
                        || !work.withdraw_mail(message.seq, agent.id, work.now)?,
                ));
            }
            for agent in &holders {
                work.changed(agent.id)?;
                work.wake_soon(agent.id)?;
            }
            if message.post {
                readers
                    .extend(work.post_readers(rooms::existing(work, &message.room)?.id, &message)?);
            }
            let names = |read| {
                readers
                    .iter()
                    .filter(|reader| reader.1 == read)
                    .map(|reader| reader.0.clone())
                    .collect()
            };
            let outcome = Withdrawn {
                id: message.id.clone(),
                withdrawn_from: names(false),
                already_read_by: names(true),
                asked: recall_post(work, &message)?,
            };
            if outcome.withdrawn_from.is_empty()
                && outcome.asked.is_empty()
                && !outcome.already_read_by.is_empty()
            {
                let text =
                    format!("{} has been read by {}", outcome.id, list(&outcome.already_read_by));
                return Err(refusal!(AlreadyRead, "{text}").hint(format!(
                    "send a correction: hailer send --reply-to {} TEXT",
                    outcome.id
                )));
            }
            // Its sender may be waiting for its tasks.
            work.agent_named(&message.from)?.map(|sender| work.changed(sender.id)).transpose()?;
            work.withdraw_message(message.seq, work.now)?;
            Ok(outcome)
        })
        .inspect(|_| {
            if message.kind == Kind::Task {
                self.keep_daemon_if_needed()
            }
        })
    }
}
