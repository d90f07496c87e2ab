//! The log of faults that were survived, which `doctor` reads.

use std::collections::BTreeMap;
use std::io::{Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use hailer_core::text::excerpt;
use hailer_core::{AgentName, Timestamp};

use super::{Home, open_or_create};

const LONGEST: u64 = 256 << 10;
/// A process logs the same line no more often than this.
const REPEAT_AFTER: Duration = Duration::from_secs(600);

fn is_repeat(line: String) -> bool {
    static LOGGED: Mutex<BTreeMap<String, Instant>> = Mutex::new(BTreeMap::new());
    let mut logged = LOGGED.lock().unwrap_or_else(PoisonError::into_inner);
    logged.retain(|_, at| at.elapsed() < REPEAT_AFTER);
    let known = logged.len();
    logged.entry(line).or_insert_with(Instant::now);
    logged.len() == known
}

impl Home {
    pub fn log_file(&self) -> PathBuf {
        self.root.join("logs/hailer.log")
    }

    /// Adds one line, unless this process has just done so. If the log itself cannot be written, the line goes to stderr.
    pub fn log(&self, place: &str, what: &dyn std::fmt::Display) {
        if !is_repeat(format!("{} {place} {what}", self.root.display())) {
            Self::append(&self.log_file(), place, what);
        }
    }

    pub fn respawn_log_file(&self) -> PathBuf {
        self.root.join("logs/respawn.log")
    }

    /// Adds one line to the log of spawns, respawns and stops.
    pub fn log_respawn(&self, name: &AgentName, what: &dyn std::fmt::Display) {
        Self::append(&self.respawn_log_file(), name.as_str(), what);
    }

    fn append(path: &Path, place: &str, what: &dyn std::fmt::Display) {
        let line =
            format!("{:.0} {place}: {}\n", Timestamp::now(), excerpt(&what.to_string(), 600));
        let written = open_or_create(path).and_then(|mut file| {
            rustix::fs::fcntl_setfl(&file, rustix::fs::OFlags::APPEND)?;
            file.write_all(line.as_bytes())?;
            if file.seek(SeekFrom::End(0))? > LONGEST {
                std::fs::rename(path, path.with_extension("log.1"))?;
            }
            Ok(())
        });
        if written.is_err() {
            std::io::stderr().write_all(line.as_bytes()).ok();
        }
    }

    /// The lines logged after `since`, oldest first.
    pub fn logged_since(&self, since: Timestamp) -> Vec<String> {
        let text = std::fs::read(self.log_file()).unwrap_or_default();
        let time = |line: &str| line.split(' ').next()?.parse::<Timestamp>().ok();
        let text = String::from_utf8_lossy(&text);
        text.lines().filter(|line| time(line) > Some(since)).map(str::to_owned).collect()
    }
}
