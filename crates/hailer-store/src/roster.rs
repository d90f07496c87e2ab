//! Rosters: who owes which room their attention.

use hailer_core::Timestamp;
use hailer_core::team::roster::Post;

use crate::column::{Columns, micros};
use crate::{AgentId, Result, Room, RoomId, Tx, rooms};

const COLUMNS: &str =
    "required_at, released_at, heartbeat_at, started, lost_at, told_at, notice, human_told";

fn read(row: &mut Columns) -> rusqlite::Result<Post> {
    Ok(Post {
        required_at: row.time()?,
        released_at: row.maybe_time()?,
        heartbeat_at: row.maybe_time()?,
        started: row.get()?,
        lost_at: row.maybe_time()?,
        told: row.maybe_time()?.zip(row.get::<Option<i64>>()?),
        human_told: row.get()?,
    })
}

impl Tx<'_> {
    /// The room's roster by name, released agents included.
    pub fn roster(&self, room: RoomId) -> Result<Vec<(AgentId, Post)>> {
        let sql = format!(
            "SELECT agent, {COLUMNS} FROM roster JOIN agents ON id = agent WHERE room = ? ORDER BY name"
        );
        self.all(&sql, [room.0], |row| Ok((AgentId(row.get()?), read(row)?)))
    }

    /// The rosters that the agent is on and has not been released from.
    pub fn duties(&self, agent: AgentId) -> Result<Vec<(Room, Post)>> {
        let sql = format!(
            "SELECT id, name, {COLUMNS} FROM roster CROSS JOIN rooms ON id = room
             WHERE agent = ? AND released_at IS NULL ORDER BY name"
        );
        self.all(&sql, [agent.0], |row| Ok((rooms::read(row)?, read(row)?)))
    }

    /// The rooms that have anyone unreleased on their roster.
    pub fn rostered_rooms(&self) -> Result<Vec<Room>> {
        let sql = "SELECT id, name FROM rooms WHERE id IN (SELECT room FROM roster WHERE released_at IS NULL) ORDER BY name";
        self.all(sql, [], rooms::read)
    }

    pub fn put_post(&self, agent: AgentId, room: RoomId, post: &Post) -> Result<()> {
        self.run(
            &format!(
                "REPLACE INTO roster (agent, room, {COLUMNS}) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"
            ),
            (
                agent.0,
                room.0,
                micros(post.required_at),
                post.released_at.map(micros),
                post.heartbeat_at.map(micros),
                post.started,
                post.lost_at.map(micros),
                post.told.map(|(at, _)| micros(at)),
                post.told.map(|(_, notice)| notice),
                post.human_told,
            ),
        )
        .map(drop)
    }

    /// Only a wait that is blocked on the room calls this.
    pub fn beat(&self, agent: AgentId, room: RoomId, now: Timestamp) -> Result<()> {
        let sql = "UPDATE roster SET heartbeat_at = ? WHERE agent = ? AND room = ?";
        self.run(sql, (micros(now), agent.0, room.0)).map(drop)
    }
}
