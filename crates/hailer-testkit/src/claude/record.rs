//! Claude Code's live session record, which the real client and the stand-in both keep.

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::Run;

/// What a session's record says it is doing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    Idle,
    Busy,
    /// At a dialog.
    Waiting,
}

impl Status {
    pub(crate) fn word(self) -> &'static str {
        match self {
            Self::Idle => "idle",
            Self::Busy => "busy",
            Self::Waiting => "waiting",
        }
    }

    /// `None` while the client is starting.
    pub(crate) fn of(record: &Value) -> Option<Self> {
        [Self::Idle, Self::Busy, Self::Waiting].into_iter().find(|s| record["status"] == s.word())
    }
}

pub(crate) fn config_folder(client: &Run) -> PathBuf {
    let moved = client.env.get(OsStr::new("CLAUDE_CONFIG_DIR"));
    moved.map_or_else(|| client.ground.home().join(".claude"), Into::into)
}

pub(crate) fn path(config_folder: &Path, pid: u32) -> PathBuf {
    config_folder.join(format!("sessions/{pid}.json"))
}

pub(crate) fn read(file: &Path) -> Option<Value> {
    serde_json::from_slice(&fs::read(file).ok()?).ok()
}

/// Writes a file so that no reader sees half of it.
pub(crate) fn replace(file: &Path, content: &Value) {
    let draft = file.with_extension("draft");
    fs::write(&draft, content.to_string())
        .and_then(|()| fs::rename(draft, file))
        .expect("write JSON");
}

/// A random UUID.
pub(crate) fn new_id() -> String {
    let hex = format!("{:032x}", fastrand::u128(..));
    format!("{}-{}-4{}-8{}-{}", &hex[..8], &hex[8..12], &hex[13..16], &hex[17..20], &hex[20..])
}
