//! Open tasks.

use hailer_core::{AgentName, Timestamp};

use crate::column::{Columns, micros};
use crate::{AgentId, Result, Tx};

/// One agent's part in a task that is still open.
#[derive(Debug, Clone)]
pub struct Task {
    pub seq: i64,
    pub agent: AgentId,
    pub from: AgentName,
    pub to: AgentName,
    pub delivered_at: Option<Timestamp>,
    pub reminded_at: Option<Timestamp>,
    /// When its sender was told that it has stalled, or that it went unheard.
    pub told_at: Option<Timestamp>,
    /// Its sender has been told that its agent is gone.
    pub told_gone: bool,
}

const SELECT: &str = "SELECT seq, t.agent, sender, name, delivered_at, reminded_at,
    coalesce(told_at, iif(confirmed_at IS NULL AND reported_at >= coalesce(delivered_at, 0), reported_at, NULL)),
    told_gone
    FROM tasks t CROSS JOIN messages ON seq = t.message CROSS JOIN agents a ON a.id = t.agent
    CROSS JOIN receipts r ON r.message = t.message AND r.agent = t.agent";

fn read(row: &mut Columns) -> rusqlite::Result<Task> {
    Ok(Task {
        seq: row.get()?,
        agent: AgentId(row.get()?),
        from: row.name()?,
        to: row.name()?,
        delivered_at: row.maybe_time()?,
        reminded_at: row.maybe_time()?,
        told_at: row.maybe_time()?,
        told_gone: row.get()?,
    })
}

impl Tx<'_> {
    pub fn open_task(&self, seq: i64, agent: AgentId) -> Result<()> {
        self.run("INSERT INTO tasks (agent, message) VALUES (?, ?)", (agent.0, seq)).map(drop)
    }

    pub fn close_task(&self, seq: i64, agent: AgentId) -> Result<()> {
        self.run("DELETE FROM tasks WHERE agent = ? AND message = ?", (agent.0, seq)).map(drop)
    }

    /// Oldest first.
    pub fn tasks(&self) -> Result<Vec<Task>> {
        self.all(&format!("{SELECT} ORDER BY seq, name"), [], read)
    }

    pub fn tasks_for(&self, agent: AgentId) -> Result<Vec<Task>> {
        self.all(&format!("{SELECT} WHERE t.agent = ? ORDER BY t.message"), [agent.0], read)
    }

    /// Those that have reached it. Until then a task is mail, and has a deadline of its own.
    pub fn given_tasks(&self, agent: AgentId) -> Result<Vec<Task>> {
        let mut tasks = self.tasks_for(agent)?;
        tasks.retain(|task| task.delivered_at.is_some());
        Ok(tasks)
    }

    pub fn tasks_from(&self, sender: &AgentName) -> Result<Vec<Task>> {
        self.all(&format!("{SELECT} WHERE sender = ? ORDER BY seq, name"), [sender.key()], read)
    }

    pub fn mark_reminded(&self, task: &Task, now: Timestamp) -> Result<()> {
        let sql =
            "UPDATE tasks SET reminded_at = ?, told_at = NULL WHERE agent = ? AND message = ?";
        self.run(sql, (micros(now), task.agent.0, task.seq)).map(drop)
    }

    pub fn mark_stalled(&self, task: &Task, gone: bool, now: Timestamp) -> Result<()> {
        let sql = "UPDATE tasks SET told_at = ?, told_gone = ? WHERE agent = ? AND message = ?";
        self.run(sql, (micros(now), gone, task.agent.0, task.seq)).map(drop)
    }

    /// The agent has gone on, so its tasks count as stalled no longer.
    pub fn unstall_tasks(&self, agent: AgentId) -> Result<()> {
        self.run("UPDATE tasks SET told_at = NULL WHERE agent = ? AND NOT told_gone", [agent.0])
            .map(drop)
    }

    /// A new session gets its own reminder.
    pub fn restart_tasks(&self, agent: AgentId) -> Result<()> {
        self.run(
            "UPDATE tasks SET reminded_at = NULL, told_at = NULL, told_gone = 0 WHERE agent = ?",
            [agent.0],
        )
        .map(drop)
    }
}
