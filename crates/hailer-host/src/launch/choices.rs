//! What a user chose inside a session, such as its mode and model, as the flags that start another like it.
//!
//! The client's own record is found through the launch spec and never through the store, which a sandboxed
//! command can write. Some choices reach that record only with the next prompt, so the screen is read too.
//! Anything can print there, so it only narrows.

use std::path::{Path, PathBuf};

use hailer_core::agent::session::ProcessId;
use hailer_core::worker::launch::Flags;
use hailer_core::{AgentName, Timestamp};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tracing::warn;

use super::{LaunchSpec, client_dir, launcher};
use crate::home::Home;
use crate::journal::{self, Since};
use crate::os::process::Process;
use crate::terminal::{Screen, seat_of};

/// What a session has left of its user's choices.
pub struct Traces<'a> {
    pub launch_spec: &'a LaunchSpec,
    pub client_dir: PathBuf,
    /// The mode that its screen showed last.
    pub shown: Option<Shown>,
    /// The flags are for a window that goes on with the conversation.
    pub resumes: bool,
}

/// A mode in the client's own words, and when it was seen on the screen.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Shown {
    pub mode: String,
    pub at: Timestamp,
    process: ProcessId,
}

impl Traces<'_> {
    /// Gives `each` the entries of a transcript that hold one of the `marks`, oldest first.
    pub(crate) fn read(&self, transcript: &Path, marks: &[&str], mut each: impl FnMut(&Value)) {
        let whole = Since { cursor: Some(0), bound_at: Timestamp::MIN };
        journal::read(transcript, whole, marks, |entry| {
            each(entry);
            Vec::new()
        });
    }

    /// False for what an earlier process wrote in a conversation that this one resumed, with flags of its own.
    pub(crate) fn is_own(&self, written_at: Option<Timestamp>) -> bool {
        self.launch_spec
            .started_at
            .zip(written_at)
            .is_some_and(|(started, written)| started <= written)
    }
}

pub(crate) fn written_at(entry: &Value) -> Option<Timestamp> {
    entry["timestamp"].as_str()?.parse().ok()
}

/// When a live process started, from the system's own notation for that.
pub(crate) fn started_at(process: &Process) -> Option<Timestamp> {
    let Ok(hundredths) = process.start.parse::<u64>() else {
        let words = process.start.split_whitespace().skip(1).collect::<Vec<_>>().join(" ");
        return Timestamp::strptime("%b %d %H:%M:%S %Y %z", format!("{words} +0000")).ok();
    };
    let (now, uptime) = (Timestamp::now(), std::fs::read_to_string("/proc/uptime").ok()?);
    let up: u64 = uptime.split(' ').next()?.replace('.', "").parse().ok()?;
    now.checked_sub(std::time::Duration::from_millis(up.checked_sub(hundredths)? * 10)).ok()
}

impl LaunchSpec {
    /// `flags`, changed as its user changed the session. It reads the client's record and screen, which takes time.
    pub fn as_left(&self, home: &Home, name: &AgentName, flags: Flags, resumes: bool) -> Flags {
        let client = self.session.client;
        let shown = self.shown_now().or_else(|| self.shown_before(home, name));
        let traces = Traces {
            launch_spec: self,
            client_dir: client_dir(client, &self.env, &self.cwd),
            shown,
            resumes,
        };
        launcher(client).as_left(flags, &traces)
    }

    /// Takes down the mode on its screen, which some shells erase when the client crashes.
    pub fn note_mode(&self, home: &Home, name: &AgentName) {
        let is_new =
            |now: &Shown| self.shown_before(home, name).is_none_or(|it| it.mode != now.mode);
        if let Some(shown) = self.shown_now().filter(is_new)
            && let Err(fault) = home.write_json(&home.launch_file(name, "mode"), &shown)
        {
            warn!(target: "launch", "{fault}");
        }
    }

    /// True if its pane shows what its client prints when a person quits it.
    pub fn shows_farewell(&self) -> bool {
        let launcher = launcher(self.session.client);
        self.screen().is_some_and(|screen| launcher.shows_farewell(&screen, &self.session.id))
    }

    fn shown_now(&self) -> Option<Shown> {
        let mode = launcher(self.session.client).shown_mode(&self.screen()?)?;
        Some(Shown { mode: mode.to_owned(), at: Timestamp::now(), process: self.process.clone() })
    }

    fn shown_before(&self, home: &Home, name: &AgentName) -> Option<Shown> {
        home.read_json::<Shown>(&home.launch_file(name, "mode"))
            .filter(|it| it.process == self.process)
    }

    /// The pane that it runs in, or ran in.
    fn screen(&self) -> Option<Screen> {
        let live = |id: &ProcessId| Process::find(id.pid).filter(|it| it.id() == *id && !it.zombie);
        let process = live(&self.process).or_else(|| live(self.shell.as_ref()?))?;
        Some(seat_of(process).ok()?.pane.view(0).ok()?.screen)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_start_is_read_in_either_notation() {
        let me = Process::find(std::process::id()).unwrap();
        assert!(started_at(&me).unwrap() <= Timestamp::now());
        let by_ps = Process { start: "Tue Dec  1 09:05:07 2026".into(), ..me };
        assert_eq!(started_at(&by_ps).unwrap().to_string(), "2026-12-01T09:05:07Z");
    }
}
