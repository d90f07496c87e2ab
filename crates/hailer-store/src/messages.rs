//! The log of messages.

use std::ops::Range;

use hailer_core::team::result::TaskResult;
use hailer_core::{AgentName, Kind, Message, MessageId, Priority, Timestamp};

use crate::column::{Columns, micros};
use crate::{Result, Room, RoomId, Tx};

pub struct NewMessage<'a> {
    pub room: &'a Room,
    pub from: &'a AgentName,
    pub post: bool,
    pub kind: Kind,
    pub priority: Priority,
    pub text: &'a str,
    pub reply_to: Option<&'a MessageId>,
    pub caused_by: Option<&'a MessageId>,
}

/// Which part of a room's log to read.
#[derive(Debug, Clone, Copy)]
pub enum Portion {
    Last(usize),
    /// Everything after this seq.
    After(i64),
}

pub(crate) const SELECT: &str =
    "SELECT m.id, m.seq, (SELECT name FROM rooms WHERE id = m.room), sender,
    coalesce((SELECT group_concat(name, ' ') FROM receipts JOIN agents ON id = agent WHERE message = m.seq),
        iif(kind = 'task', (SELECT group_concat(name, ' ') FROM later_tasks JOIN agents ON id = agent WHERE message = m.seq), NULL)),
    post, kind, priority, m.text, reply_to, caused_by, sent_at,
    EXISTS (SELECT 1 FROM withdrawals WHERE message = m.seq), m.result FROM messages m";

pub(crate) fn read(row: &mut Columns) -> rusqlite::Result<Message> {
    Ok(Message {
        id: row.word()?,
        seq: row.get()?,
        room: row.word()?,
        from: row.name()?,
        to: row.names()?,
        post: row.get()?,
        kind: row.word()?,
        priority: row.word()?,
        text: row.get()?,
        reply_to: row.maybe_word()?,
        caused_by: row.maybe_word()?,
        sent_at: row.time()?,
        withdrawn: row.get()?,
        result: row.get::<Option<String>>()?.and_then(|text| serde_json::from_str(&text).ok()),
    })
}

impl Tx<'_> {
    /// Returns its seq, or `None` if the id is taken.
    pub fn append(
        &self,
        id: &MessageId,
        message: &NewMessage,
        now: Timestamp,
    ) -> Result<Option<i64>> {
        let thread = match message.reply_to.or(message.caused_by) {
            Some(parent) => self.thread_start(parent)?,
            None => None,
        };
        let added = self.run(
            "INSERT OR IGNORE INTO messages VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, NULL)",
            (
                id.as_str(),
                message.room.id.0,
                message.from.key(),
                message.post,
                message.kind.as_str(),
                message.priority.as_str(),
                message.reply_to.map(MessageId::as_str),
                message.caused_by.map(MessageId::as_str),
                thread,
                micros(now),
                message.text,
            ),
        )?;
        Ok((added > 0).then(|| self.sql.last_insert_rowid()))
    }

    /// Completes a message that closes a task, in the write that stores it.
    pub fn set_result(&self, seq: i64, result: &TaskResult) -> Result<()> {
        self.run(
            "UPDATE messages SET result = ? WHERE seq = ?",
            (serde_json::json!(result).to_string(), seq),
        )
        .map(drop)
    }

    fn thread_start(&self, id: &MessageId) -> Result<Option<i64>> {
        self.first(
            "SELECT coalesce(thread, seq) FROM messages WHERE id = ?",
            [id.as_str()],
            |row| row.get(),
        )
    }

    pub fn message(&self, seq: i64) -> Result<Message> {
        let message = self.first(&format!("{SELECT} WHERE seq = ?"), [seq], read)?;
        Ok(message.ok_or(rusqlite::Error::QueryReturnedNoRows)?)
    }

    /// Up to two messages whose id starts so.
    pub fn messages_by_id(&self, start: &MessageId) -> Result<Vec<Message>> {
        self.all(
            &format!("{SELECT} WHERE m.id >= ?1 AND m.id < ?1 || '~' LIMIT 2"),
            [start.as_str()],
            read,
        )
    }

    /// The whole exchange that a message is part of, oldest first.
    pub fn thread(&self, id: &MessageId) -> Result<Vec<Message>> {
        let start = self.thread_start(id)?;
        self.all(&format!("{SELECT} WHERE seq = ?1 OR thread = ?1 ORDER BY seq"), [start], read)
    }

    /// Part of a room's log, oldest first.
    pub fn log(&self, room: RoomId, page: Portion) -> Result<Vec<Message>> {
        let (after, most) = match page {
            Portion::Last(most) => (0, u32::try_from(most).unwrap_or(u32::MAX)),
            Portion::After(seq) => (seq, u32::MAX),
        };
        self.log_within(room, after.saturating_add(1)..i64::MAX, most)
    }

    /// The newest `most` of a room's messages whose seqs are in the range, oldest first.
    pub fn log_within(&self, room: RoomId, seqs: Range<i64>, most: u32) -> Result<Vec<Message>> {
        let sql =
            format!("{SELECT} WHERE room = ? AND seq >= ? AND seq < ? ORDER BY seq DESC LIMIT +?");
        let mut messages = self.all(&sql, (room.0, seqs.start, seqs.end, most), read)?;
        messages.reverse();
        Ok(messages)
    }

    /// How many messages follow this one in the thread that it starts.
    pub fn thread_length(&self, start: i64) -> Result<usize> {
        self.count("SELECT count(*) FROM messages WHERE thread = ?", [start])
    }

    /// When `sender` last wrote, if that was among the latest messages.
    pub fn last_wrote_at(&self, sender: &AgentName) -> Result<Option<Timestamp>> {
        let sql = "SELECT sent_at FROM messages WHERE seq > (SELECT max(seq) FROM messages) - 10000 AND sender = ?
            ORDER BY seq DESC LIMIT 1";
        self.first(sql, [sender.key()], |row| row.time())
    }

    /// The seq of the newest message.
    pub fn last_seq(&self) -> Result<i64> {
        Ok(self
            .first("SELECT coalesce(max(seq), 0) FROM messages", [], |row| row.get())?
            .unwrap_or(0))
    }

    /// Marks the message as taken back, so that no member is given it as a post.
    pub fn withdraw_message(&self, seq: i64, now: Timestamp) -> Result<()> {
        self.run("INSERT OR IGNORE INTO withdrawals VALUES (?, ?)", (seq, micros(now))).map(drop)
    }

    /// The messages at these places, up to and including the one that takes their text past `bytes`.
    pub fn messages_within(&self, seqs: &[i64], bytes: usize) -> Result<Vec<Message>> {
        /// No message is framed in less.
        const FRAME: usize = 40;
        let (mut messages, mut total) = (Vec::new(), 0);
        for &seq in seqs {
            if total > bytes {
                break;
            }
            let message = self.message(seq)?;
            total += message.text.len() + FRAME;
            messages.push(message);
        }
        Ok(messages)
    }
}
