//! Stretches of conversation, each message with its receipts.

use std::ops::Range;

use hailer_core::mail::message::ReceiptState;
use hailer_core::text::prefix;
use hailer_core::{AgentName, Message, RoomName};
use hailer_host::home::Home;
use hailer_store::Tx;

use crate::agents::identity::named;
use crate::agents::rooms;
use crate::mail::history::{self, ReceiptView};
use crate::{Hailer, Result};

/// A conversation is looked for among this many of the latest messages, so its cost does not grow with history.
const CONVERSATION_WITHIN: u32 = 20_000;

#[derive(Debug)]
pub struct Entry {
    pub message: Message,
    /// Those in trouble come first.
    pub receipts: Vec<ReceiptView>,
    /// The sender and first words of what it answers.
    pub answers: Option<(AgentName, String)>,
    /// How many messages follow it in the thread that it starts.
    pub replies: usize,
    /// A program printed it, so it is not Markdown.
    pub is_output: bool,
}

#[derive(Debug)]
pub struct Stretch {
    /// Oldest first.
    pub entries: Vec<Entry>,
    pub has_earlier: bool,
    /// Where the next stretch ends, unless that is the latest.
    pub next_before: Option<i64>,
}

impl ReceiptView {
    /// True if it was reported, and is still not delivered.
    pub fn is_unheard(&self) -> bool {
        matches!(self.receipt.state, ReceiptState::Queued | ReceiptState::Rung)
            && self.receipt.reported_at.is_some()
    }

    /// True if it was handed to a turn that then took no step.
    pub fn is_in_doubt(&self) -> bool {
        let it = &self.receipt;
        it.state == ReceiptState::Delivered
            && it.reported_at > it.delivered_at
            && it.confirmed_at.is_none()
    }
}

impl Entry {
    /// True for an agent's words that the human has yet to read.
    pub fn is_unread(&self) -> bool {
        let mut own = self.receipts.iter().map(|it| &it.receipt).filter(|it| it.to.is_human());
        !self.message.from.is_reserved()
            && own.any(|it| matches!(it.state, ReceiptState::Queued | ReceiptState::Rung))
    }
}

/// True for a script's message, and for the result of a command's run.
pub(super) fn is_output(tx: &Tx, message: &Message) -> Result<bool> {
    let cue = tx.cue(message.seq)?;
    let run = cue.run.map(|id| tx.run_with_id(&id)).transpose()?.flatten();
    Ok(message.from == AgentName::script()
        || (cue.is_result && run.is_none_or(|run| run.client.is_none())))
}

pub(super) fn entry(tx: &Tx, home: &Home, message: Message) -> Result<Entry> {
    let parent = message.reply_to.as_ref().map(|id| tx.messages_by_id(id)).transpose()?;
    let parent = parent.and_then(|mut found| found.pop()).map(|parent| home.vouched(parent));
    let mut receipts = history::receipts(tx, &message)?;
    receipts
        .sort_by_key(|it| (!it.is_unheard(), !it.is_in_doubt(), it.receipt.delivered_at.is_some()));
    let message = home.vouched(message);
    Ok(Entry {
        receipts,
        answers: parent.map(|parent| (parent.from, prefix(&parent.text, 500).to_owned())),
        replies: tx.thread_length(message.seq)?,
        is_output: is_output(tx, &message)?,
        message,
    })
}

impl Hailer {
    /// The newest `most` of the room's messages whose seqs are in the range.
    pub fn stretch(&mut self, room: &RoomName, seqs: Range<i64>, most: u32) -> Result<Stretch> {
        let tx = self.store.read()?;
        let room = rooms::existing(&tx, room)?.id;
        let messages = tx.log_within(room, seqs.clone(), most)?;
        let first = messages.first().map_or(seqs.start, |first| first.seq);
        let entries = messages.into_iter().map(|message| entry(&tx, &self.home, message));
        Ok(Stretch {
            entries: entries.collect::<Result<_>>()?,
            has_earlier: !tx.log_within(room, 0..first, 1)?.is_empty(),
            next_before: tx.nth_after(
                room,
                seqs.end.saturating_sub(1),
                self.config.web_messages,
            )?,
        })
    }

    /// Adds to each message its receipts and its place in its thread.
    pub fn entries(&mut self, messages: Vec<Message>) -> Result<Vec<Entry>> {
        let tx = self.store.read()?;
        messages.into_iter().map(|message| entry(&tx, &self.home, message)).collect()
    }

    /// The latest mail between the human and the agent, oldest first.
    pub fn conversation_with(&mut self, name: &AgentName) -> Result<Vec<Entry>> {
        let tx = self.store.read()?;
        let found =
            tx.conversation(&named(&tx, name)?, CONVERSATION_WITHIN, self.config.web_messages)?;
        found.into_iter().map(|message| entry(&tx, &self.home, message)).collect()
    }
}
