//! What has been told of each agent's need, and the notices that last only as long as their causes.

use hailer_core::need::Told;
use hailer_core::words;

use crate::{AgentId, Result, Tx};

words! {
    /// What a notice about an agent tells.
    pub enum About {
        Need = "need",
        Reminder = "reminder",
        Unheard = "unheard",
        Hold = "hold",
    }
}

#[derive(Debug, Clone, Copy)]
pub struct NoticeRow {
    pub seq: i64,
    pub agent: AgentId,
    pub about: About,
    /// The mail that went unheard.
    pub subject: Option<i64>,
}

impl Tx<'_> {
    /// One that cannot be read is told afresh.
    pub fn told(&self, agent: AgentId) -> Result<Told> {
        let state = self.first("SELECT state FROM needs WHERE agent = ?", [agent.0], |row| {
            Ok(row.json().ok())
        })?;
        Ok(state.flatten().unwrap_or_default())
    }

    /// True if anyone but hailer has written to the agent since that message.
    pub fn was_written_to(&self, agent: AgentId, after: i64) -> Result<bool> {
        let sql = "SELECT 1 FROM receipts JOIN messages ON seq = message
            WHERE message > ? AND agent = ? AND sender != 'hailer' LIMIT 1";
        Ok(self.first(sql, (after, agent.0), |row| row.get::<i64>())?.is_some())
    }

    pub fn set_told(&self, agent: AgentId, told: &Told) -> Result<()> {
        self.run("REPLACE INTO needs VALUES (?, ?)", (agent.0, serde_json::json!(told).to_string()))
            .map(drop)
    }

    /// The agents whose needs the daemon looks at often.
    pub fn polled_agents(&self) -> Result<Vec<AgentId>> {
        let sql =
            "SELECT agent FROM needs WHERE iif(json_valid(state), state ->> '$.is_polled', 0)";
        self.all(sql, [], |row| row.get().map(AgentId))
    }

    pub fn add_notice(&self, notice: NoticeRow) -> Result<()> {
        let NoticeRow { seq, agent, about, subject } = notice;
        self.run(
            "REPLACE INTO notices VALUES (?, ?, ?, ?)",
            (seq, agent.0, about.as_str(), subject),
        )
        .map(drop)
    }

    /// Those about the agent, or with none about anyone.
    pub fn notices(&self, agent: Option<AgentId>) -> Result<Vec<NoticeRow>> {
        let sql = "SELECT message, agent, topic, subject FROM notices WHERE agent BETWEEN ? AND ? ORDER BY message";
        let all = self.all(sql, agent.map_or((i64::MIN, i64::MAX), |it| (it.0, it.0)), |row| {
            let (seq, agent, about, subject) =
                (row.get()?, AgentId(row.get()?), row.word().ok(), row.get().ok());
            Ok(about.map(|about| NoticeRow { seq, agent, about, subject }))
        })?;
        Ok(all.into_iter().flatten().collect())
    }

    pub fn forget_notice(&self, seq: i64) -> Result<()> {
        self.run("DELETE FROM notices WHERE message = ?", [seq]).map(drop)
    }
}
