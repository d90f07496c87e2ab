//! Sessions that a client keeps by itself, with no terminal.

use std::path::{Path, PathBuf};

use hailer_core::Refusal;
use hailer_core::agent::session::Session;
use hailer_core::worker::launch::Flags;

use super::{Environment, Sought, launcher};
use crate::home::Home;
use crate::os::process::Process;

pub trait Background: Sync {
    /// The option that starts one.
    fn option(&self) -> &'static str;
    /// Runs a command line that has that option, and returns the job's id.
    fn start(&self, words: &[String], cwd: &Path, env: &Environment) -> Result<String, Refusal>;
    fn job(&self, session: &Session) -> Option<BackgroundJob>;
    /// Returns once the `worker` has left, if one is given.
    fn stop(&self, id: &str, env: &Environment, worker: Option<&Process>) -> Result<(), Refusal>;
    /// True if this process runs inside a job.
    fn is_own(&self) -> bool;
    fn has_failed(&self, sought: &Sought, id: &str) -> bool;
    /// What a job that has no session yet says of itself.
    fn describe(&self, sought: &Sought, id: &str) -> Option<String>;
    fn attach_command(&self, id: &str) -> String;
    fn list_hint(&self) -> &'static str;
}

/// The job of a background session, running or stopped.
pub struct BackgroundJob {
    pub kind: &'static dyn Background,
    pub id: String,
    pub flags: Flags,
    pub cwd: PathBuf,
    /// What its next session gets.
    pub env: Environment,
    pub worker: Option<Process>,
}

impl BackgroundJob {
    /// Its record says what will be run, so it counts only in a folder that a hook has vouched for.
    pub fn of(home: &Home, session: &Session) -> Option<Self> {
        let kind = launcher(session.key.client).background();
        kind.filter(|_| home.vouches_for(&session.client_dir))?.job(session)
    }

    /// Stops it if it runs.
    pub fn end(&self) -> Result<(), Refusal> {
        self.worker.iter().try_for_each(|worker| self.kind.stop(&self.id, &self.env, Some(worker)))
    }
}
