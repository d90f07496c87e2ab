//! Copying what can still be read from a damaged store into a new one, which then takes its place.

use std::path::{Path, PathBuf};

use rusqlite::config::DbConfig;
use rusqlite::types::Value;
use rusqlite::{Connection, ErrorCode, OpenFlags, params_from_iter};

use crate::open::beside;
use crate::references::{AGENTS, MESSAGES, ROOMS};
use crate::{Job, Options, Result, Store, Tx};

/// A whole new store under this suffix keeps everyone out until it has been moved into place.
pub(crate) const REPAIRED: &str = ".repaired";
const SIDE_FILES: [&str; 2] = ["-wal", "-shm"];

/// A damaged store, which nobody else can write while this lives.
pub struct Wreck {
    path: PathBuf,
    /// `None` if it is not even a database.
    connection: Option<Connection>,
}

fn is_damage(error: &rusqlite::Error) -> bool {
    // A table that the schema has lost is an error with no code of its own.
    matches!(
        error.sqlite_error_code(),
        None | Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase | ErrorCode::Unknown)
    )
}

impl Wreck {
    pub fn seize(path: &Path, options: Options) -> Result<Self> {
        let open = || {
            let connection = Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_WRITE)?;
            connection.busy_timeout(options.lock_wait)?;
            connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
            // This has SQLite put up with a broken schema, and with a file that was cut short.
            connection.set_db_config(DbConfig::SQLITE_DBCONFIG_WRITABLE_SCHEMA, true)?;
            connection.execute_batch("BEGIN IMMEDIATE").map(|()| connection)
        };
        // SQLite would delete the log of an empty file.
        let connection = match Store::is_absent(path) {
            true => None,
            false => match open() {
                Err(error) if is_damage(&error) => None,
                opened => Some(opened?),
            },
        };
        Ok(Self { path: path.to_owned(), connection })
    }

    pub fn files(&self) -> Vec<PathBuf> {
        let all = [""].iter().chain(&SIDE_FILES).map(|suffix| beside(&self.path, suffix));
        all.filter(|file| file.exists()).collect()
    }

    /// Builds the new store and moves it into place, once `mend` has had its say.
    pub fn replace(self, options: Options, mend: impl FnOnce(&Tx) -> Result<()>) -> Result<()> {
        let draft = beside(&self.path, ".draft");
        [""].iter().chain(&SIDE_FILES).try_for_each(|suffix| remove(&beside(&draft, suffix)))?;
        let mut store = Store::open(&draft, Options { sync: true, ..options })?;
        let tx = store.write()?;
        let sql = "SELECT t.name, coalesce((SELECT name FROM pragma_table_info(t.name) WHERE pk = 1), 'rowid')
            FROM sqlite_schema t WHERE type = 'table'";
        let tables: Vec<(String, String)> = tx.all(sql, [], |row| Ok((row.get()?, row.get()?)))?;
        if let Some(from) = &self.connection {
            tables.iter().try_for_each(|(table, key)| Copy { from, to: &tx, table, key }.all())?;
        }
        tx.clear_unreadable()?;
        tx.tie_loose_ends()?;
        mend(&tx)?;
        tx.commit()?;
        // Closing now folds the log into the one file.
        store.connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, false)?;
        store.connection.query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |_| Ok(()))?;
        drop(store);
        std::fs::rename(&draft, beside(&self.path, REPAIRED))?;
        Self::finish(&self.path).map(drop)
    }

    /// Moves a repaired store into place. False if none is waiting.
    pub fn finish(path: &Path) -> Result<bool> {
        let repaired = beside(path, REPAIRED);
        if !repaired.exists() {
            return Ok(false);
        }
        SIDE_FILES.iter().try_for_each(|suffix| remove(&beside(path, suffix)))?;
        std::fs::rename(repaired, path)?;
        std::fs::File::open(path.parent().unwrap_or(path))?.sync_all()?;
        Ok(true)
    }
}

impl Store {
    /// Writes a store whose file was deleted while it was open back to its path, and goes on with that.
    pub fn put_back(&mut self) -> Result<()> {
        let draft = beside(&self.path, ".draft");
        [""].iter().chain(&SIDE_FILES).try_for_each(|suffix| remove(&beside(&draft, suffix)))?;
        self.copy_to(&draft)?;
        std::fs::File::open(&draft)?.sync_all()?;
        std::fs::rename(&draft, beside(&self.path, REPAIRED))?;
        Wreck::finish(&self.path).map(drop)
    }
}

pub(crate) fn remove(file: &Path) -> Result<()> {
    match std::fs::remove_file(file) {
        Err(error) if error.kind() != std::io::ErrorKind::NotFound => Err(error.into()),
        _ => Ok(()),
    }
}

struct Copy<'a> {
    from: &'a Connection,
    to: &'a Tx<'a>,
    table: &'a str,
    /// The first column of the table's key.
    key: &'a str,
}

impl Copy<'_> {
    /// A table that is not whole is read from its other end too, and then between the two.
    fn all(&self) -> Result<()> {
        let key = self.key;
        let (whole, front) = self.scan(&format!("ORDER BY {key}"))?;
        if whole {
            return Ok(());
        }
        let (_, back) = self.scan(&format!("ORDER BY {key} DESC"))?;
        let (mut at, mut misses) = (front.unwrap_or(0), 0);
        // Keys count up from 1. The steps grow, so that a table with no readable end is soon given up.
        while at < back.unwrap_or(i64::from(u32::MAX)) {
            match self.scan(&format!("WHERE {key} > {at} ORDER BY {key}"))? {
                (true, _) => break,
                (_, Some(last)) if last > at => (at, misses) = (last, 0),
                _ => {
                    (at, misses) = (at.saturating_add(1 + misses / 256), misses + 1 + misses / 256)
                }
            }
        }
        Ok(())
    }

    /// Copies rows until one cannot be read. Returns whether that was all, and the last key if it is a number.
    fn scan(&self, order: &str) -> Result<(bool, Option<i64>)> {
        let Self { table, key, .. } = self;
        let mut last = None;
        let mut copy = || {
            let mut select =
                self.from.prepare(&format!("SELECT {key}, * FROM {table} NOT INDEXED {order}"))?;
            let width = select.column_count();
            let marks = vec!["?"; width - 1].join(", ");
            // A store of an earlier format has fewer columns.
            let columns = select.column_names().skip(1).collect::<Vec<_>>().join("\", \"");
            let sql = format!("REPLACE INTO {table} (\"{columns}\") VALUES ({marks})");
            let mut insert = self.to.sql.prepare_cached(&sql)?;
            let mut rows = select.query([])?;
            while let Some(row) = rows.next()? {
                let values: rusqlite::Result<Vec<Value>> =
                    (1..width).map(|at| row.get(at)).collect();
                insert.execute(params_from_iter(values?))?;
                last = row.get(0).ok();
            }
            Ok(())
        };
        let copied: rusqlite::Result<()> = copy();
        let is_garbage = |error: &rusqlite::Error| {
            let code = error.sqlite_error_code();
            matches!(code, Some(ErrorCode::ConstraintViolation | ErrorCode::TypeMismatch))
        };
        match copied {
            Err(error) if !is_damage(&error) && !is_garbage(&error) => Err(error.into()),
            copied => Ok((copied.is_ok(), last)),
        }
    }
}

impl Tx<'_> {
    /// Makes the rows that were saved agree with each other.
    fn tie_loose_ends(&self) -> Result<()> {
        for it in self.references(&ROOMS)? {
            let (table, column) = (it.table, it.column);
            let sql = format!(
                "INSERT OR IGNORE INTO rooms (id, name)
                 SELECT DISTINCT {column}, 'recovered-' || {column} FROM {table} WHERE {column} IS NOT NULL"
            );
            self.run(&sql, [])?;
        }
        // Unread mail outlives its recipient's row, under a name that `who` then shows.
        self.run(
            "INSERT OR IGNORE INTO agents (id, name, project_room, registered_at, collected_at)
             SELECT DISTINCT agent, 'recovered-' || agent, 1, 0, 0 FROM receipts WHERE delivered_at IS NULL",
            [],
        )?;
        // Rows that were made here, or come from a store of an earlier format.
        self.run("UPDATE agents SET plain = name, project = (SELECT name FROM rooms WHERE id = project_room) WHERE project IS NULL", [])?;
        for target in [AGENTS, MESSAGES] {
            for it in self.references(&target)? {
                let (table, column) = (it.table, it.column);
                let action = match it.optional {
                    true => format!("UPDATE {table} SET {column} = NULL"),
                    false => format!("DELETE FROM {table}"),
                };
                let (key, of) = (target.key, target.table);
                let sql = format!(
                    "{action} WHERE {column} IS NOT NULL AND {column} NOT IN (SELECT {key} FROM {of})"
                );
                self.run(&sql, [])?;
            }
        }
        // Lost numbers are given out again. The mail in an injection is still unread, so it is packed again.
        self.sql.execute_batch(
            "UPDATE members SET cursor = min(cursor, (SELECT coalesce(max(seq), 0) FROM messages));
             UPDATE subscriptions SET cursor = min(cursor, newest), since = min(since, newest)
                FROM (SELECT coalesce(max(seq), 0) AS newest FROM events);
             UPDATE mailings SET state = json_set(state, '$.mail', NULL)
                WHERE json_valid(state) AND state ->> '$.mail' NOT IN (SELECT seq FROM messages);
             DELETE FROM parcels",
        )?;
        // A job with nothing to do clears its own timer.
        for (job, subjects) in [
            (
                Job::Wake,
                "SELECT agent FROM receipts WHERE agent != 1 AND (delivered_at IS NULL OR followed_from NOT NULL)
                 UNION SELECT agent FROM members WHERE followed NOT NULL
                 UNION SELECT agent FROM tasks UNION SELECT agent FROM runs WHERE ended_at IS NULL",
            ),
            (Job::Pace, "SELECT watcher FROM subscriptions"),
            (Job::Climb, "SELECT DISTINCT 0 FROM pages WHERE open"),
            (Job::Watchdog, "SELECT id FROM watchdogs WHERE ended_at IS NULL"),
            (Job::Supervise, "SELECT agent FROM sessions"),
(Job::Need, "SELECT agent FROM sessions"),
            (Job::Roster, "SELECT room FROM roster"),
            (Job::Schedule, "SELECT id FROM schedules"),
        ] {
            self.run("DELETE FROM timers WHERE job = ?", [job.as_str()])?;
            self.run(
                &format!("REPLACE INTO timers SELECT ?, *, 0, 0 FROM ({subjects})"),
                [job.as_str()],
            )?;
        }
        Ok(())
    }
}
