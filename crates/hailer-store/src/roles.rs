//! What agents are for, and which of them are standby teammates.

use hailer_core::agent::role::{Label, Profile};
use hailer_core::text::list;
use hailer_core::{Client, Timestamp};

use crate::column::{Columns, micros};
use crate::{AgentId, Result, RoomId, Tx};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Role {
    pub agent: AgentId,
    pub profile: Profile,
    /// Present if a teammate's process holds the name, or did last.
    pub standby: Option<Standby>,
    /// The seq of the last message for which it was picked.
    pub picked: i64,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Standby {
    /// Tells its process from a later holder of the name.
    pub holder: String,
    /// Absent if it runs a command.
    pub client: Option<Client>,
    pub max_runs: u32,
    pub beat_at: Timestamp,
    /// Its tombstone.
    pub left_at: Option<Timestamp>,
}

const SELECT: &str = "SELECT agent, (SELECT name FROM rooms WHERE id = room), role, capabilities,
    holder, client, max_runs, beat_at, left_at, picked FROM roles";

fn read(row: &mut Columns) -> rusqlite::Result<Role> {
    Ok(Role {
        agent: AgentId(row.get()?),
        profile: Profile {
            team: row.maybe_word()?,
            role: row.maybe_word()?,
            capabilities: row.words()?,
        },
        standby: match (
            row.get()?,
            row.maybe_word()?,
            row.get()?,
            row.maybe_time()?,
            row.maybe_time()?,
        ) {
            (Some(holder), client, Some(max_runs), Some(beat_at), left_at) => {
                Some(Standby { holder, client, max_runs, beat_at, left_at })
            }
            _ => None,
        },
        picked: row.get()?,
    })
}

impl Tx<'_> {
    pub fn role(&self, agent: AgentId) -> Result<Option<Role>> {
        self.first(&format!("{SELECT} WHERE agent = ?"), [agent.0], read)
    }

    /// Every role, or those of one team's teammates.
    pub fn roles(&self, team: Option<RoomId>) -> Result<Vec<Role>> {
        match team {
            Some(team) => self.all(&format!("{SELECT} WHERE room = ?"), [team.0], read),
            None => self.all(SELECT, [], read),
        }
    }

    pub fn is_teammate(&self, agent: AgentId) -> Result<bool> {
        Ok(self.role(agent)?.is_some_and(|role| role.standby.is_some()))
    }

    pub fn put_role(&self, role: &Role) -> Result<()> {
        let (profile, standby) = (&role.profile, role.standby.as_ref());
        self.run(
            "REPLACE INTO roles VALUES (?, (SELECT id FROM rooms WHERE name = ?), ?, ?, ?, ?, ?, ?, ?, ?)",
            (
                role.agent.0,
                profile.team.as_ref().map(|team| team.as_str()),
                profile.role.as_ref().map(Label::as_str),
                list(&profile.capabilities).replace(',', ""),
                standby.map(|it| &it.holder),
                standby.and_then(|it| it.client).map(Client::as_str),
                standby.map(|it| it.max_runs),
                standby.map(|it| micros(it.beat_at)),
                standby.and_then(|it| it.left_at).map(micros),
                role.picked,
            ),
        )
        .map(drop)
    }

    pub fn set_picked(&self, agent: AgentId, seq: i64) -> Result<()> {
        self.run("UPDATE roles SET picked = ? WHERE agent = ?", (seq, agent.0)).map(drop)
    }

    pub fn remove_role(&self, agent: AgentId) -> Result<()> {
        self.run("DELETE FROM roles WHERE agent = ?", [agent.0]).map(drop)
    }

    /// How much directed mail waits for the agent, and how many tasks and runs it has in hand.
    pub fn load(&self, agent: AgentId) -> Result<usize> {
        self.count(
            "SELECT (SELECT count(*) FROM receipts WHERE agent = ?1 AND delivered_at IS NULL AND withdrawn_at IS NULL
                AND deadline IS NOT NULL AND (SELECT kind FROM messages WHERE seq = message) != 'notice')
             + max((SELECT count(*) FROM runs WHERE agent = ?1 AND ended_at IS NULL),
                (SELECT count(*) FROM tasks JOIN receipts USING (agent, message) WHERE agent = ?1 AND delivered_at IS NOT NULL))",
            [agent.0],
        )
    }
}
