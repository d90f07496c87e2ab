//! Agents: names that outlive their sessions.

use hailer_core::wake::budget::Hold;
use hailer_core::{AgentName, Timestamp};

use crate::column::{Columns, micros};
use crate::{Result, Room, RoomId, Tx};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Default)]
pub struct AgentId(pub i64);

impl AgentId {
    pub const HUMAN: Self = Self(1);

    /// True for `name@machine`.
    pub fn is_remote(self) -> bool {
        self.0 < 0
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Agent {
    pub id: AgentId,
    pub name: AgentName,
    pub project: Room,
    pub registered_at: Timestamp,
    /// When it was unregistered. Its unread mail is kept for a return.
    pub retired_at: Option<Timestamp>,
    /// When it last took mail or got a new session.
    pub collected_at: Timestamp,
    /// How many unread posts it was last told of without being given them.
    pub backlog_told: usize,
    /// Its latest hold, in force or not.
    pub hold: Option<Hold>,
    /// When a ring that types nothing went unanswered, unless one has been answered since.
    pub deaf_since: Option<Timestamp>,
    /// hailer chose its name.
    pub is_made_up: bool,
    /// Its name is made up, and it has never written anything.
    pub is_bystander: bool,
}

pub(crate) const SELECT: &str = "SELECT a.id, a.name, r.id, r.name, registered_at, retired_at,
    collected_at, backlog_told, hold_since, hold_until, hold_count, deaf_since, made_up > 0, made_up = 1
    FROM agents a JOIN rooms r ON r.id = a.project_room";

/// An agent can do without all but its name and room, so any other bad value counts as none.
pub(crate) fn read(row: &mut Columns) -> rusqlite::Result<Agent> {
    Ok(Agent {
        id: AgentId(row.get()?),
        name: row.name()?,
        project: crate::rooms::read(row)?,
        registered_at: row.time().unwrap_or_default(),
        retired_at: row.maybe_time().unwrap_or(Some(Timestamp::UNIX_EPOCH)),
        collected_at: row.time().unwrap_or_default(),
        backlog_told: row.count().unwrap_or_default(),
        hold: match (row.maybe_time(), row.maybe_time(), row.get()) {
            (Ok(Some(since)), Ok(until), Ok(Some(count))) => Some(Hold { since, until, count }),
            _ => None,
        },
        deaf_since: row.maybe_time().unwrap_or_default(),
        is_made_up: row.get().unwrap_or_default(),
        is_bystander: row.get().unwrap_or_default(),
    })
}

impl Tx<'_> {
    pub fn agent(&self, id: AgentId) -> Result<Agent> {
        let agent = self.first(&format!("{SELECT} WHERE a.id = ?"), [id.0], read)?;
        Ok(agent.ok_or(rusqlite::Error::QueryReturnedNoRows)?)
    }

    /// The agent of that name, even if it is retired.
    pub fn agent_ever_named(&self, name: &AgentName) -> Result<Option<Agent>> {
        self.first(&format!("{SELECT} WHERE a.name = ?"), [name.key()], read)
    }

    /// The registered agent of that name; `human` is always one.
    pub fn agent_named(&self, name: &AgentName) -> Result<Option<Agent>> {
        Ok(self.agent_ever_named(name)?.filter(|agent| agent.retired_at.is_none()))
    }

    /// Every registered agent of this machine but `human`, by name.
    pub fn agents(&self) -> Result<Vec<Agent>> {
        self.readable(
            &format!("{SELECT} WHERE retired_at IS NULL AND a.id > 1 ORDER BY a.plain, a.project"),
            [],
            read,
        )
    }

    /// The registered agents whose names hailer chose.
    pub fn made_up_agents(&self) -> Result<Vec<Agent>> {
        self.readable(&format!("{SELECT} WHERE retired_at IS NULL AND made_up"), [], read)
    }

    pub fn set_made_up(&self, name: &AgentName) -> Result<()> {
        self.run("UPDATE agents SET made_up = 1 WHERE name = ?", [name.key()]).map(drop)
    }

    pub fn set_has_written(&self, agent: AgentId) -> Result<()> {
        self.run("UPDATE agents SET made_up = 2 WHERE id = ? AND made_up", [agent.0]).map(drop)
    }

    /// Adds the name to `project`, or brings it back to the one that it has.
    pub fn enrol(&self, name: &AgentName, project: RoomId, now: Timestamp) -> Result<Agent> {
        let id = self.first(
            "INSERT INTO agents (name, project_room, project, plain, registered_at, collected_at)
             VALUES (?1, ?2, (SELECT name FROM rooms WHERE id = ?2), ?4, ?3, ?3)
             ON CONFLICT (name) DO UPDATE SET retired_at = NULL RETURNING id",
            (name.key(), project.0, micros(now), name.plain()),
            |row| row.get(),
        )?;
        self.names_changed()?;
        self.agent(AgentId(id.unwrap_or_default()))
    }

    /// Takes the name out of use and out of its rooms.
    pub fn retire(&self, agent: AgentId, now: Timestamp) -> Result<()> {
        self.run(
            "UPDATE agents SET retired_at = ?, made_up = 0 WHERE id = ?",
            (micros(now), agent.0),
        )?;
        self.names_changed()?;
        self.run("DELETE FROM members WHERE agent = ?", [agent.0]).map(drop)
    }

    pub fn set_collected(&self, agent: AgentId, now: Timestamp) -> Result<()> {
        self.run("UPDATE agents SET collected_at = ? WHERE id = ?", (micros(now), agent.0))
            .map(drop)
    }

    pub fn set_backlog_told(&self, agent: AgentId, posts: usize) -> Result<()> {
        self.run("UPDATE agents SET backlog_told = ? WHERE id = ?", (posts as i64, agent.0))
            .map(drop)
    }

    pub fn set_deaf(&self, agent: AgentId, since: Option<Timestamp>) -> Result<()> {
        let sql = "UPDATE agents SET deaf_since = ?1 WHERE id = ?2 AND (deaf_since IS NULL) != (?1 IS NULL)";
        self.run(sql, (since.map(micros), agent.0)).map(drop)
    }

    pub fn set_hold(&self, agent: AgentId, hold: Hold) -> Result<()> {
        self.run(
            "UPDATE agents SET hold_since = ?, hold_until = ?, hold_count = ? WHERE id = ?",
            (micros(hold.since), hold.until.map(micros), hold.count, agent.0),
        )
        .map(drop)
    }

    /// Ends any hold and gives the agent a whole budget.
    pub fn lift_hold(&self, agent: AgentId) -> Result<()> {
        self.run(
            "UPDATE agents SET hold_since = NULL, hold_until = NULL, hold_count = NULL,
                lifted_wake = (SELECT coalesce(max(id), 0) FROM wakes) WHERE id = ?",
            [agent.0],
        )
        .map(drop)
    }
}
