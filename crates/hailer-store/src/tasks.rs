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
    /// When its agent said that it is done, while the check has yet to confirm that.
    pub claimed_at: Option<Timestamp>,
    pub failed_checks: u32,
}

const SELECT: &str = "SELECT seq, t.agent, sender, name, delivered_at, reminded_at,
    coalesce(told_at, iif(confirmed_at IS NULL AND reported_at >= coalesce(delivered_at, 0), reported_at, NULL)),
    told_gone, claimed_at, failed_checks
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
        claimed_at: row.maybe_time()?,
        failed_checks: row.get()?,
    })
}

impl Tx<'_> {
    pub fn open_task(&self, seq: i64, agent: AgentId) -> Result<()> {
        self.run("INSERT INTO tasks (agent, message) VALUES (?, ?)", (agent.0, seq)).map(drop)
    }

    pub fn close_task(&self, seq: i64, agent: AgentId) -> Result<()> {
        let closed =
            self.run("DELETE FROM tasks WHERE agent = ? AND message = ?", (agent.0, seq))?;
        self.closed_a_task.update(|earlier| earlier || closed > 0);
        if closed > 0 { self.end_exchanges_of_task(seq, agent) } else { Ok(()) }
    }

    /// True if this write has closed a task since it was last asked.
    pub fn has_closed_a_task(&self) -> bool {
        self.closed_a_task.take()
    }

    /// Keeps its agent's summary until the check has run.
    pub fn claim_task(&self, task: &Task, summary: &str, now: Timestamp) -> Result<()> {
        let sql = "UPDATE tasks SET summary = ?, claimed_at = ?, told_at = NULL WHERE agent = ? AND message = ?";
        self.run(sql, (summary, micros(now), task.agent.0, task.seq)).map(drop)
    }

    pub fn claimed_summary(&self, task: &Task) -> Result<String> {
        let sql = "SELECT summary FROM tasks WHERE agent = ? AND message = ? AND summary NOT NULL";
        Ok(self.first(sql, (task.agent.0, task.seq), |row| row.get())?.unwrap_or_default())
    }

    /// The task is its agent's again, and may have another reminder.
    pub fn fail_check(&self, task: &Task) -> Result<()> {
        let sql = "UPDATE tasks SET summary = NULL, claimed_at = NULL, reminded_at = NULL,
            failed_checks = failed_checks + 1 WHERE agent = ? AND message = ?";
        self.run(sql, (task.agent.0, task.seq)).map(drop)
    }

    /// Oldest first.
    pub fn tasks(&self) -> Result<Vec<Task>> {
        self.all(&format!("{SELECT} ORDER BY seq, name"), [], read)
    }

    pub fn tasks_for(&self, agent: AgentId) -> Result<Vec<Task>> {
        self.all(&format!("{SELECT} WHERE t.agent = ? ORDER BY t.message"), [agent.0], read)
    }

    /// Those that have reached it, and that it has not called done. Until it has one, a task is mail, and has a deadline of its own.
    pub fn given_tasks(&self, agent: AgentId) -> Result<Vec<Task>> {
        let mut tasks = self.tasks_for(agent)?;
        tasks.retain(|task| task.delivered_at.is_some() && task.claimed_at.is_none());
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
