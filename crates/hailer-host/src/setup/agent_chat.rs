//! Moving in from agent-chat: answering to its name, and taking the place of its hooks.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use serde::Serialize;
use serde_json::{Value, json};

use super::json::JsonFile;
use super::{Plan, Request, SetupError, hooks};

pub const NAME: &str = "agent-chat";

/// Turns that tool's hooks into ours where they stand, if the user has agreed; if not, notes them in the plan.
pub fn adopt_hooks(
    file: &mut JsonFile,
    request: &Request,
    plan: &mut Plan,
) -> Result<(), SetupError> {
    let event_of = |command: &str| match shlex::split(command)?.as_slice() {
        [program, hook, event] if hook == "hook" && Path::new(program).ends_with(NAME) => {
            Some(event.clone())
        }
        _ => None,
    };
    for pointer in hooks::commands(file) {
        let Some(event) = file.get(&pointer).and_then(Value::as_str).and_then(event_of) else {
            continue;
        };
        if request.replace_agent_chat {
            file.set(&pointer, &json!(hooks::command(request, &event)?))?;
        } else if !std::mem::replace(&mut plan.has_agent_chat, true) {
            plan.notes.push(format!(
                "{} has hooks of {NAME} too. To replace them: hailer setup --replace-agent-chat",
                request.show(file.path())
            ));
        }
    }
    Ok(())
}

/// A link by that tool's name, to make or to remove.
#[derive(Debug, Serialize)]
pub struct Alias {
    pub path: PathBuf,
    /// Where the program that had the name is kept meanwhile.
    pub earlier: Option<PathBuf>,
    /// `None` if the link is to go.
    #[serde(skip)]
    program: Option<PathBuf>,
}

impl Alias {
    /// `found` is what the name runs now. `None` if all is as it should be.
    pub fn plan(program: &Path, found: Option<PathBuf>, remove: bool) -> Option<Self> {
        let path = found.unwrap_or_else(|| program.with_file_name(NAME));
        let is_ours = path.is_symlink() && path.canonicalize().ok() == program.canonicalize().ok();
        let aside = path.with_file_name(format!("{NAME}.before-hailer"));
        let in_use = if remove { &aside } else { &path }.symlink_metadata().is_ok();
        let program = (!remove).then(|| program.to_owned());
        (is_ours == remove).then(|| Self { path, earlier: in_use.then_some(aside), program })
    }

    pub fn apply(&self) -> Result<(), SetupError> {
        let done = match (&self.program, &self.earlier) {
            (Some(program), Some(aside)) => {
                fs::rename(&self.path, aside).and_then(|()| symlink(program, &self.path))
            }
            (Some(program), None) => symlink(program, &self.path),
            (None, Some(aside)) => fs::rename(aside, &self.path),
            (None, None) => fs::remove_file(&self.path),
        };
        done.map_err(SetupError::io("link", &self.path))
    }
}
