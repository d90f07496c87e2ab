//! Which session holds which name.

use hailer_core::Timestamp;
use hailer_core::agent::session::{Binding, ProcessId, Session, SessionKey};

use crate::column::{Columns, bytes, micros};
use crate::{Agent, AgentId, Result, Tx, agents};

pub(crate) const SELECT: &str =
    "SELECT client, id, pid, pid_start, pid_namespace, cwd, client_dir, transcript,
    clues, bound_at, ended_at FROM sessions";

pub(crate) fn read(row: &mut Columns) -> rusqlite::Result<Binding> {
    let session = Session {
        key: SessionKey { client: row.word()?, id: row.get()? },
        process: match (row.get()?, row.get()?, row.get()?) {
            (Some(pid), Some(start), Some(namespace)) => Some(ProcessId { pid, start, namespace }),
            _ => None,
        },
        cwd: row.maybe_path()?.unwrap_or_default(),
        client_dir: row.maybe_path()?.unwrap_or_default(),
        transcript: row.maybe_path()?,
        clues: row.json()?,
    };
    Ok(Binding { session, bound_at: row.time()?, ended_at: row.maybe_time()? })
}

impl Tx<'_> {
    pub fn binding(&self, agent: AgentId) -> Result<Option<Binding>> {
        Ok(self.readable(&format!("{SELECT} WHERE agent = ?"), [agent.0], read)?.pop())
    }

    /// The sessions that have not said goodbye, newest first.
    pub fn open_bindings(&self) -> Result<Vec<Binding>> {
        self.readable(&format!("{SELECT} WHERE ended_at IS NULL ORDER BY bound_at DESC"), [], read)
    }

    pub fn agent_of(&self, key: &SessionKey) -> Result<Option<Agent>> {
        let sql = format!(
            "{} JOIN sessions s ON s.agent = a.id WHERE s.client = ? AND s.id = ?",
            agents::SELECT
        );
        self.first(&sql, (key.client.as_str(), &key.id), agents::read)
    }

    /// The agent whose session was most lately open in that process.
    pub fn agent_in_process(&self, process: &ProcessId) -> Result<Option<Agent>> {
        let sql = format!(
            "{} JOIN sessions s ON s.agent = a.id WHERE pid = ? AND pid_start = ? AND pid_namespace = ?
             ORDER BY bound_at DESC LIMIT 1",
            agents::SELECT
        );
        self.first(&sql, (process.pid, &process.start, &process.namespace), agents::read)
    }

    /// Gives the name to the session. The name's earlier session and the session's earlier name are let go.
    pub fn bind(&self, agent: AgentId, session: &Session, now: Timestamp) -> Result<()> {
        let process = session.process.as_ref();
        self.run(
            "REPLACE INTO sessions (agent, client, id, pid, pid_start, pid_namespace, cwd, client_dir,
                transcript, clues, bound_at) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            (
                agent.0,
                session.key.client.as_str(),
                &session.key.id,
                process.map(|process| process.pid),
                process.map(|process| &process.start),
                process.map(|process| &process.namespace),
                bytes(&session.cwd),
                bytes(&session.client_dir),
                session.transcript.as_deref().map(bytes),
                serde_json::json!(session.clues).to_string(),
                micros(now),
            ),
        )?;
        self.forget_exit_note(&session.key)?;
        self.set_collected(agent, now)
    }

    pub fn unbind(&self, agent: AgentId) -> Result<()> {
        self.run("DELETE FROM sessions WHERE agent = ?", [agent.0]).map(drop)
    }

    pub fn end_session(&self, agent: AgentId, now: Timestamp) -> Result<()> {
        self.run("UPDATE sessions SET ended_at = ? WHERE agent = ?", (micros(now), agent.0))
            .map(drop)
    }

    /// Keeps word for a session that has lost its name.
    pub fn leave_exit_note(&self, key: &SessionKey, text: &str) -> Result<()> {
        self.run("REPLACE INTO partings VALUES (?, ?, ?)", (key.client.as_str(), &key.id, text))
            .map(drop)
    }

    pub fn exit_note(&self, key: &SessionKey) -> Result<Option<String>> {
        let sql = "SELECT text FROM partings WHERE client = ? AND session = ?";
        self.first(sql, (key.client.as_str(), &key.id), |row| row.get())
    }

    pub fn forget_exit_note(&self, key: &SessionKey) -> Result<()> {
        let sql = "DELETE FROM partings WHERE client = ? AND session = ?";
        self.run(sql, (key.client.as_str(), &key.id)).map(drop)
    }
}
