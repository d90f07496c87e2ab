//! Whole logs going out of the store and coming into it.

use std::path::Path;

use hailer_core::{Message, Timestamp};
use rusqlite::Connection;

use crate::column::{bytes, micros};
use crate::{AgentId, Result, RoomId, Store, Tx, messages};

impl Store {
    /// Writes the store as it is at one moment to a new file. No writer is held up.
    pub fn copy_to(&self, path: &Path) -> Result<()> {
        self.connection.execute("VACUUM INTO CAST(? AS TEXT)", [bytes(path)])?;
        Ok(Connection::open(path)?.pragma_update(None, "journal_mode", "WAL")?)
    }
}

impl Tx<'_> {
    /// The first `most` messages after that seq, of one room or of all.
    pub fn messages_after(
        &self,
        seq: i64,
        room: Option<RoomId>,
        most: u32,
    ) -> Result<Vec<Message>> {
        let within = if room.is_some() { "room = ?2" } else { "?2 IS NULL" };
        let sql =
            format!("{} WHERE seq > ?1 AND {within} ORDER BY seq LIMIT +?3", messages::SELECT);
        self.all(&sql, (seq, room.map(|room| room.0), most), messages::read)
    }

    /// Makes a post part of the room's history that is nobody's unread mail.
    pub fn shelve_post(&self, seq: i64) -> Result<()> {
        self.run("UPDATE messages SET post = 2 WHERE seq = ? AND post", [seq]).map(drop)
    }

    /// Records a recipient of a message from the past, who is owed nothing.
    pub fn shelve_receipt(&self, seq: i64, agent: AgentId, at: Timestamp) -> Result<()> {
        let sql = "INSERT OR IGNORE INTO receipts (message, agent, queued_at, delivered_at, via)
            VALUES (?1, ?2, ?3, ?3, 'import')";
        self.run(sql, (seq, agent.0, micros(at))).map(drop)
    }
}
