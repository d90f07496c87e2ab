//! The record that Claude Code keeps of each live session, in `sessions/<pid>.json`.

use crate::os::survey;
use std::collections::HashMap;
use std::path::{Path, PathBuf};

use hailer_core::Timestamp;
use hailer_core::agent::session::Session;
use hailer_core::agent::status::{Source, State, Status};
use hailer_core::text::excerpt;
use serde::Deserialize;

use crate::adapter::Report;
use crate::os::process::Process;

#[derive(Debug, Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Record {
    pid: u32,
    proc_start: String,
    pub session_id: String,
    #[serde(default)]
    pub cwd: PathBuf,
    pub messaging_socket_path: Option<PathBuf>,
    kind: Option<String>,
    entrypoint: Option<String>,
    job_id: Option<String>,
    status: Option<String>,
    waiting_for: Option<String>,
    status_updated_at: Option<i64>,
    /// Only a typed prompt moves this.
    prompted_at: Option<i64>,
}

impl Record {
    /// A crash leaves the file behind, so its pid and start time must match a live process.
    fn proven(path: &Path) -> Option<(Self, Process)> {
        let read = || serde_json::from_slice::<Self>(&std::fs::read(path).ok()?).ok();
        // The client rewrites the file in place, so it may be caught empty.
        let record = read().or_else(|| {
            path.exists().then(|| std::thread::sleep(std::time::Duration::from_millis(2)))?;
            read()
        })?;
        let process = Process::find(record.pid).filter(|process| !process.zombie)?;
        record
            .proc_start
            .split_whitespace()
            .eq(process.start.split_whitespace())
            .then_some((record, process))
    }

    pub fn live(config_dir: &Path) -> impl Iterator<Item = (Self, Process)> {
        let entries =
            std::fs::read_dir(config_dir.join("sessions")).into_iter().flatten().flatten();
        let paths = entries.map(|entry| entry.path());
        paths
            .filter(|path| path.extension().is_some_and(|end| end == "json"))
            .filter_map(|path| Self::proven(&path))
    }

    /// The record of the process that holds the session now, which need not be the one that registered.
    pub fn of(session: &Session) -> Option<(Self, Process)> {
        let holds_it = |(record, _): &(Self, Process)| record.session_id == session.key.id;
        let of_pid = |pid: u32| {
            Self::proven(&session.client_dir.join(format!("sessions/{pid}.json"))).filter(holds_it)
        };
        let elsewhere = || {
            let holders =
                survey::once(&format!("sessions in {}", session.client_dir.display()), || {
                    HashMap::<_, _>::from_iter(
                        Self::live(&session.client_dir).map(|it| (it.0.session_id.clone(), it)),
                    )
                });
            holders.get(&session.key.id).cloned()
        };
        session.process.as_ref().and_then(|id| of_pid(id.pid)).or_else(elsewhere)
    }

    /// The job's id, if it is a background session.
    pub fn job(&self) -> Option<&str> {
        let id = self.job_id.as_deref().filter(|id| super::job::is_id(id));
        (self.kind.as_deref() == Some("bg")).then(|| id.unwrap_or("JOB"))
    }

    /// True for `claude -p` and the SDKs, whose kind is `interactive` too.
    pub fn is_headless(&self) -> bool {
        self.entrypoint.as_ref().is_some_and(|entrypoint| entrypoint.starts_with("sdk"))
    }

    pub fn report(&self) -> Report {
        let time = |millis: Option<i64>| Timestamp::from_millisecond(millis?).ok();
        let status =
            |state| Status::new(state, Source::SessionRecord, time(self.status_updated_at));
        let status = match self.status.as_deref() {
            Some("idle") => Some(status(State::Idle)),
            Some("busy") => Some(status(State::Busy)),
            // In 2.1.358 a turn is `busy` even in a tool call. This is a session at its prompt, where no hook runs.
            Some("shell") => Some(status(State::Idle).because(Status::BACKGROUND)),
            Some("waiting") => {
                let detail = self.waiting_for.as_deref().map(|what| excerpt(what, 80));
                Some(Status { detail, ..status(State::Waiting) })
            }
            _ => None,
        };
        Report { status, prompted_at: time(self.prompted_at) }
    }
}
