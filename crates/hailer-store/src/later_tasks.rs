//! Tasks that come after others.

use std::time::Duration;

use hailer_core::{AgentName, Timestamp};

use crate::{AgentId, Result, Tx};

/// One agent's part in a task that waits for others.
#[derive(Debug, Clone)]
pub struct LaterTask {
    pub seq: i64,
    pub agent: AgentId,
    pub from: AgentName,
    pub to: AgentName,
    /// How long it may go unheard once it is handed over.
    pub within: Duration,
}

impl Tx<'_> {
    /// With no time `within`, it is handed over at once, and only the order is kept.
    pub fn add_later_task(
        &self,
        seq: i64,
        agent: AgentId,
        after: &[i64],
        within: Option<Duration>,
    ) -> Result<()> {
        let within = within.map(|it| i64::try_from(it.as_millis()).unwrap_or(i64::MAX));
        let values = (seq, agent.0, serde_json::json!(after).to_string(), within);
        self.run("INSERT INTO later_tasks VALUES (?, ?, ?, ?)", values).map(drop)
    }

    /// Those that still wait, oldest first.
    pub fn waiting_tasks(&self) -> Result<Vec<LaterTask>> {
        let sql = "SELECT seq, agent, sender, name, within FROM later_tasks CROSS JOIN messages ON seq = message
            CROSS JOIN agents a ON a.id = agent WHERE within NOT NULL ORDER BY seq, name";
        self.all(sql, [], |row| {
            let (seq, agent, from, to) =
                (row.get()?, AgentId(row.get()?), row.name()?, row.name()?);
            Ok(LaterTask {
                seq,
                agent,
                from,
                to,
                within: Duration::from_millis(row.get::<i64>()?.unsigned_abs()),
            })
        })
    }

    /// The seqs of the tasks that this one comes after, less those that have been pruned.
    pub fn tasks_before(&self, seq: i64) -> Result<Vec<i64>> {
        let sql = "SELECT DISTINCT seq FROM later_tasks, json_each(after) CROSS JOIN messages ON seq = value
            WHERE message = ? ORDER BY seq";
        self.all(sql, [seq], |row| row.get())
    }

    /// Opens a task that waits, and returns its parts. The caller makes it their mail.
    pub fn open_waiting_task(&self, seq: i64) -> Result<Vec<LaterTask>> {
        let mut parts = self.waiting_tasks()?;
        parts.retain(|part| part.seq == seq);
        self.run("UPDATE later_tasks SET within = NULL WHERE message = ?", [seq])?;
        parts.iter().try_for_each(|part| self.open_task(seq, part.agent))?;
        Ok(parts)
    }

    /// Makes a task that waits quiet mail, for a write that goes on to close or withdraw it.
    pub fn stop_waiting(&self, seq: i64, now: Timestamp) -> Result<()> {
        self.open_waiting_task(seq)?
            .iter()
            .try_for_each(|part| self.queue(seq, part.agent, None, now))
    }
}
