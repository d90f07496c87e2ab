//! The event log.

use hailer_core::Timestamp;
use hailer_core::watch::event::{Event, EventKind};

use crate::column::{Columns, micros};
use crate::{AgentId, Result, Tx};

const SELECT: &str =
    "SELECT e.agent, seq, a.name, kind, at, detail FROM events e JOIN agents a ON a.id = e.agent";

fn read(row: &mut Columns) -> rusqlite::Result<(AgentId, Event)> {
    let (id, seq, agent) = (AgentId(row.get()?), row.get()?, row.name()?);
    Ok((id, Event { seq, agent, kind: row.word()?, at: row.time()?, detail: row.get()? }))
}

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
        self.all(&format!("{SELECT} WHERE seq > ? ORDER BY seq LIMIT +?"), (seq, limit), read)
    }

    /// The latest events of those agents, or with none of all, oldest first.
    pub fn latest_events(&self, agents: &[AgentId], most: u32) -> Result<Vec<Event>> {
        let ids = serde_json::json!(agents.iter().map(|agent| agent.0).collect::<Vec<_>>());
        let sql = format!(
            "{SELECT} WHERE ?1 = '[]' OR e.agent IN (SELECT value FROM json_each(?1)) ORDER BY seq DESC LIMIT +?2"
        );
        let newest_first = self.all(&sql, (ids.to_string(), most), read)?;
        Ok(newest_first.into_iter().rev().map(|(_, event)| event).collect())
    }

    /// What the agent said at the end of its latest turn.
    pub fn last_words(&self, agent: AgentId) -> Result<Option<String>> {
        let sql = "SELECT detail FROM events WHERE agent = ? AND kind = 'turn_end' ORDER BY seq DESC LIMIT 1";
        self.first(sql, [agent.0], |row| row.get())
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
