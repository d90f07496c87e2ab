//! A session: one conversation in a client, and what is needed to find it again.

use std::collections::BTreeMap;
use std::path::PathBuf;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::Client;

/// A session as its client knows it.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct SessionKey {
    pub client: Client,
    pub id: String,
}

impl SessionKey {
    /// `None` unless the id is plain enough to be part of a file name.
    pub fn new(client: Client, id: &str) -> Option<Self> {
        let plain = id.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte));
        (plain && (1..=128).contains(&id.len())).then(|| Self { client, id: id.to_owned() })
    }
}

/// A process. A pid alone may be reused, or mean another process in another pid namespace.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct ProcessId {
    pub pid: u32,
    /// When it started, in the system's own notation.
    pub start: String,
    /// The pid namespace that `pid` belongs to; empty where the system has none.
    pub namespace: String,
}

/// A session and its whereabouts, as seen from inside it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Session {
    #[serde(flatten)]
    pub key: SessionKey,
    /// The client's process.
    pub process: Option<ProcessId>,
    pub cwd: PathBuf,
    /// Where this client keeps its settings and records. The daemon cannot learn that from its own environment.
    pub client_dir: PathBuf,
    pub transcript: Option<PathBuf>,
    /// Where else to look for it, such as a tmux socket. A clue is never proof.
    pub clues: BTreeMap<String, String>,
}

impl Session {
    /// True if it has taken the place of the earlier one in a process that runs one at a time.
    pub fn continues(&self, earlier: &Self) -> bool {
        self.key.client.profile().one_session_per_process
            && self.process.is_some()
            && self.process == earlier.process
    }
}

/// A session that holds a name.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Binding {
    #[serde(flatten)]
    pub session: Session,
    pub bound_at: Timestamp,
    pub ended_at: Option<Timestamp>,
}

words! {
    /// Where a session stood at its latest hook.
    pub enum Phase {
        Started = "started",
        Prompted = "prompted",
        Working = "working",
        AtDialog = "dialog",
        Finished = "finished",
        Failed = "failed",
    }
}

/// What a session's hooks have left behind.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Stamp {
    pub phase: Phase,
    pub at: Timestamp,
    /// The latest prompt that was not a doorbell or other machine-made text.
    pub prompted_at: Option<Timestamp>,
    /// Whether it skips permission prompts, once a hook has said.
    pub bypasses_permissions: Option<bool>,
}

/// What a client's own record says of the turn that was handed a message.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum TurnRecord {
    /// The model took a step with the message before it.
    Stepped,
    /// The message is in the conversation, but the turn ended before a step.
    Failed(String),
    /// The conversation went on without the message.
    Dropped,
    /// Nothing is recorded yet, or the record cannot be read.
    Silent,
}
