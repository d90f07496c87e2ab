//! Putting back a store that was deleted while the daemon had it open.

use std::time::{Duration, Instant};

use hailer_host::daemon;
use hailer_host::daemon::Answer;
use hailer_host::home::Home;
use hailer_store::{AgentId, Room};
use tracing::warn;

use super::repair::{escalate_repair, lock_repair};
use super::reset_markers;
use crate::base::notice::Notice;
use crate::{Hailer, Result};

impl Hailer {
    pub fn store_is_deleted(&self) -> bool {
        self.store.is_deleted()
    }

    /// An open file outlives its name, so all of it is still there to be copied.
    pub fn put_store_back(&mut self) -> Result<()> {
        let _lock = lock_repair(&self.home, &self.config)?;
        if !self.store_is_deleted() {
            return Ok(());
        }
        let log = if self.home.store_file().exists() { "-wal" } else { "" };
        self.store.put_back()?;
        let report = format!(
            "Repaired: {}{log} was deleted. The daemon still had it open, and has put it back with all of \
             its mail. To start afresh, run `hailer daemon stop` and remove the whole of {}.",
            self.home.store_file().display(),
            self.home.root().display(),
        );
        warn!(target: "store", "{report}");
        self.write(|work| {
            let notice = work.notice(&Notice::new(&Room::general(), &report), [AgentId::HUMAN])?;
            escalate_repair(work, notice.seq)
        })?;
        self.write(|work| reset_markers(work.home, work))
    }
}

/// Gives a daemon that has the deleted store open the time to put it back.
pub(super) fn await_daemon(home: &Home, limit: Duration) {
    let is_another = || daemon::process(home).is_some_and(|it| it.pid != std::process::id());
    let (start, mut answers) = (Instant::now(), 0);
    // It looks at the store between one answer and the next.
    while !home.store_file().exists() && answers < 2 && start.elapsed() < limit && is_another() {
        answers += u8::from(daemon::ask(home) == Answer::Given);
        std::thread::sleep(Duration::from_millis(50));
    }
}
