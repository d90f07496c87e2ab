//! Schedules. Each has a timer for its next run.

use hailer_core::{AgentName, Timestamp};

use crate::column::{Columns, micros};
use crate::{Result, Room, Tx, rooms};

#[derive(Debug, Clone)]
pub struct Schedule {
    /// The subject of its timer; zero until it is stored.
    pub id: i64,
    /// The id that users see, which is never reused.
    pub code: String,
    pub owner: AgentName,
    pub room: Room,
    pub to: Vec<AgentName>,
    /// Absent if it checks the room's roster.
    pub text: Option<String>,
    /// Absent if it runs once.
    pub cron: Option<String>,
    /// Absent if it runs after a wait, whatever the clocks say.
    pub zone: Option<String>,
    /// Absent once it has finished.
    pub next_at: Option<Timestamp>,
    pub last_at: Option<Timestamp>,
    pub runs: u32,
}

pub(crate) const SELECT: &str =
    "SELECT s.id, code, owner, r.id, r.name, recipients, text, cron, zone, next_at, last_at, runs
    FROM schedules s JOIN rooms r ON r.id = s.room";

pub(crate) fn read(row: &mut Columns) -> rusqlite::Result<Schedule> {
    Ok(Schedule {
        id: row.get()?,
        code: row.get()?,
        owner: row.name()?,
        room: rooms::read(row)?,
        to: row.names()?,
        text: row.get()?,
        cron: row.get()?,
        zone: Some(row.get::<String>()?).filter(|zone| !zone.is_empty()),
        next_at: row.maybe_time()?,
        last_at: row.maybe_time()?,
        runs: row.get()?,
    })
}

impl Tx<'_> {
    pub fn schedules(&self) -> Result<Vec<Schedule>> {
        self.readable(&format!("{SELECT} ORDER BY s.id"), [], read)
    }

    pub fn schedule(&self, id: i64) -> Result<Option<Schedule>> {
        self.first(&format!("{SELECT} WHERE s.id = ?"), [id], read)
    }

    /// Adds or replaces it, and returns its id.
    pub fn put_schedule(&self, schedule: &Schedule) -> Result<i64> {
        let to: Vec<&str> = schedule.to.iter().map(AgentName::key).collect();
        self.run(
            "REPLACE INTO schedules VALUES (nullif(?, 0), ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            (
                schedule.id,
                &schedule.code,
                schedule.owner.key(),
                schedule.room.id.0,
                to.join(" "),
                &schedule.text,
                &schedule.cron,
                schedule.zone.as_deref().unwrap_or_default(),
                schedule.next_at.map(micros),
                schedule.last_at.map(micros),
                schedule.runs,
            ),
        )?;
        Ok(self.sql.last_insert_rowid())
    }

    pub fn remove_schedule(&self, id: i64) -> Result<()> {
        self.run("DELETE FROM schedules WHERE id = ?", [id]).map(drop)
    }
}
