//! The event log.

use hailer_core::Timestamp;
use hailer_core::event::{Event, EventKind};

use crate::column::micros;
use crate::{AgentId, Result, Tx};

impl Tx<'_> {
    /// Returns the event's seq.
    pub fn append_event(
        &self,
        agent: AgentId,
        kind: EventKind,
        detail: &str,
        now: Timestamp,
    ) -> Result<i64> {
        let sql = "INSERT INTO events (agent, kind, at, detail) VALUES (?, ?, ?, ?)";
        self.run(sql, (agent.0, kind.as_str(), micros(now), detail))?;
        Ok(self.sql.last_insert_rowid())
    }

    /// The first `limit` events after that seq, in order, each with its agent's id.
    pub fn events_after(&self, seq: i64, limit: u32) -> Result<Vec<(AgentId, Event)>> {
        self.all(
            "SELECT e.agent, seq, a.name, kind, at, detail FROM events e JOIN agents a ON a.id = e.agent
             WHERE seq > ? ORDER BY seq LIMIT ?",
            (seq, limit),
            |row| {
                let (id, seq, agent) = (AgentId(row.get()?), row.get()?, row.word()?);
                let (kind, at, detail) = (row.word()?, row.time()?, row.get()?);
                Ok((id, Event { seq, agent, kind, at, detail }))
            },
        )
    }

    /// The seq of the newest event; 0 before the first.
    pub fn last_event(&self) -> Result<i64> {
        let sql = "SELECT coalesce(max(seq), 0) FROM events";
        Ok(self.first(sql, [], |row| row.get())?.unwrap_or(0))
    }

    /// Drops all but the newest `keep` events. One always stays, so that no seq is used again.
    pub fn trim_events(&self, keep: u32) -> Result<()> {
        let sql = "DELETE FROM events WHERE seq <= (SELECT max(seq) FROM events) - ?";
        self.run(sql, [keep.max(1)]).map(drop)
    }
}
