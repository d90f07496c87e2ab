//! Requests that wait for the human, and what they have granted. The proof of a grant is not in the store.

use hailer_core::Timestamp;

use crate::column::micros;
use crate::{AgentId, Result, Tx};

/// An agent's request to start the subscription of the same id, or to take over another's.
#[derive(Debug, Clone)]
pub struct Approval {
    pub id: String,
    pub agent: AgentId,
    pub take_over: Option<AgentId>,
    /// The seq of the card in the human's mail.
    pub card: i64,
    pub asked_at: Timestamp,
}

impl Tx<'_> {
    /// Oldest first.
    pub fn approvals(&self) -> Result<Vec<Approval>> {
        self.all("SELECT * FROM approvals ORDER BY card", [], |row| {
            Ok(Approval {
                id: row.get()?,
                agent: AgentId(row.get()?),
                take_over: row.get::<Option<i64>>()?.map(AgentId),
                card: row.get()?,
                asked_at: row.time()?,
            })
        })
    }

    pub fn add_approval(&self, it: &Approval) -> Result<()> {
        let from = it.take_over.map(|agent| agent.0);
        let sql = "REPLACE INTO approvals VALUES (?, ?, ?, ?, ?)";
        self.run(sql, (&it.id, it.agent.0, from, it.card, micros(it.asked_at))).map(drop)
    }

    /// Returns the seq of its card, if there was such a request.
    pub fn remove_approval(&self, id: &str) -> Result<Option<i64>> {
        self.first("DELETE FROM approvals WHERE id = ? RETURNING card", [id], |row| row.get())
    }

    /// The ids of the agent's requests that were approved.
    pub fn grants(&self, agent: AgentId) -> Result<Vec<String>> {
        self.all("SELECT approval FROM grants WHERE agent = ?", [agent.0], |row| row.get())
    }

    pub fn add_grant(&self, agent: AgentId, approval: &str) -> Result<()> {
        self.run("REPLACE INTO grants VALUES (?, ?)", (agent.0, approval)).map(drop)
    }

    pub fn remove_grants(&self, agent: AgentId) -> Result<()> {
        self.run("DELETE FROM grants WHERE agent = ?", [agent.0]).map(drop)
    }
}
