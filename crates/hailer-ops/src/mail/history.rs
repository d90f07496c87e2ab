//! Reading what has been said, without changing what anyone has read.

use hailer_core::human::escalation::Step;
use hailer_core::mail::message::Receipt;
use hailer_core::wake::Ring;
use hailer_core::{Message, MessageId, RoomName, Timestamp, refusal};
use hailer_host::home::Home;
use hailer_host::home::signal::Topic;
use hailer_host::identity::Caller;
use hailer_store::{Portion, Tx};
use serde::Serialize;

use crate::agents::identity::Me;
use crate::agents::rooms;
use crate::agents::rooms::own_project;
use crate::{Hailer, Result};

#[derive(Debug, Serialize)]
pub struct Log {
    pub room: RoomName,
    pub messages: Vec<Message>,
}

#[derive(Debug, Serialize)]
pub struct Shown {
    pub message: Message,
    pub receipts: Vec<ReceiptView>,
    /// The whole exchange, this message included, oldest first.
    pub thread: Vec<Message>,
}

#[derive(Debug, Serialize)]
pub struct ReceiptView {
    #[serde(flatten)]
    pub receipt: Receipt,
    /// The rings made while it waited.
    pub rings: Vec<Ring>,
    /// For the human: each rung of their escalation that was tried, and how that went.
    pub ladder: Vec<Step>,
}

/// The one message whose id is or starts with `id`.
pub(crate) fn find(tx: &Tx, id: &MessageId) -> Result<Message> {
    let mut found = tx.messages_by_id(id)?;
    match found.pop() {
        Some(message) if found.is_empty() => Ok(message),
        Some(_) => {
            Err(refusal!(AmbiguousId, "several ids start with '{id}'")
                .hint("give all ten characters"))
        }
        None => Err(refusal!(UnknownMessage, "no message has the id '{id}'")
            .hint("`hailer log` and `hailer search WORDS` show ids")),
    }
}

pub(crate) fn receipts(tx: &Tx, message: &Message) -> Result<Vec<ReceiptView>> {
    let mut views = Vec::new();
    for receipt in tx.receipts(message.seq)? {
        let agent = tx.agent_ever_named(&receipt.to)?.filter(|_| receipt.deadline.is_some());
        let end = receipt.delivered_at.or(receipt.withdrawn_at).unwrap_or(Timestamp::MAX);
        let rings = agent
            .map(|agent| tx.rings_between(agent.id, receipt.queued_at, end))
            .transpose()?
            .unwrap_or_default();
        let escalation =
            receipt.to.is_human().then(|| tx.escalation(message.seq)).transpose()?.flatten();
        let ladder = escalation.map(|escalation| escalation.steps).unwrap_or_default();
        views.push(ReceiptView { receipt, rings, ladder });
    }
    Ok(views)
}

fn vouched(home: &Home, messages: Vec<Message>) -> Vec<Message> {
    messages.into_iter().map(|message| home.vouched(message)).collect()
}

impl Hailer {
    /// The latest messages of a room, by default of the caller's project room.
    pub fn log(&mut self, caller: &Caller, room: Option<&RoomName>, most: usize) -> Result<Log> {
        let tx = self.store.read()?;
        let room = match room {
            Some(name) => rooms::existing(&tx, name)?.name,
            None => own_project(&tx, Me::of(&tx, caller)?, caller)?.name().clone(),
        };
        let messages =
            tx.room_named(&room)?.map(|room| tx.log(room.id, Portion::Last(most))).transpose()?;
        Ok(Log { room, messages: vouched(&self.home, messages.unwrap_or_default()) })
    }

    /// Gives `each` the latest messages and then every new one, until it fails.
    pub fn follow_log(
        &mut self,
        caller: &Caller,
        room: Option<&RoomName>,
        most: usize,
        each: &mut dyn FnMut(&Message) -> Result<()>,
    ) -> Result<()> {
        let listener = self.home.listen(Topic::Log)?;
        let mut after = self.store.read()?.last_seq()?;
        let Log { room, mut messages } = self.log(caller, room, most)?;
        loop {
            for message in &messages {
                each(message)?;
                after = after.max(message.seq);
            }
            listener.wait(self.config.daemon_safety_net)?;
            let tx = self.store.read()?;
            let newer = tx
                .room_named(&room)?
                .map(|room| tx.log(room.id, Portion::After(after)))
                .transpose()?;
            messages = vouched(&self.home, newer.unwrap_or_default());
        }
    }

    /// The latest messages that hold all of the words.
    pub fn search(
        &mut self,
        words: &str,
        room: Option<&RoomName>,
        most: usize,
    ) -> Result<Vec<Message>> {
        const LONGEST: usize = 200;
        let terms: Vec<&str> = words
            .split(|c: char| c.is_whitespace() || c.is_control())
            .filter(|word| !word.is_empty())
            .collect();
        if terms.is_empty() || words.chars().count() > LONGEST {
            return Err(refusal!(BadPattern, "a search takes 1 to {LONGEST} characters")
                .hint("give a few words; messages that hold all of them are found"));
        }
        let room = room.map(|name| rooms::existing(&self.store.read()?, name)).transpose()?;
        Ok(vouched(&self.home, self.store.search(&terms, room.map(|room| room.id), most)?))
    }

    pub fn show(&mut self, id: &MessageId) -> Result<Shown> {
        let tx = self.store.read()?;
        let message = find(&tx, id)?;
        Ok(Shown {
            receipts: receipts(&tx, &message)?,
            thread: vouched(&self.home, tx.thread(&message.id)?),
            message: self.home.vouched(message),
        })
    }
}
