//! What hailer knows of how each name was started. It decides what is run and who may watch whom, so it
//! lives outside `mail/`: one small JSON file for each name, in one folder for each kind.

use std::path::PathBuf;
use std::time::Duration;

use hailer_core::agent::session::ProcessId;
use hailer_core::team::assignment::Assignment;
use hailer_core::worker::launch::Origin;
use hailer_core::worker::supervision::{Restarts, Supervision};
use hailer_core::{AgentName, Refusal};

use super::Home;
use super::lock::Lock;
use super::worker::Worker;
use crate::launch::{LaunchSpec, Worktree};

macro_rules! notes {
    ($($(#[$doc:meta])* $folder:literal: $type:ty => $get:ident, $set:ident, $forget:ident;)+) => {
        impl Home {$(
            $(#[$doc])*
            pub fn $get(&self, name: &AgentName) -> Option<$type> {
                self.read_json(&self.note_file($folder, name, "json"))
            }

            pub fn $set(&self, name: &AgentName, note: &$type) -> Result<(), Refusal> {
                self.write_json(&self.note_file($folder, name, "json"), note)
            }

            pub fn $forget(&self, name: &AgentName) -> Result<(), Refusal> {
                self.remove_file(&self.note_file($folder, name, "json")).map(drop)
            }
        )+}
    };
}

notes! {
    /// Its check and its budget.
    "assignments": Assignment => assignment, set_assignment, forget_assignment;
    /// Its latest client that is known to have ended while the machine went on.
    "left": ProcessId => left_by, set_left_by, forget_left_by;
    /// Who started it, if hailer was asked to.
    "origins": Origin => origin, set_origin, forget_origin;
    /// How its latest session was launched.
    "recipes": LaunchSpec => launch_spec, set_launch_spec, forget_launch_spec;
    "respawns": Restarts => restarts, set_restarts, forget_restarts;
    "supervised": Supervision => supervision, set_supervision, forget_supervision;
    /// How it is run headless.
    "workers": Worker => worker, set_worker, forget_worker;
    /// The worktree that `spawn` made for it.
    "worktrees": Worktree => worktree, set_worktree, forget_worktree;
}

impl Home {
    fn note_file(&self, folder: &str, name: &AgentName, ending: &str) -> PathBuf {
        // No name has a plus sign.
        self.root.join(folder).join(format!("{}.{ending}", name.key().replace('/', "+")))
    }

    pub(crate) fn launch_file(&self, name: &AgentName, ending: &str) -> PathBuf {
        self.note_file("launches", name, ending)
    }

    /// Where a starting client finds a prompt that is too long for its hooks.
    pub fn prompt_file(&self, name: &AgentName) -> PathBuf {
        self.launch_file(name, "prompt")
    }

    pub fn set_prompt(&self, name: &AgentName, text: &str) -> Result<(), Refusal> {
        self.write_file(&self.prompt_file(name), text.as_bytes())
    }

    pub fn forget_prompt(&self, name: &AgentName) -> Result<(), Refusal> {
        self.remove_file(&self.prompt_file(name)).map(drop)
    }

    /// The lock that spans a spawn, respawn or stop of the name.
    pub fn lock_launch(&self, name: &AgentName, wait: Duration) -> Result<Option<Lock>, Refusal> {
        Lock::take(&self.launch_file(name, "lock"), wait)
    }

    /// True during a spawn, respawn or stop of the name.
    pub fn is_being_replaced(&self, name: &AgentName) -> bool {
        let file = std::fs::File::open(self.launch_file(name, "lock"));
        file.is_ok_and(|file| match file.try_lock_shared() {
            Ok(()) => file.unlock().is_err(),
            Err(error) => matches!(error, std::fs::TryLockError::WouldBlock),
        })
    }

    /// Forgets how a name was started. Its worktree stays on record, since that holds work.
    pub fn forget_starts(&self, name: &AgentName) -> Result<(), Refusal> {
        self.forget_origin(name)?;
        self.forget_assignment(name)?;
        self.forget_left_by(name)?;
        self.forget_launch_spec(name)?;
        self.forget_worker(name)?;
        self.forget_restarts(name)?;
        self.forget_supervision(name)?;
        self.forget_prompt(name)?;
        self.remove_file(&self.launch_file(name, "mode"))?;
        crate::launch::LaunchFile::clear(self, name)
    }
}
