//! What the timeline is drawn from. Each query costs what its window holds, however long the history.

use hailer_core::watch::timeline::StateChange;
use hailer_core::{AgentName, MessageId, Timestamp};

use crate::column::{Columns, micros};
use crate::{AgentId, Result, Tx};

/// One directed message, for one recipient.
#[derive(Debug, Clone)]
pub struct Passage {
    pub id: MessageId,
    pub from: AgentName,
    pub to: AgentName,
    pub queued_at: Timestamp,
    /// When it was delivered or answered.
    pub heard_at: Option<Timestamp>,
    pub quiet: bool,
    pub reported: bool,
}

fn read(row: &mut Columns) -> rusqlite::Result<StateChange> {
    Ok(StateChange { doing: row.word()?, at: row.time()? })
}

impl Tx<'_> {
    pub fn last_state_change(&self, agent: AgentId) -> Result<Option<StateChange>> {
        let sql = "SELECT doing, at FROM shifts WHERE agent = ? ORDER BY at DESC LIMIT 1";
        self.first(sql, [agent.0], read)
    }

    /// Takes the place of any from that moment on, which are there only if the clock has been set back.
    pub fn add_state_change(&self, agent: AgentId, state_change: StateChange) -> Result<()> {
        self.run(
            "DELETE FROM shifts WHERE agent = ? AND at >= ?",
            (agent.0, micros(state_change.at)),
        )?;
        let row = (agent.0, micros(state_change.at), state_change.doing.as_str());
        self.run("INSERT INTO shifts VALUES (?, ?, ?)", row).map(drop)
    }

    /// Every agent that has a state change, retired or not.
    pub fn agents_with_state_changes(&self) -> Result<Vec<AgentId>> {
        self.all("SELECT DISTINCT agent FROM shifts", [], |row| row.get().map(AgentId))
    }

    /// Drops the agent's state changes that had ended by `horizon`.
    pub fn trim_state_changes(&self, agent: AgentId, horizon: Timestamp) -> Result<()> {
        let sql = "DELETE FROM shifts WHERE agent = ?1
            AND at < (SELECT max(at) FROM shifts WHERE agent = ?1 AND at <= ?2)";
        self.run(sql, (agent.0, micros(horizon))).map(drop)
    }

    /// The state change that held at `start`, and those after it.
    pub fn state_changes(&self, agent: AgentId, start: Timestamp) -> Result<Vec<StateChange>> {
        let sql = "SELECT doing, at FROM shifts WHERE agent = ?1
            AND at >= coalesce((SELECT max(at) FROM shifts WHERE agent = ?1 AND at <= ?2), ?2) ORDER BY at";
        self.all(sql, (agent.0, micros(start)), read)
    }

    /// When each wake that cost something was made from `start` on.
    pub fn wakes_since(&self, agent: AgentId, start: Timestamp) -> Result<Vec<Timestamp>> {
        let sql = "SELECT at FROM wakes WHERE agent = ? AND at >= ? AND error IS NULL ORDER BY at";
        self.all(sql, (agent.0, micros(start)), |row| row.time())
    }

    /// The directed mail from `start` on that was neither withdrawn nor imported, oldest first.
    pub fn passages(&self, start: Timestamp) -> Result<Vec<Passage>> {
        let sql = "SELECT m.id, sender, name, queued_at, coalesce(delivered_at, answered_at),
                deadline IS NULL, reported_at IS NOT NULL
            FROM receipts CROSS JOIN messages m ON seq = message CROSS JOIN agents a ON a.id = agent
            WHERE message >= ? AND queued_at >= ? AND withdrawn_at IS NULL AND via IS NOT 'import'
            ORDER BY message";
        self.all(sql, (self.first_seq_since(start)?, micros(start)), |row| {
            Ok(Passage {
                id: row.word()?,
                from: row.name()?,
                to: row.name()?,
                queued_at: row.time()?,
                heard_at: row.maybe_time()?,
                quiet: row.get()?,
                reported: row.get()?,
            })
        })
    }

    /// A binary search, which spares each `send` an index on time. Imported history is out of order,
    /// so it is passed over.
    fn first_seq_since(&self, start: Timestamp) -> Result<i64> {
        let probe = "SELECT message, queued_at FROM receipts
            WHERE message >= ? AND message < ? AND via IS NOT 'import' ORDER BY message LIMIT 1";
        let (mut low, mut high) = (0, self.last_seq()? + 1);
        while low < high {
            let middle = low + (high - low) / 2;
            match self.first(probe, [middle, high], |row| Ok((row.get::<i64>()?, row.time()?)))? {
                Some((seq, queued_at)) if queued_at < start => low = seq + 1,
                _ => high = middle,
            }
        }
        Ok(low)
    }
}
