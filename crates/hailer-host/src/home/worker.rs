//! How a name is run headless, and what each run leaves behind. The daemon obeys the first and signals by
//! the second, so neither is in the store.

use std::ffi::OsString;
use std::fs::File;
use std::path::{Path, PathBuf};

use hailer_core::agent::session::{ProcessId, SessionKey};
use hailer_core::worker::launch::Flags;
use hailer_core::worker::run::RunId;
use hailer_core::{AgentName, Client, Config, Refusal};
use serde::{Deserialize, Serialize};

use super::backup::Lost;
use super::{Home, fault, open_or_create};
use crate::environment::locating;
use crate::launch::{Environment, LaunchSpec};

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Worker {
    /// Whether mail starts a run while nothing holds the name. Absent if the config decides.
    pub wake: Option<bool>,
    pub means: Option<Means>,
    /// The session that the means were taken from, or none for a teammate's. They count only for that holder.
    pub session: Option<SessionKey>,
    /// The means were given to `wake`, and count whoever holds the name.
    pub chosen: bool,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Means {
    pub method: Method,
    /// Not a path, whose form in JSON must be UTF-8.
    pub folder: OsString,
    /// Empty unless the daemon may need it, as it can hold keys.
    pub env: Environment,
    pub lost: Option<Lost>,
}

impl std::fmt::Debug for Means {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{:?} in {}", self.method, self.folder().display())
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub enum Method {
    Client {
        client: Client,
        program: PathBuf,
        flags: Flags,
    },
    /// A line for `sh`.
    Command(OsString),
}

impl Means {
    pub fn folder(&self) -> &Path {
        Path::new(&self.folder)
    }

    /// True if it has more than the variables that locate files.
    pub fn has_environment(&self) -> bool {
        locating(self.env.clone()) != self.env
    }

    pub fn client(&self) -> Option<Client> {
        match self.method {
            Method::Client { client, .. } => Some(client),
            Method::Command(_) => None,
        }
    }
}

impl From<LaunchSpec> for Means {
    fn from(launch_spec: LaunchSpec) -> Self {
        let (client, env) = (launch_spec.session.client, launch_spec.environment());
        let method =
            Method::Client { client, program: launch_spec.program, flags: launch_spec.flags };
        Self { method, folder: launch_spec.cwd.into(), env, lost: None }
    }
}

impl Home {
    /// How to run the name while that session, or none, has it.
    pub fn means(&self, name: &AgentName, holder: Option<&SessionKey>) -> Option<Means> {
        let worker = self.worker(name).filter(|it| it.chosen || it.session.as_ref() == holder);
        let launched =
            || self.launch_spec(name).filter(|launch_spec| Some(&launch_spec.session) == holder);
        worker.and_then(|worker| worker.means).or_else(|| launched().map(Into::into))
    }

    /// Whether mail starts a run while nothing holds the name. The config's word does not undo a `stop`.
    pub fn wakes(&self, name: &AgentName, config: &Config) -> bool {
        self.worker(name).and_then(|worker| worker.wake).unwrap_or_else(|| {
            config.runs_wake_on_message
                && !self.launch_spec(name).is_some_and(|launch_spec| launch_spec.stopped)
        })
    }

    /// True if `hailer teammate` is what last said how to run the name.
    pub fn was_enlisted(&self, name: &AgentName) -> bool {
        self.worker(name).is_some_and(|it| it.means.is_some() && it.session.is_none() && !it.chosen)
    }

    /// Each name that has a record of how it is run.
    pub fn workers(&self) -> Vec<(AgentName, Worker)> {
        let names = self
            .notes_in("workers")
            .into_iter()
            .filter_map(|name| name.replace('+', "/").parse().ok());
        names.filter_map(|name| self.worker(&name).map(|worker| (name, worker))).collect()
    }

    pub(super) fn back_up_workers(&self, copy: &Self) -> Result<(), Refusal> {
        for (name, mut worker) in self.workers() {
            if let Some(means) = &mut worker.means {
                let line = match &means.method {
                    Method::Command(line) => line.to_string_lossy(),
                    Method::Client { .. } => "".into(),
                };
                means.lost = Lost::take(&mut means.env, &line).or(means.lost.take());
            }
            copy.set_worker(&name, &worker)?;
        }
        Ok(())
    }

    pub fn run_log(&self, run: &RunId) -> PathBuf {
        self.root.join(format!("runs/{run}.log"))
    }

    pub(crate) fn create_run_log(&self, run: &RunId) -> Result<File, Refusal> {
        let path = self.run_log(run);
        open_or_create(&path).map_err(|error| fault("write", &path, &error))
    }

    pub(crate) fn note_run_process(&self, run: &RunId, id: &ProcessId) -> Result<(), Refusal> {
        self.write_json(&self.run_log(run).with_extension("pid"), id)
    }

    pub(crate) fn run_process(&self, run: &RunId) -> Option<ProcessId> {
        self.read_json(&self.run_log(run).with_extension("pid"))
    }

    /// A file that stays does no harm: it names a process that is gone.
    pub fn forget_run_process(&self, run: &RunId) {
        std::fs::remove_file(self.run_log(run).with_extension("pid")).ok();
    }

    pub fn forget_run(&self, run: &RunId) -> Result<(), Refusal> {
        self.forget_run_process(run);
        self.remove_file(&self.run_log(run)).map(drop)
    }
}
