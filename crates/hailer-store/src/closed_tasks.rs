//! The history of tasks. How one ended is the message that closed it.

use hailer_core::{AgentName, Timestamp};

use crate::column::{Columns, micros};
use crate::{AgentId, Result, Tx};

/// One agent's part in a task that is no longer open.
#[derive(Debug, Clone)]
pub struct ClosedTask {
    pub seq: i64,
    pub agent: AgentId,
    pub to: AgentName,
    /// The seq of the message that closed it; absent if it was withdrawn.
    pub closing: Option<i64>,
}

/// Its own agent's word counts first, and else that of whoever closed it for everyone.
const SELECT: &str = "SELECT t.seq, r.agent, a.name, coalesce(
        (SELECT min(c.seq) FROM messages c WHERE c.thread = coalesce(t.thread, t.seq) AND c.reply_to = t.id
            AND c.kind IN ('done', 'failed') AND c.sender = a.name),
        (SELECT min(c.seq) FROM messages c WHERE c.thread = coalesce(t.thread, t.seq) AND c.reply_to = t.id
            AND c.kind IN ('done', 'failed')
            AND c.sender NOT IN (SELECT name FROM receipts JOIN agents ON id = agent WHERE message = t.seq AND name != t.sender)))
    FROM messages t CROSS JOIN receipts r ON r.message = t.seq CROSS JOIN agents a ON a.id = r.agent
    WHERE t.kind = 'task' AND NOT EXISTS (SELECT 1 FROM tasks WHERE agent = r.agent AND message = t.seq)";

fn read(row: &mut Columns) -> rusqlite::Result<ClosedTask> {
    Ok(ClosedTask {
        seq: row.get()?,
        agent: AgentId(row.get()?),
        to: row.name()?,
        closing: row.get()?,
    })
}

impl Tx<'_> {
    /// The newest `most`, oldest first: those to and from the agent, or with none, everyone's.
    pub fn closed_tasks(&self, of: Option<&AgentName>, most: u32) -> Result<Vec<ClosedTask>> {
        let sql = format!(
            "{SELECT} AND (?1 IS NULL OR ?1 IN (t.sender, a.name)) ORDER BY t.seq DESC LIMIT +?2"
        );
        let mut tasks = self.all(&sql, (of.map(AgentName::key), most), read)?;
        tasks.reverse();
        Ok(tasks)
    }

    pub fn closed_parts(&self, seq: i64) -> Result<Vec<ClosedTask>> {
        self.all(&format!("{SELECT} AND t.seq = ?"), [seq], read)
    }

    /// When the agent's work on a task began: when it got it, or closed the one before, whichever is later.
    /// `closing` is the seq of the message that closed it.
    pub fn work_began(
        &self,
        seq: i64,
        agent: AgentId,
        closing: Option<i64>,
    ) -> Result<Option<Timestamp>> {
        let sql = "SELECT max(min(coalesce(rung_at, delivered_at), delivered_at), coalesce(
                (SELECT max(sent_at) FROM messages WHERE seq > ?1 AND seq < ?3 AND kind IN ('done', 'failed')
                    AND sender = (SELECT name FROM agents WHERE id = ?2)), 0))
            FROM receipts WHERE message = ?1 AND agent = ?2";
        Ok(self
            .first(sql, (seq, agent.0, closing.unwrap_or(i64::MAX)), |row| row.maybe_time())?
            .flatten())
    }

    /// Those that were closed since then, oldest first.
    pub fn tasks_closed_since(&self, since: Timestamp) -> Result<Vec<ClosedTask>> {
        let sql = format!(
            "{SELECT} AND EXISTS (SELECT 1 FROM messages c WHERE c.thread = coalesce(t.thread, t.seq)
                AND c.reply_to = t.id AND c.kind IN ('done', 'failed') AND c.sent_at >= ?) ORDER BY t.seq"
        );
        self.all(&sql, [micros(since)], read)
    }
}
