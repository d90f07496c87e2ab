//! Requests that wait for the human, and what they have granted. The proof of a grant is not in the store.

use std::path::PathBuf;

use hailer_core::agent::session::{Session, SessionKey};
use hailer_core::watch::subscription::Allowed;
use hailer_core::{AgentName, Timestamp};
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::column::micros;
use crate::{AgentId, Result, Tx};

/// An agent's request to start the subscription of the same id, or to take over another's; or a request
/// to change who holds the agent's name.
#[derive(Debug, Clone)]
pub struct Approval {
    pub id: String,
    pub agent: AgentId,
    pub take_over: Option<AgentId>,
    pub name_request: Option<NameRequest>,
    /// The seq of the card in the human's mail.
    pub card: i64,
    pub asked_at: Timestamp,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct NameRequest {
    /// The name and the session of whoever asked. It may lack either.
    pub asker: Option<AgentName>,
    pub session: Option<SessionKey>,
    pub change: NameChange,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum NameChange {
    Unregister,
    TakeOver { session: Option<Box<Session>>, folder: PathBuf },
}

/// A request to watch that was approved.
#[derive(Debug, Clone)]
pub struct Grant {
    pub agent: AgentId,
    pub id: String,
    pub allowed: Vec<Allowed>,
    /// If it does not say what it showed, the ids of the subscriptions that it keeps running.
    pub kept: Vec<String>,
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
                name_request: row
                    .json::<Option<NameRequest>>()?
                    .map(|it| NameRequest { asker: it.asker.map(|name| self.shown(name)), ..it }),
            })
        })
    }

    pub fn add_approval(&self, it: &Approval) -> Result<()> {
        let from = it.take_over.map(|agent| agent.0);
        let name = serde_json::to_string(&it.name_request)
            .map_err(|error| rusqlite::Error::ToSqlConversionFailure(error.into()))?;
        let sql = "REPLACE INTO approvals VALUES (?, ?, ?, ?, ?, ?)";
        self.run(sql, (&it.id, it.agent.0, from, it.card, micros(it.asked_at), name)).map(drop)
    }

    /// Returns the seq of its card, if there was such a request.
    pub fn remove_approval(&self, id: &str) -> Result<Option<i64>> {
        self.first("DELETE FROM approvals WHERE id = ? RETURNING card", [id], |row| row.get())
    }

    /// The agent's, or everyone's.
    pub fn grants(&self, agent: Option<AgentId>) -> Result<Vec<Grant>> {
        let sql =
            "SELECT agent, approval, allowed, kept FROM grants WHERE ?1 IS NULL OR agent = ?1";
        self.all(sql, [agent.map(|agent| agent.0)], |row| {
            let (agent, id) = (AgentId(row.get()?), row.get()?);
            let mut allowed: Vec<Allowed> = row.json()?;
            self.show_all(allowed.iter_mut().flat_map(Allowed::names_mut));
            Ok(Grant { agent, id, allowed, kept: row.json()? })
        })
    }

    pub fn add_grant(&self, it: &Grant) -> Result<()> {
        let [allowed, kept] = [json!(it.allowed), json!(it.kept)].map(|list| list.to_string());
        let sql = "REPLACE INTO grants VALUES (?, ?, ?, ?)";
        self.run(sql, (it.agent.0, &it.id, allowed, kept)).map(drop)
    }

    pub fn remove_grant(&self, it: &Grant) -> Result<()> {
        let sql = "DELETE FROM grants WHERE agent = ? AND approval = ?";
        self.run(sql, (it.agent.0, &it.id)).map(drop)
    }
}
