//! Agents on other machines, and the rooms and receipts that are shared with those machines.

use hailer_core::link::Sharing;
use hailer_core::{AgentName, MachineName, RoomName, Timestamp};
use serde_json::json;

use crate::column::micros;
use crate::{Agent, AgentId, Result, Room, RoomId, Tx, agents, rooms};

/// All that the other machine is told of a receipt, as one number. The index `untold` has the same words.
pub(crate) const NEWS: &str = "CASE WHEN agent < 0 THEN withdrawn_at NOT NULL ELSE (rung_at NOT NULL) + 2 * (delivered_at NOT NULL)
    + 4 * (confirmed_at NOT NULL) + 8 * (answered_at NOT NULL) + 16 * (withdrawn_at NOT NULL) + 32 * length(ifnull(cause, '')) END";

impl Tx<'_> {
    /// Adds `name@machine`, or brings it back.
    pub fn enrol_remote(&self, name: &AgentName, now: Timestamp) -> Result<Agent> {
        if let Some(known) = self.agent_named(name)? {
            return Ok(known);
        }
        let id = self.first(
            "INSERT INTO agents (id, name, project_room, project, plain, registered_at, collected_at)
             VALUES (min((SELECT min(id) FROM agents), 0) - 1, ?1, 1, ?3, ?4, ?2, ?2)
             ON CONFLICT (name) DO UPDATE SET retired_at = NULL RETURNING id",
            (name.key(), micros(now), name.project().unwrap_or_else(RoomName::general).as_str(), name.plain()), |row| row.get(), )?;
        self.names_changed()?;
        self.agent(AgentId(id.unwrap_or_default()))
    }

    /// The machine's agents that are known here, by name.
    pub fn agents_on(&self, machine: &MachineName) -> Result<Vec<Agent>> {
        let sql = format!(
            "{} WHERE a.id < 0 AND retired_at IS NULL AND substr(a.name, instr(a.name, '@') + 1) = ? ORDER BY a.plain, a.project",
            agents::SELECT
        );
        self.all(&sql, [machine.as_str()], agents::read)
    }

    /// What its machine last said of it.
    pub fn listed(&self, agent: AgentId) -> Result<Option<String>> {
        let sql = "SELECT listed FROM agents WHERE id = ?";
        Ok(self.first(sql, [agent.0], |row| row.get())?.flatten())
    }

    /// True if that is news.
    pub fn set_listed(&self, agent: AgentId, listed: Option<&str>) -> Result<bool> {
        let sql = "UPDATE agents SET listed = ?1 WHERE id = ?2 AND listed IS NOT ?1";
        Ok(self.run(sql, (listed, agent.0))? > 0)
    }

    pub fn sharing(&self, room: RoomId) -> Result<Option<Sharing>> {
        let sql = "SELECT sharing FROM rooms WHERE id = ? AND sharing IS NOT NULL";
        self.first(sql, [room.0], |row| row.json())
    }

    pub fn shared_rooms(&self) -> Result<Vec<(Room, Sharing)>> {
        let sql = "SELECT id, name, sharing FROM rooms WHERE sharing IS NOT NULL ORDER BY name";
        self.all(sql, [], |row| Ok((rooms::read(row)?, row.json()?)))
    }

    pub fn set_sharing(&self, room: RoomId, sharing: Option<&Sharing>) -> Result<()> {
        let text = sharing.map(|sharing| json!(sharing).to_string());
        self.run("UPDATE rooms SET sharing = ? WHERE id = ?", (text, room.0)).map(drop)
    }

    /// Has the machine told of each change to the receipt from now on.
    pub fn link_receipt(&self, seq: i64, agent: AgentId, machine: &MachineName) -> Result<()> {
        let sql =
            format!("UPDATE receipts SET link = ?, told = {NEWS} WHERE message = ? AND agent = ?");
        self.run(&sql, (machine.as_str(), seq, agent.0)).map(drop)
    }

    /// The machine that the mail came from, or went to.
    pub fn receipt_link(&self, seq: i64, agent: AgentId) -> Result<Option<MachineName>> {
        let sql = "SELECT link FROM receipts WHERE message = ? AND agent = ?";
        Ok(self.first(sql, (seq, agent.0), |row| row.maybe_word())?.flatten())
    }

    /// The receipts that have changed since their machine was told.
    pub fn untold_receipts(&self) -> Result<Vec<(MachineName, i64, AgentId)>> {
        let sql = format!(
            "SELECT link, message, agent FROM receipts INDEXED BY untold
             WHERE link IS NOT NULL AND told != {NEWS} LIMIT 500"
        );
        self.all(&sql, [], |row| Ok((row.word()?, row.get()?, AgentId(row.get()?))))
    }

    /// Makes the mail quiet, as it is where it has arrived.
    pub fn drop_deadline(&self, seq: i64, agent: AgentId) -> Result<()> {
        let sql = "UPDATE receipts SET deadline = NULL WHERE message = ? AND agent = ?";
        self.run(sql, (seq, agent.0)).map(drop)
    }

    /// Takes a withdrawal back, because it came too late.
    pub fn reinstate(&self, seq: i64, agent: AgentId) -> Result<()> {
        let sql =
            "UPDATE receipts SET withdrawn_at = NULL, told = 0 WHERE message = ? AND agent = ?";
        self.run(sql, (seq, agent.0)).map(drop)
    }
}
