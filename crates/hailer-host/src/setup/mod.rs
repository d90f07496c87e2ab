//! What setting up any client involves: a request, a plan of file changes, and doctor's findings.
//!
//! A client's own folder turns a [`Request`] into a [`Plan`]. Only [`Plan::apply`] writes.

pub mod agent_chat;
mod backup;
mod contested;
mod disk;
mod error;
pub mod hooks;
pub mod json;
pub mod mcp;
mod ours;
pub mod owned;
mod plan;
mod replaced;
pub mod rules;
pub mod script;
pub mod service;
pub mod settings_file;
mod variables;

use std::path::{Path, PathBuf};

pub use backup::Backups;
pub use contested::Contested;
pub use disk::read_text;
pub use error::SetupError;
use hailer_core::Client;
pub use plan::{Change, Plan};
use serde::Serialize;
pub use variables::Variables;

use crate::adapter::Adapter;

/// The commands that an agent may run without asking. None of them types, spawns or runs anything.
pub const CHAT_COMMANDS: &[&str] = &[
    "register",
    "rename",
    "unregister",
    "send",
    "read",
    "rooms",
    "join",
    "leave",
    "peek",
    "log",
    "who",
    "status",
    "whereami",
    "search",
    "show",
    "withdraw",
    "ping",
    "wait",
    "ask",
    "ack",
    "done",
    "tasks",
    "roster",
    "members",
    "rearm",
    "alert",
    "presence",
    "watchdog list",
    "watchdog report",
    "subscribe",
    "subscriptions",
    "unsubscribe",
    "coordinator",
    "events",
    "watch",
];

/// The byte order mark, with which some editors begin a file.
pub(crate) const BOM: &str = "\u{feff}";

/// The option by which a start hook names a session that was given no name.
pub const AUTO_REGISTER: &str = "--auto-register";
/// Stands in its place, so that a later `setup` keeps the choice.
pub const NO_AUTO_REGISTER: &str = "--no-auto-register";

/// Whose settings are changed.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Scope {
    User,
    /// The project whose top folder this is.
    Project(PathBuf),
}

/// What the user asked of `hailer setup`, for one client.
#[derive(Debug, Clone)]
pub struct Request {
    pub client: Client,
    /// The user's home folder.
    pub home: PathBuf,
    /// The client's folder, such as `~/.claude`.
    pub config_dir: PathBuf,
    pub scope: Scope,
    /// The absolute path of hailer.
    pub program: PathBuf,
    /// Set when `HAILER_HOME` is in use, as hooks may not inherit it.
    pub hailer_home: Option<PathBuf>,
    /// The one folder that a sandbox may be granted.
    pub mail_dir: PathBuf,
    pub remove: bool,
    /// The user agreed that sessions take inbox messages without a dialog.
    pub accept_inbound: bool,
    /// The user agreed to turn on a client's experimental features, where waking it takes those.
    pub experimental: bool,
    /// Whether each new session gets a name. With none, that stays as it is, and is on at first.
    pub auto_register: Option<bool>,
    /// Allow the chat commands under the name `agent-chat` too.
    pub alias: bool,
    /// The user agreed that the hooks of agent-chat go.
    pub replace_agent_chat: bool,
}

impl Request {
    /// The last word of the start hook's command, given the words that it has now.
    pub(crate) fn naming_option<'a>(
        &self,
        mut earlier: impl Iterator<Item = &'a str>,
    ) -> &'static str {
        let is_on =
            self.auto_register.unwrap_or_else(|| !earlier.any(|word| word == NO_AUTO_REGISTER));
        if is_on { AUTO_REGISTER } else { NO_AUTO_REGISTER }
    }

    /// The folder that is set up, and one above it that stays. A project's is called `in_project`.
    pub(crate) fn folder(&self, in_project: &str) -> (PathBuf, &Path) {
        match &self.scope {
            Scope::User => (self.config_dir.clone(), &self.config_dir),
            Scope::Project(project) => (project.join(in_project), project),
        }
    }

    /// A path as a person would write it, with `~` for their home.
    pub fn show(&self, path: &Path) -> String {
        match path.strip_prefix(&self.home) {
            Ok(rest) => format!("~/{}", rest.display()),
            Err(_) => path.display().to_string(),
        }
    }

    /// Backups stay out of projects, where a copy of private settings could get committed.
    pub fn backups(&self) -> Backups {
        Backups::new(self.config_dir.join("hailer-backups"))
    }
}

/// A path as a client's settings hold it: absolute, since sessions run anywhere, and as text.
pub fn path_text(path: &Path) -> Result<&str, SetupError> {
    path.to_str()
        .filter(|_| path.is_absolute())
        .ok_or_else(|| SetupError::UnusablePath { path: path.to_owned() })
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    Ok,
    Warn,
    Fault,
}

/// What a finding means for a session, where hailer acts on that.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Problem {
    /// None of hailer's hooks would run.
    NoHooks,
    /// No hook of hailer's would run at these events.
    NoHookAt(Vec<String>),
    /// The plugin is missing, out of date or cannot call hailer.
    NoPlugin,
}

/// One line of `hailer doctor`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Diagnosis {
    pub level: Level,
    pub what: String,
    pub fix: Option<String>,
    #[serde(skip)]
    pub problem: Option<Problem>,
}

impl Diagnosis {
    pub fn ok(what: impl Into<String>) -> Self {
        Self { level: Level::Ok, what: what.into(), fix: None, problem: None }
    }

    pub fn warn(what: impl Into<String>, fix: impl Into<String>) -> Self {
        Self { level: Level::Warn, fix: Some(fix.into()), ..Self::ok(what) }
    }

    pub fn fault(what: impl Into<String>, fix: impl Into<String>) -> Self {
        Self { level: Level::Fault, ..Self::warn(what, fix) }
    }

    #[must_use]
    pub fn meaning(self, problem: Problem) -> Self {
        Self { problem: Some(problem), ..self }
    }

    /// True if it keeps hailer from being called at this event.
    pub fn stops_hook(&self, event: &str) -> bool {
        match &self.problem {
            Some(Problem::NoHooks) => true,
            Some(Problem::NoHookAt(events)) => events.iter().any(|it| it == event),
            Some(Problem::NoPlugin) | None => false,
        }
    }
}

/// Why a session that is started in `folder` would never get its name, or its mail.
pub fn what_stops_start(
    adapter: &dyn Adapter,
    config_dir: &Path,
    folder: &Path,
) -> Option<Diagnosis> {
    let within = |project: PathBuf| {
        let mut findings = adapter.check_setup(config_dir, Some(&project)).into_iter();
        findings.find(|it| it.stops_hook("SessionStart") || it.problem == Some(Problem::NoPlugin))
    };
    let fault = within(crate::project::checkout(folder))?;
    // In a linked worktree, a client may go by the main checkout's set-up.
    let has_copies = adapter
        .files_for_worktree()
        .iter()
        .all(|it| crate::project::checkout(folder).join(it).exists());
    let is_shared = has_copies && within(crate::project::root(folder)).is_none();
    (!is_shared).then_some(fault)
}

impl From<&SetupError> for Diagnosis {
    fn from(error: &SetupError) -> Self {
        Self::fault(error.to_string(), error.hint())
    }
}
