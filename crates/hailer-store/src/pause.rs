//! The kill switch.

use hailer_core::{AgentName, Timestamp};

use crate::column::micros;
use crate::{Result, Tx};

impl Tx<'_> {
    /// Since when hailer has been paused, and by whom.
    pub fn paused(&self) -> Result<Option<(Timestamp, AgentName)>> {
        self.first("SELECT since, by FROM pause", [], |row| Ok((row.time()?, row.name()?)))
    }

    pub fn pause(&self, by: &AgentName, now: Timestamp) -> Result<()> {
        let sql = "INSERT INTO pause SELECT ?, ? WHERE NOT EXISTS (SELECT 1 FROM pause)";
        self.run(sql, (micros(now), by.key())).map(drop)
    }

    /// Ends a pause that began at `since`. Its length counts against no deadline and no roster.
    pub fn resume(&self, since: Timestamp, now: Timestamp) -> Result<()> {
        self.discount(since, now)?;
        self.run("DELETE FROM pause", []).map(drop)
    }

    /// Has the time from `since` to `now` count against no deadline and no roster.
    pub fn discount(&self, since: Timestamp, now: Timestamp) -> Result<()> {
        self.run(
            "UPDATE receipts INDEXED BY unread SET deadline = deadline + max(0, ?2 - max(queued_at, ?1))
             WHERE delivered_at IS NULL AND withdrawn_at IS NULL AND reported_at IS NULL",
            (micros(since), micros(now)),
        )?;
        self.run(
            "UPDATE roster SET lost_at = ? WHERE told_at IS NULL AND released_at IS NULL",
            [micros(now)],
        )
        .map(drop)
    }
}
