//! Deleting old messages that nothing needs.

use hailer_core::{MessageId, Timestamp};

use crate::column::micros;
use crate::references::MESSAGES;
use crate::remote::NEWS;
use crate::{Result, RoomId, Store, Tx};

/// The tables whose rows are part of a message, and go with it.
const PARTS: [&str; 3] = ["receipts", "withdrawals", "later_tasks"];

impl Tx<'_> {
    /// Of the messages with a seq in that range, those whose whole thread is older than `before`,
    /// has been read by everyone and is referred to by nothing. A run that is going on has yet to answer
    /// its mail, or to give it back; a question can still be answered; another machine may await a receipt.
    pub fn prunable(
        &self,
        seqs: std::ops::Range<i64>,
        room: Option<RoomId>,
        before: Timestamp,
    ) -> Result<Vec<(i64, MessageId)>> {
        let mut references = self.references(&MESSAGES)?;
        references.retain(|reference| !PARTS.contains(&reference.table.as_str()));
        let in_use: String = references
            .iter()
            .map(|it| format!(" OR t.seq IN (SELECT {} FROM {})", it.column, it.table))
            .collect();
        // The newest message stays, or its seq would be used again and cursors would step over it.
        let sql = format!(
            "SELECT seq, id FROM messages m WHERE seq >= ?1 AND seq < ?2 AND (?3 IS NULL OR room = ?3)
             AND sent_at < ?4 AND NOT EXISTS (
                SELECT 1 FROM messages t
                WHERE (t.seq = coalesce(m.thread, m.seq) OR t.thread = coalesce(m.thread, m.seq)) AND (
                    t.sent_at >= ?4 OR t.seq = (SELECT max(seq) FROM messages)
                    OR EXISTS (SELECT 1 FROM receipts WHERE message = t.seq
                        AND (delivered_at IS NULL AND withdrawn_at IS NULL OR followed_from IS NOT NULL
                            OR t.kind = 'question' AND answered_at IS NULL AND withdrawn_at IS NULL
                            OR link IN (SELECT machine FROM links) AND told != {NEWS}))
                    OR t.post = 1 AND EXISTS (SELECT 1 FROM members b JOIN agents a ON a.id = b.agent
                        WHERE b.room = t.room AND b.agent > 0 AND coalesce(b.followed - 1, b.cursor) < t.seq AND a.name != t.sender)
                    OR t.seq IN (SELECT value FROM runs, json_each(mail) WHERE ended_at IS NULL
                        UNION SELECT value FROM runs, json_each(answers) WHERE ended_at IS NULL
                        UNION SELECT value FROM parcels, json_each(directed)
                        UNION SELECT value FROM parcels, json_each(posts)
                        UNION SELECT message FROM later_tasks WHERE within NOT NULL
                        UNION SELECT value FROM later_tasks, json_each(after) WHERE within NOT NULL)
                    {in_use}))"
        );
        let params = (seqs.start, seqs.end, room.map(|room| room.0), micros(before));
        self.all(&sql, params, |row| Ok((row.get()?, row.word()?)))
    }

    /// The seq of the oldest message from `seq` on.
    pub fn seq_from(&self, seq: i64) -> Result<Option<i64>> {
        self.first("SELECT seq FROM messages WHERE seq >= ? ORDER BY seq", [seq], |row| row.get())
    }

    pub fn delete_message(&self, seq: i64) -> Result<()> {
        for table in PARTS {
            self.run(&format!("DELETE FROM {table} WHERE message = ?"), [seq])?;
        }
        self.run("DELETE FROM messages WHERE seq = ?", [seq]).map(drop)
    }

    /// Forgets the wakes before that time. The newest stays, so that no serial is used again.
    pub fn prune_wakes(&self, before: Timestamp) -> Result<()> {
        let sql = "DELETE FROM wakes WHERE at < ? AND id < (SELECT max(id) FROM wakes)";
        self.run(sql, [micros(before)]).map(drop)
    }
}

impl Store {
    /// Gives free space back to the disk once it is most of the file. Writers wait while the rest is copied.
    pub fn shrink(&mut self) -> Result<()> {
        let sql =
            "SELECT freelist_count * 2 > page_count FROM pragma_freelist_count, pragma_page_count";
        if self.read()?.count(sql, [])? > 0 {
            self.connection.execute_batch("VACUUM")?;
        }
        self.trim_log(|| false)
    }
}
