//! The requests to start and end agents, which may cross a link.

use std::path::PathBuf;

use hailer_core::{AgentName, Client, MessageId};
use hailer_host::terminal::place::Placement;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Spawn {
    pub name: AgentName,
    /// By default the caller's own, or else `spawn.client`.
    pub client: Option<Client>,
    /// From the caller's folder, which is the default.
    pub dir: Option<PathBuf>,
    pub prompt: Option<String>,
    pub cmd: Option<String>,
    pub placement: Placement,
    pub tmux: bool,
    /// Answer the client's question whether the folder is trusted.
    pub trust: bool,
    pub model: Option<String>,
    pub worktree: bool,
    pub branch: Option<String>,
    /// The tasks that its own comes after.
    #[serde(default)]
    pub after: Vec<MessageId>,
    /// A line for `sh` that must succeed before a task of its counts as done. An empty one removes the last.
    pub check: Option<String>,
    /// The tokens past which it is not woken.
    pub budget: Option<u64>,
}

impl Spawn {
    pub fn new(name: AgentName) -> Self {
        Self {
            name,
            client: None,
            dir: None,
            prompt: None,
            cmd: None,
            placement: Placement::Window,
            tmux: false,
            trust: false,
            model: None,
            worktree: false,
            branch: None,
            after: Vec::new(),
            check: None,
            budget: None,
        }
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Respawn {
    pub name: AgentName,
    pub prompt: Option<String>,
    /// Keep its conversation.
    pub resume: bool,
    pub dry_run: bool,
    pub no_wait: bool,
    pub report_to: Option<AgentName>,
    pub force_busy: bool,
    pub ignore_cooldown: bool,
    /// Another client, which takes over.
    pub client: Option<Client>,
    /// Answer that client's question whether the folder is trusted.
    #[serde(default)]
    pub trust: bool,
}

impl Respawn {
    pub fn new(name: AgentName) -> Self {
        Self {
            name,
            prompt: None,
            resume: false,
            dry_run: false,
            no_wait: false,
            report_to: None,
            force_busy: false,
            ignore_cooldown: false,
            client: None,
            trust: false,
        }
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Stop {
    pub name: AgentName,
    /// Remove its worktree too, unless that holds work.
    pub clean: bool,
    pub force_busy: bool,
}

impl Stop {
    pub fn new(name: AgentName) -> Self {
        Self { name, clean: false, force_busy: false }
    }
}
