//! Opening the store, its migrations and its transactions.

use crate::names::Names;
use std::cell::{Cell, RefCell};

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use rusqlite::config::DbConfig;
use rusqlite::{Connection, ErrorCode, OptionalExtension, Params};

use crate::busy;
use crate::column::Columns;
use crate::salvage::REPAIRED;
use crate::{Result, StoreError};

/// Entry `n` takes a store from format `n` to `n + 1`.
const MIGRATIONS: &[&str] = &[
    include_str!("../migrations/001_start.sql"),
    include_str!("../migrations/002_printed_and_grants.sql"),
    include_str!("../migrations/003_names_in_projects.sql"),
    include_str!("../migrations/004_needs.sql"),
    include_str!("../migrations/005_tasks_and_tokens.sql"),
    include_str!("../migrations/006_exchanges.sql"),
];

/// With no daemon holding the store open, each command reads the whole log on opening it.
const LONGEST_LOG_ALONE: u64 = 256 << 10;
const LONGEST_LOG: u64 = 4 << 20;

#[derive(Debug, Clone, Copy)]
pub struct Options {
    /// Flush each commit to disk.
    pub sync: bool,
    pub lock_wait: Duration,
}

pub struct Store {
    pub(crate) connection: Connection,
    pub(crate) path: PathBuf,
    options: Options,
    /// The file that was opened. A repair or a restore puts another at its path.
    inode: Option<u64>,
    /// The write-ahead log that was opened with it, which holds the latest commits.
    log_inode: Option<u64>,
    names: RefCell<Names>,
    /// All reads share one transaction.
    has_view: bool,
}

/// One transaction.
pub struct Tx<'a> {
    pub(crate) sql: &'a Connection,
    /// False for a part of the store's one [view](Store::keep_view).
    is_own: bool,
    /// The connection's count of changed rows at the start, plus the timers changed since.
    pub(crate) unremarkable: Cell<u64>,
    pub(crate) names: &'a RefCell<Names>,
    /// `names` is known to hold for this transaction.
    pub(crate) has_checked_names: Cell<bool>,
    pub(crate) closed_a_task: Cell<bool>,
}

impl Store {
    /// Opens the store, creating or upgrading it if need be.
    pub fn open(path: &Path, options: Options) -> Result<Self> {
        let before = inode(path)?;
        let mut connection = Connection::open(path)?;
        let inode = before.or(inode(path)?);
        busy::wait_up_to(options.lock_wait);
        connection.busy_handler(Some(busy::pause))?;
        connection.set_prepared_statement_cache_capacity(160);
        // A checkpoint on close would flush the disk twice for each command; `trim_log` does that work.
        connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
        connection.execute_batch(if options.sync {
            "PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA wal_autocheckpoint = 0"
        } else {
            "PRAGMA synchronous = NORMAL; PRAGMA wal_autocheckpoint = 0"
        })?;
        let mut store = Self {
            connection,
            path: path.to_owned(),
            options,
            inode,
            log_inode: None,
            names: RefCell::default(),
            has_view: false,
        };
        if format(&store.connection)? < MIGRATIONS.len() {
            store.migrate()?;
        }
        store.log_inode = log_inode(path);
        Ok(store)
    }

    /// True if there is no store at the path, or only an empty file.
    pub fn is_absent(path: &Path) -> bool {
        match path.metadata() {
            Ok(file) => file.len() == 0,
            Err(error) => error.kind() == std::io::ErrorKind::NotFound,
        }
    }

    /// True if its file or its log has been deleted since it was opened.
    pub fn is_deleted(&self) -> bool {
        // SQLite deletes the log of a file that was emptied, which is damage instead.
        let lost_log = || is_lost(self.log_inode, &self.path) && !Self::is_absent(&self.path);
        inode(&self.path).is_ok_and(|now| now.is_none() || (now == self.inode && lost_log()))
    }

    fn migrate(&mut self) -> Result<()> {
        // Changing the journal mode does not call the busy handler.
        let mut tries = 0;
        while let Err(error) = self.connection.pragma_update(None, "journal_mode", "WAL") {
            if error.sqlite_error_code() != Some(ErrorCode::DatabaseBusy) || !busy::pause(tries) {
                return Err(error.into());
            }
            tries += 1;
        }
        let tx = self.write()?;
        for migration in &MIGRATIONS[format(tx.sql)?..] {
            tx.sql.execute_batch(migration)?;
        }
        tx.sql.pragma_update(None, "user_version", MIGRATIONS.len() as u32)?;
        tx.commit()
    }

    /// One consistent view. It blocks no writer.
    pub fn read(&mut self) -> Result<Tx<'_>> {
        if self.has_view && !self.connection.is_autocommit() {
            Ok(self.tx(false))
        } else {
            self.begin(false)
        }
    }

    /// Has all reads share one view, which is much quicker than one each, until [`end_view`](Self::end_view) or a write.
    /// False if they do already.
    pub fn keep_view(&mut self) -> Result<bool> {
        self.read()?.is_own = false;
        Ok(!std::mem::replace(&mut self.has_view, true))
    }

    pub fn end_view(&mut self) {
        if std::mem::take(&mut self.has_view) {
            drop(self.tx(true));
        }
    }

    /// Takes the store's one write lock. Dropping the transaction undoes it.
    pub fn write(&mut self) -> Result<Tx<'_>> {
        self.end_view();
        self.begin(true)
    }

    fn begin(&mut self, writes: bool) -> Result<Tx<'_>> {
        if inode(&self.path)?.is_some_and(|now| Some(now) != self.inode) {
            *self = Self::open(&self.path, self.options)?;
        }
        busy::wait_up_to(self.options.lock_wait);
        let begin = |sql| self.connection.prepare_cached(sql)?.execute([]);
        match writes {
            true => busy::in_turn(&self.path, || begin("BEGIN IMMEDIATE"))?,
            false => begin("BEGIN")?,
        };
        let tx = self.tx(true);
        // What is written to a file that has been set aside or deleted would be lost unseen.
        if writes && (inode(&self.path)? != self.inode || is_lost(self.log_inode, &self.path)) {
            return Err(StoreError::Moved);
        }
        // A long-lived process must notice an upgrade made behind it.
        format(tx.sql)?;
        Ok(tx)
    }

    fn tx(&self, is_own: bool) -> Tx<'_> {
        Tx {
            sql: &self.connection,
            is_own,
            unremarkable: self.connection.total_changes().into(),
            names: &self.names,
            has_checked_names: false.into(),
            closed_a_task: false.into(),
        }
    }

    pub fn set_lock_wait(&mut self, lock_wait: Duration) {
        self.options.lock_wait = lock_wait;
    }

    /// Folds the write-ahead log into the store once it is long. `held_open` says whether some other
    /// process keeps the store open, which makes a long log cheap.
    pub fn trim_log(&self, held_open: impl FnOnce() -> bool) -> Result<()> {
        let size = beside(&self.path, "-wal").metadata().map_or(0, |log| log.len());
        if size > LONGEST_LOG || (size > LONGEST_LOG_ALONE && !held_open()) {
            // If others are in the way, a later writer does it.
            busy::wait_up_to(Duration::from_millis(20));
            self.connection.query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |_| Ok(()))?;
        }
        Ok(())
    }

    /// SQLite's complaints about the file; none if it is sound.
    pub fn damage(&mut self) -> Result<Vec<String>> {
        let lines: Vec<String> =
            self.read()?.all("PRAGMA integrity_check(5)", [], |row| row.get())?;
        Ok(lines.into_iter().filter(|line| line != "ok").collect())
    }
}

/// The store's path with a suffix.
pub(crate) fn beside(path: &Path, suffix: &str) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}

fn inode(path: &Path) -> Result<Option<u64>> {
    if beside(path, REPAIRED).exists() {
        return Err(StoreError::MidRepair);
    }
    Ok(path.metadata().ok().map(|file| file.ino()))
}

fn log_inode(path: &Path) -> Option<u64> {
    beside(path, "-wal").metadata().ok().map(|file| file.ino())
}

fn is_lost(log: Option<u64>, path: &Path) -> bool {
    log.is_some() && log_inode(path) != log
}

fn format(connection: &Connection) -> Result<usize> {
    let found: u32 =
        connection.prepare_cached("PRAGMA user_version")?.query_row([], |row| row.get(0))?;
    let (found, known) = (found as usize, MIGRATIONS.len());
    if found > known { Err(StoreError::Newer { found, known }) } else { Ok(found) }
}

impl Drop for Tx<'_> {
    fn drop(&mut self) {
        if self.is_own && !self.sql.is_autocommit() {
            // SQLite has undone it already if this fails.
            self.run("ROLLBACK", []).ok();
        }
    }
}

impl Tx<'_> {
    pub fn commit(self) -> Result<()> {
        self.run("COMMIT", []).map(drop)
    }

    /// Returns how many rows changed.
    pub(crate) fn run(&self, sql: &str, params: impl Params) -> Result<usize> {
        Ok(self.sql.prepare_cached(sql)?.execute(params)?)
    }

    pub(crate) fn first<T>(
        &self,
        sql: &str,
        params: impl Params,
        read: impl FnOnce(&mut Columns) -> rusqlite::Result<T>,
    ) -> Result<Option<T>> {
        let mut statement = self.sql.prepare_cached(sql)?;
        Ok(statement.query_row(params, |row| read(&mut Columns::new(self, row))).optional()?)
    }

    pub(crate) fn all<T>(
        &self,
        sql: &str,
        params: impl Params,
        mut read: impl FnMut(&mut Columns) -> rusqlite::Result<T>,
    ) -> Result<Vec<T>> {
        let mut statement = self.sql.prepare_cached(sql)?;
        let rows = statement.query_map(params, |row| read(&mut Columns::new(self, row)))?;
        Ok(rows.collect::<rusqlite::Result<_>>()?)
    }

    pub(crate) fn count(&self, sql: &str, params: impl Params) -> Result<usize> {
        Ok(self.first(sql, params, |row| row.count())?.unwrap_or(0))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const OPTIONS: Options = Options { sync: false, lock_wait: Duration::from_secs(30) };

    #[test]
    fn processes_that_race_to_create_the_store_all_open_it() {
        let dir = tempfile::tempdir().unwrap();
        let path = dir.path().join("store.db");
        std::thread::scope(|scope| {
            for _ in 0..8 {
                scope.spawn(|| {
                    let mut store = Store::open(&path, OPTIONS).unwrap();
                    assert_eq!(store.read().unwrap().rooms().unwrap().len(), 1);
                });
            }
        });
    }

    #[test]
    fn moving_a_timer_is_no_change_worth_showing() {
        let dir = tempfile::tempdir().unwrap();
        let mut store = Store::open(&dir.path().join("store.db"), OPTIONS).unwrap();
        for name in ["one", "two"] {
            let (tx, now) = (store.write().unwrap(), hailer_core::Timestamp::UNIX_EPOCH);
            tx.hasten_timer(crate::Job::Observe, 0, now, now).unwrap();
            tx.set_timer(crate::Job::Observe, 0, Some(now), now).unwrap();
            assert!(!tx.changed_more_than_timers());
            tx.create_room(&name.parse().unwrap(), None).unwrap();
            assert!(tx.changed_more_than_timers());
            tx.commit().unwrap();
        }
    }

    #[test]
    fn an_upgrade_behind_an_open_store_is_noticed() {
        let dir = tempfile::tempdir().unwrap();
        let path = dir.path().join("store.db");
        let mut store = Store::open(&path, OPTIONS).unwrap();
        Connection::open(&path).unwrap().pragma_update(None, "user_version", 99).unwrap();
        assert!(matches!(store.write(), Err(StoreError::Newer { found: 99, .. })));
        assert!(matches!(Store::open(&path, OPTIONS), Err(StoreError::Newer { .. })));
    }
}
