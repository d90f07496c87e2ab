//! The daemon's word on an agent's mail, for a sender that cannot see the agent itself.

use crate::{AgentId, Result, Tx};

impl Tx<'_> {
    pub fn ask_forecast(&self, agent: AgentId) -> Result<()> {
        self.run("REPLACE INTO outlooks VALUES (?, NULL)", [agent.0]).map(drop)
    }

    pub fn set_forecast(&self, agent: AgentId, text: &str) -> Result<()> {
        self.run("REPLACE INTO outlooks VALUES (?, ?)", (agent.0, text)).map(drop)
    }

    /// `None` if it was never asked for, and `Some(None)` while it is awaited.
    pub fn forecast(&self, agent: AgentId) -> Result<Option<Option<String>>> {
        self.first("SELECT text FROM outlooks WHERE agent = ?", [agent.0], |row| row.get())
    }
}
