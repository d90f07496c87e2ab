//! Runs with the ends of their logs.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;

use hailer_core::AgentName;
use hailer_core::worker::run::RunState;

use crate::workers::runs::{RunFilter, RunView};
use crate::{Hailer, Result};

/// How much of a log a list of runs shows.
const TAIL_BYTES: u64 = 4096;
const TAIL_LINES: usize = 10;

#[derive(Debug)]
pub struct LoggedRun {
    pub run: RunView,
    /// The last lines that it printed. Empty for one that ended well, since its answer is mail.
    pub tail: String,
}

fn tail(log: &Path) -> io::Result<String> {
    let (mut file, mut bytes) = (File::open(log)?, Vec::new());
    file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(TAIL_BYTES)))?;
    file.take(TAIL_BYTES).read_to_end(&mut bytes)?;
    let text = String::from_utf8_lossy(&bytes);
    let lines: Vec<_> = text.lines().collect();
    Ok(lines[lines.len().saturating_sub(TAIL_LINES)..].join("\n"))
}

impl Hailer {
    /// Of one agent or of all: every run that is going, and then the latest that have ended.
    pub fn logged_runs(&mut self, agent: Option<&AgentName>) -> Result<Vec<LoggedRun>> {
        let latest = RunFilter { agent: agent.cloned(), ..RunFilter::default() };
        let mut runs =
            self.runs(&RunFilter { running: true, most: usize::MAX, ..latest.clone() })?;
        let mut ended = self.runs(&RunFilter { most: latest.most + runs.len(), ..latest })?;
        ended.retain(|run| runs.iter().all(|going| going.id != run.id));
        runs.append(&mut ended);
        let logged = |run: RunView| {
            let tail = match (run.state != RunState::Done).then(|| tail(&run.log)) {
                Some(Ok(tail)) => tail,
                Some(Err(error)) if error.kind() != io::ErrorKind::NotFound => {
                    format!("The log cannot be read: {error}")
                }
                _ => String::new(),
            };
            LoggedRun { run, tail }
        };
        Ok(runs.into_iter().map(logged).collect())
    }
}
