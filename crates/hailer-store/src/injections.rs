//! Mail that a client with no hooks has been handed, until its model is seen to take a step with it.

use hailer_core::agent::session::{Session, SessionKey};
use hailer_core::{Client, words};
use serde_json::json;

use crate::{AgentId, Result, Tx};

words! {
    pub enum Stage {
        /// The client may have it, and would give it back.
        Open = "open",
        /// It is in the conversation.
        Taken = "taken",
        /// It is in the conversation, and its senders know that the turn failed.
        Failed = "failed",
    }
}

/// One injection. Its text is not kept, as whoever can write the store could then forge a frame.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Packed {
    pub id: String,
    /// The key and clues of the session that it went to, which may since have lost the name.
    pub session: Session,
    pub directed: Vec<i64>,
    pub posts: Vec<i64>,
    /// The unread posts that it only counts.
    pub posts_left: usize,
    pub wakes: bool,
    pub stage: Stage,
}

impl Tx<'_> {
    /// Oldest first.
    pub fn injections(&self, agent: AgentId) -> Result<Vec<Packed>> {
        self.all(
            "SELECT id, client, session, clues, directed, posts, posts_left, wakes, stage
             FROM parcels WHERE agent = ? ORDER BY rowid",
            [agent.0],
            |row| {
                Ok(Packed {
                    id: row.get()?,
                    session: Session {
                        key: SessionKey { client: row.word()?, id: row.get()? },
                        clues: row.json()?,
                        process: None,
                        cwd: Default::default(),
                        client_dir: Default::default(),
                        transcript: None,
                    },
                    directed: row.json()?,
                    posts: row.json()?,
                    posts_left: row.count()?,
                    wakes: row.get()?,
                    stage: row.word()?,
                })
            },
        )
    }

    /// Records an injection, or what has changed about it.
    pub fn put_injection(&self, agent: AgentId, injection: &Packed) -> Result<()> {
        self.run(
            "INSERT INTO parcels VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)
             ON CONFLICT DO UPDATE SET wakes = excluded.wakes, stage = excluded.stage",
            (
                agent.0,
                &injection.id,
                injection.session.key.client.as_str(),
                &injection.session.key.id,
                json!(injection.session.clues).to_string(),
                json!(injection.directed).to_string(),
                json!(injection.posts).to_string(),
                u32::try_from(injection.posts_left).unwrap_or(u32::MAX),
                injection.wakes,
                injection.stage.as_str(),
            ),
        )
        .map(drop)
    }

    pub fn forget_injection(&self, agent: AgentId, id: &str) -> Result<()> {
        self.run("DELETE FROM parcels WHERE agent = ? AND id = ?", (agent.0, id)).map(drop)
    }

    /// The agents that have this post in an injection.
    pub fn post_holders(&self, seq: i64) -> Result<Vec<AgentId>> {
        let sql = "SELECT DISTINCT agent FROM parcels, json_each(posts) WHERE value = ?";
        self.all(sql, [seq], |row| row.get().map(AgentId))
    }

    /// The sessions of one client that hold a name.
    pub fn sessions_of(&self, client: Client) -> Result<Vec<(AgentId, SessionKey)>> {
        self.all("SELECT agent, id FROM sessions WHERE client = ?", [client.as_str()], |row| {
            Ok((AgentId(row.get()?), SessionKey { client, id: row.get()? }))
        })
    }
}
