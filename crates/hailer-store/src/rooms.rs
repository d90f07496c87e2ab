//! Rooms and their members.

use std::path::Path;

use hailer_core::{AgentName, RoomName, Timestamp};

use crate::column::{Columns, bytes};
use crate::{Agent, AgentId, Result, Tx, agents};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct RoomId(pub i64);

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Room {
    pub id: RoomId,
    pub name: RoomName,
}

impl Room {
    pub fn general() -> Self {
        Self { id: RoomId(1), name: RoomName::general() }
    }
}

#[derive(Debug, Clone)]
pub struct RoomSummary {
    pub room: Room,
    pub members: usize,
    pub messages: usize,
    pub last_at: Option<Timestamp>,
}

pub(crate) fn read(row: &mut Columns) -> rusqlite::Result<Room> {
    Ok(Room { id: RoomId(row.get()?), name: row.word()? })
}

impl Tx<'_> {
    pub fn room_named(&self, name: &RoomName) -> Result<Option<Room>> {
        self.first("SELECT id, name FROM rooms WHERE name = ?", [name.as_str()], read)
    }

    pub fn room(&self, id: RoomId) -> Result<Room> {
        let room = self.first("SELECT id, name FROM rooms WHERE id = ?", [id.0], read)?;
        Ok(room.ok_or(rusqlite::Error::QueryReturnedNoRows)?)
    }

    /// The seq of the message that holds the room's charter.
    pub fn charter(&self, room: RoomId) -> Result<Option<i64>> {
        Ok(self
            .first("SELECT charter FROM rooms WHERE id = ?", [room.0], |row| row.get())?
            .flatten())
    }

    pub fn set_charter(&self, room: RoomId, seq: i64) -> Result<()> {
        self.run("UPDATE rooms SET charter = ? WHERE id = ?", (seq, room.0)).map(drop)
    }

    /// Everyone who has written in the room, and when they last did.
    pub fn writers(&self, room: RoomId) -> Result<Vec<(AgentName, Timestamp)>> {
        let sql = "SELECT sender, max(sent_at) FROM messages WHERE room = ? GROUP BY sender";
        self.all(sql, [room.0], |row| Ok((row.name()?, row.time()?)))
    }

    pub fn room_of_project(&self, root: &Path) -> Result<Option<Room>> {
        self.first("SELECT id, name FROM rooms WHERE project_root = ?", [bytes(root)], read)
    }

    pub fn create_room(&self, name: &RoomName, project_root: Option<&Path>) -> Result<Room> {
        let sql = "INSERT INTO rooms (name, project_root) VALUES (?, ?)";
        self.run(sql, (name.as_str(), project_root.map(bytes)))?;
        Ok(Room { id: RoomId(self.sql.last_insert_rowid()), name: name.clone() })
    }

    /// True if the room is `general`, a project's or shared, or has a member.
    pub fn is_room_taken(&self, name: &RoomName) -> Result<bool> {
        let sql = "SELECT 1 FROM rooms r WHERE name = ? AND (id = 1 OR project_root IS NOT NULL
            OR sharing IS NOT NULL OR EXISTS (SELECT 1 FROM members WHERE room = r.id))";
        Ok(self.count(sql, [name.as_str()])? > 0)
    }

    pub fn is_project(&self, name: &RoomName) -> Result<bool> {
        Ok(self.count(
            "SELECT 1 FROM rooms WHERE name = ? AND project_root IS NOT NULL",
            [name.as_str()],
        )? > 0)
    }

    pub fn set_project_root(&self, room: RoomId, root: &Path) -> Result<()> {
        self.run("UPDATE rooms SET project_root = ? WHERE id = ?", (bytes(root), room.0)).map(drop)
    }

    pub fn rooms(&self) -> Result<Vec<Room>> {
        self.all("SELECT id, name FROM rooms ORDER BY name", [], read)
    }

    pub fn room_summaries(&self) -> Result<Vec<RoomSummary>> {
        self.all(
            "SELECT id, name, (SELECT count(*) FROM members WHERE room = r.id),
                (SELECT count(*) FROM messages WHERE room = r.id),
                (SELECT sent_at FROM messages WHERE room = r.id ORDER BY seq DESC LIMIT 1)
             FROM rooms r ORDER BY name",
            [],
            |row| {
                let room = read(row)?;
                Ok(RoomSummary {
                    room,
                    members: row.count()?,
                    messages: row.count()?,
                    last_at: row.maybe_time()?,
                })
            },
        )
    }

    pub fn rooms_of(&self, agent: AgentId) -> Result<Vec<Room>> {
        let sql =
            "SELECT id, name FROM members JOIN rooms ON id = room WHERE agent = ? ORDER BY name";
        self.all(sql, [agent.0], read)
    }

    pub fn members(&self, room: RoomId) -> Result<Vec<Agent>> {
        let sql = format!(
            "{} JOIN members m ON m.agent = a.id WHERE m.room = ? ORDER BY a.plain, a.project",
            agents::SELECT
        );
        self.all(&sql, [room.0], agents::read)
    }

    /// A new member gets what is posted from now on. False if it was a member already.
    pub fn join(&self, agent: AgentId, room: RoomId) -> Result<bool> {
        let sql = "INSERT OR IGNORE INTO members (agent, room, cursor)
            VALUES (?, ?, (SELECT coalesce(max(seq), 0) FROM messages))";
        Ok(self.run(sql, (agent.0, room.0))? > 0)
    }

    /// False if it was no member.
    pub fn leave(&self, agent: AgentId, room: RoomId) -> Result<bool> {
        Ok(self.run("DELETE FROM members WHERE agent = ? AND room = ?", (agent.0, room.0))? > 0)
    }
}
