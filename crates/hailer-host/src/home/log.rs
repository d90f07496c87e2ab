//! The log of faults that were survived, which `doctor` reads.

use std::io::{Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use hailer_core::text::excerpt;
use hailer_core::{AgentName, Timestamp};

use super::{Home, open_or_create};

const LONGEST: u64 = 256 << 10;

impl Home {
    pub fn log_file(&self) -> PathBuf {
        self.root.join("logs/hailer.log")
    }

    /// Adds one line. If the log itself cannot be written, the line goes to stderr.
    pub fn log(&self, place: &str, what: &dyn std::fmt::Display) {
        Self::append(&self.log_file(), place, what);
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
