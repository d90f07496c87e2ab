//! Watchdogs. The command of a check is not here: the daemon runs nothing that the store names.

use hailer_core::Timestamp;
use hailer_core::human::watchdog::{Condition, Watchdog};
use serde_json::json;

use crate::column::{Columns, micros};
use crate::{Result, Tx};

fn read(row: &mut Columns) -> rusqlite::Result<Watchdog> {
    let mut it: Watchdog = row.json()?;
    row.tx.show_all(&mut it.owner);
    if let Condition::Agent { name } = &mut it.condition {
        row.tx.show_all([name]);
    }
    Ok(it)
}

impl Tx<'_> {
    pub fn watchdog(&self, id: i64) -> Result<Option<Watchdog>> {
        self.first("SELECT state FROM watchdogs WHERE id = ?", [id], read)
    }

    /// Armed and ended, oldest first.
    pub fn watchdogs(&self) -> Result<Vec<(i64, Watchdog)>> {
        self.readable("SELECT id, state FROM watchdogs ORDER BY id", [], |row| {
            Ok((row.get()?, read(row)?))
        })
    }

    /// With no `id` it is a new one. Returns its id. Its paths must be UTF-8.
    pub fn put_watchdog(&self, id: Option<i64>, watchdog: &Watchdog) -> Result<i64> {
        let values = (id, watchdog.ended_at.map(micros), json!(watchdog).to_string());
        self.run("REPLACE INTO watchdogs VALUES (?, ?, ?)", values)?;
        Ok(id.unwrap_or(self.sql.last_insert_rowid()))
    }

    /// The newest stays, so that no id is used twice.
    pub fn forget_watchdogs(&self, ended_before: Timestamp) -> Result<()> {
        let sql =
            "DELETE FROM watchdogs WHERE ended_at < ? AND id < (SELECT max(id) FROM watchdogs)";
        self.run(sql, [micros(ended_before)]).map(drop)
    }
}
