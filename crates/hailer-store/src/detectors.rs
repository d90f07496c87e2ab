//! What is remembered of each agent between looks, and what `watch` has reported of it.

use hailer_core::AgentName;
use hailer_core::watch::detector::EventDetector;
use hailer_core::watch::event::EventKind;

use crate::{AgentId, Result, Tx};

impl Tx<'_> {
    pub fn detector(&self, agent: AgentId) -> Result<EventDetector> {
        let sql = "SELECT state FROM lookouts WHERE agent = ?";
        // One that cannot be read is made afresh by the next look.
        Ok(self.first(sql, [agent.0], |row| Ok(row.json().ok()))?.flatten().unwrap_or_default())
    }

    pub fn set_detector(&self, agent: AgentId, detector: &EventDetector) -> Result<()> {
        let state = self.masked(&serde_json::json!(detector).to_string())?;
        self.run("REPLACE INTO lookouts VALUES (?, ?)", (agent.0, state)).map(drop)
    }

    /// True if the watcher's latest report of that kind about the agent was for this `occasion`.
    pub fn was_alerted(
        &self,
        watcher: &AgentName,
        agent: AgentId,
        kind: EventKind,
        occasion: &str,
    ) -> Result<bool> {
        let sql = "SELECT count(*) FROM alerts WHERE watcher = ? AND agent = ? AND kind = ? AND occasion = ?";
        Ok(self.count(sql, (watcher.key(), agent.0, kind.as_str(), occasion))? > 0)
    }

    pub fn set_alerted(
        &self,
        watcher: &AgentName,
        agent: AgentId,
        kind: EventKind,
        occasion: &str,
    ) -> Result<()> {
        let row = (watcher.key(), agent.0, kind.as_str(), occasion);
        self.run("REPLACE INTO alerts VALUES (?, ?, ?, ?)", row).map(drop)
    }
}
