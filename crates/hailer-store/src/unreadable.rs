//! Rows that SQLite finds sound and hailer cannot read. A list goes on without them, and a repair clears them away.

use rusqlite::Params;

use crate::column::Columns;
use crate::{Result, StoreError, Tx, agents, rooms, schedules, sessions, subscriptions};

struct Table {
    name: &'static str,
    select: &'static str,
    /// The row's id, as `select` knows it.
    id: &'static str,
    read: fn(&mut Columns) -> rusqlite::Result<()>,
    /// Set if other rows hang on its rows, which therefore get a new name and stay. It is the name of its first.
    first_name: Option<&'static str>,
}

/// Each comes after those that its `select` joins.
const TABLES: [Table; 7] = [
    Table {
        name: "rooms",
        select: "SELECT id, name FROM rooms",
        id: "id",
        read: |row| rooms::read(row).map(drop),
        first_name: Some("general"),
    },
    Table {
        name: "agents",
        select: agents::SELECT,
        id: "a.id",
        read: |row| agents::read(row).map(drop),
        first_name: Some("human"),
    },
    Table {
        name: "sessions",
        select: sessions::SELECT,
        id: "agent",
        read: |row| sessions::read(row).map(drop),
        first_name: None,
    },
    Table {
        name: "schedules",
        select: schedules::SELECT,
        id: "s.id",
        read: |row| schedules::read(row).map(drop),
        first_name: None,
    },
    Table {
        name: "subscriptions",
        select: subscriptions::SELECT,
        id: "s.rowid",
        read: |row| subscriptions::read(row).map(drop),
        first_name: None,
    },
    Table {
        name: "watchdogs",
        select: "SELECT state FROM watchdogs",
        id: "id",
        read: |row| row.json::<hailer_core::human::watchdog::Watchdog>().map(drop),
        first_name: None,
    },
    Table {
        name: "pages",
        select: "SELECT state FROM pages",
        id: "message",
        read: |row| row.json::<hailer_core::human::escalation::Escalation>().map(drop),
        first_name: None,
    },
];

impl Tx<'_> {
    /// The rows that can be read. Only for the [`TABLES`], whose other rows get reported.
    pub(crate) fn readable<T>(
        &self,
        sql: &str,
        params: impl Params,
        read: impl Fn(&mut Columns) -> rusqlite::Result<T>,
    ) -> Result<Vec<T>> {
        Ok(self.all(sql, params, |row| Ok(read(row).ok()))?.into_iter().flatten().collect())
    }

    fn unreadable_in(&self, table: &Table) -> Result<Vec<i64>> {
        let sql = format!("{} WHERE {} = ?", table.select, table.id);
        let mut unreadable = Vec::new();
        for id in self.all(&format!("SELECT rowid FROM {}", table.name), [], |row| row.get())? {
            if self.first(&sql, [id], |row| Ok((table.read)(row).is_err()))? == Some(true) {
                unreadable.push(id);
            }
        }
        Ok(unreadable)
    }

    /// Fails if a list goes on without one of its rows.
    pub fn check_rows(&self) -> Result<()> {
        TABLES.iter().try_for_each(|table| match self.unreadable_in(table)?.first() {
            Some(&row) => Err(StoreError::Unreadable { table: table.name, row }),
            None => Ok(()),
        })
    }

    pub(crate) fn clear_unreadable(&self) -> Result<()> {
        for table @ Table { name, first_name, .. } in &TABLES {
            let change = match first_name {
                Some(first) => {
                    format!("UPDATE {name} SET name = iif(id = 1, '{first}', 'recovered-' || id)")
                }
                None => format!("DELETE FROM {name}"),
            };
            for id in self.unreadable_in(table)? {
                self.run(&format!("{change} WHERE rowid = ?"), [id])?;
            }
        }
        Ok(())
    }
}
