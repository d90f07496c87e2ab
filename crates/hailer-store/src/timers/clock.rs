//! Brings stored times along when the clock has been set back.

use std::time::Duration;

use hailer_core::Timestamp;
use hailer_core::time::between;

use crate::column::micros;
use crate::{Result, Tx};

/// Times of things that have happened, from which a wait or an age is counted.
const PAST: [(&str, &str); 8] = [
    ("deferrals", "at"),
    ("answers", "at"),
    ("roles", "beat_at"),
    ("roster", "required_at"),
    ("roster", "heartbeat_at"),
    ("runs", "started_at"),
    ("sessions", "bound_at"),
    ("sessions", "ended_at"),
];

impl Tx<'_> {
    /// How far the clock has been set back, at the least, if a timer was set later than `now`.
    pub fn set_back_by(&self, now: Timestamp) -> Result<Option<Duration>> {
        let sql = "SELECT set_at FROM timers WHERE set_at > ? ORDER BY set_at DESC";
        Ok(self.first(sql, [micros(now)], |row| row.time())?.map(|latest| between(now, latest)))
    }

    /// Keeps each wait as long as it was, and makes every timer due, for its job to set afresh.
    pub fn set_back(&self, by: Duration, now: Timestamp) -> Result<()> {
        let both = (micros(now), micros(now + by) - micros(now));
        for (table, column) in PAST {
            let sql =
                format!("UPDATE {table} SET {column} = min({column} - ?2, ?1) WHERE {column} > ?1");
            self.run(&sql, both)?;
        }
        // Mail from the future gets its whole wait again when its agent is next looked at. Older mail may have been
        // allowed the time that the clock was ahead, as if the machine had slept.
        self.run(
            "UPDATE receipts INDEXED BY unread SET deadline = deadline - ?2
             WHERE delivered_at IS NULL AND withdrawn_at IS NULL AND reported_at IS NULL
             AND queued_at <= ?1 AND deadline - ?2 >= queued_at",
            both,
        )?;
        self.run(
            "UPDATE schedules SET next_at = next_at - set_at + ?1 FROM timers
             WHERE zone = '' AND job = 'schedule' AND subject = id AND set_at > ?1",
            [micros(now)],
        )?;
        self.run("UPDATE timers SET due_at = min(due_at, ?1), set_at = ?1", [micros(now)]).map(drop)
    }
}
