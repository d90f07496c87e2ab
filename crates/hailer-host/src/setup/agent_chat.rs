//! Moving in from agent-chat: answering to its name, and taking the place of its hooks.

use std::fs;
use std::io::ErrorKind;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use serde::Serialize;
use serde_json::{Value, json};

use super::json::JsonFile;
use super::ours::{is_hailer, plain_words};
use super::replaced::{self, Replaced};
use super::{Plan, Request, SetupError, hooks};

pub const NAME: &str = "agent-chat";

/// The event that `command` serves, if it is a hook of that tool.
fn event_of(command: &str) -> Option<String> {
    match plain_words(command)?.as_slice() {
        [program, hook, event] if hook == "hook" && Path::new(program).ends_with(NAME) => {
            Some(event.clone())
        }
        _ => None,
    }
}

/// Turns that tool's hooks into ours where they stand, if the user has agreed; if not, notes them in the plan.
pub fn adopt_hooks(
    file: &mut JsonFile,
    request: &Request,
    plan: &mut Plan,
) -> Result<(), SetupError> {
    let mut all = replaced::read(file, request);
    for (pointer, (at, group, handler)) in
        hooks::commands(file).into_iter().zip(hooks::positions(file))
    {
        if file.get(&pointer).and_then(Value::as_str).and_then(event_of).is_none() {
            continue;
        }
        if request.replace_agent_chat {
            all.extend(Replaced::at(file, &at, group, handler).filter(|it| !all.contains(it)));
            file.set(&pointer, &json!(hooks::command(request, &at)?))?;
        } else if !std::mem::replace(&mut plan.has_agent_chat, true) {
            plan.notes.push(format!(
                "{} has hooks of {NAME} too. To replace them: hailer setup --replace-agent-chat",
                request.show(file.path())
            ));
        }
    }
    plan.changes.extend(replaced::keep(file, request, &all)?);
    Ok(())
}

/// For a removal: puts back the hooks that set-up replaced, unless their program is gone. Says whether it did.
pub fn restore_hooks(
    file: &mut JsonFile,
    request: &Request,
    plan: &mut Plan,
) -> Result<bool, SetupError> {
    let mut all = replaced::read(file, request);
    let is_there = |hook: &Replaced| {
        let mut places = hooks::positions(file).into_iter();
        places.any(|(event, group, handler)| {
            Replaced::at(file, &event, group, handler).as_ref() == Some(hook)
        })
    };
    all.retain(|hook| is_installed(hook.command(), request) && !is_there(hook));
    all.iter().try_for_each(|hook| hook.put_back(file, request))?;
    if !all.is_empty() {
        plan.notes.push(format!("The hooks of {NAME} go back into {}.", request.show(file.path())));
    }
    note_lost_hooks(file, request, plan);
    plan.last.extend(replaced::keep(file, request, &[])?);
    Ok(!all.is_empty())
}

/// True if the program of that tool's hook is there, or will be once hailer gives up the name.
fn is_installed(command: &str, request: &Request) -> bool {
    let program =
        plain_words(command).and_then(|words| words.into_iter().next()).unwrap_or_default();
    let in_home = ["~/", "$HOME/", "${HOME}/"].iter().find_map(|home| program.strip_prefix(home));
    let path = match in_home {
        Some(rest) => Some(request.home.join(rest)),
        // Only the session knows where that leads.
        None if program.contains('/') && !program.starts_with('/') => return true,
        None => crate::os::program::find(&program),
    };
    path.is_some_and(|path| {
        aside(&path).exists() || (path.exists() && !is_hailer(&path, Some(&request.program)))
    })
}

/// Where the program at `path` is kept while hailer has its name.
fn aside(path: &Path) -> PathBuf {
    path.with_file_name(format!("{NAME}.before-hailer"))
}

/// Notes it if the file had that tool's hooks before set-up, and has none now.
fn note_lost_hooks(file: &JsonFile, request: &Request, plan: &mut Plan) {
    let has_theirs = |file: &JsonFile| {
        let is_theirs = |it: &String| file.get(it).and_then(Value::as_str).and_then(event_of);
        hooks::commands(file).iter().any(|pointer| is_theirs(pointer).is_some())
    };
    let is_set_up = !hooks::find(file, Some(&request.program)).is_empty();
    let had_theirs = || hooks::original(file.path(), request).is_some_and(|it| has_theirs(&it));
    if is_set_up && !has_theirs(file) && had_theirs() {
        plan.notes.push(format!(
            "{} had hooks of {NAME} before set-up. To use it again, copy them from {}",
            request.show(file.path()),
            request.show(request.backups().folder())
        ));
    }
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
        let aside = aside(&path);
        let is_current =
            path.is_symlink() && path.canonicalize().ok() == program.canonicalize().ok();
        // A link to another copy of hailer, or to one that is gone, is not worth keeping.
        let is_ours = is_current || path.read_link().is_ok_and(|it| it.ends_with("hailer"));
        let exists = |path: &Path| path.symlink_metadata().is_ok();
        let (is_due, keeps) = match remove {
            true => (is_ours, exists(&aside)),
            false => (!is_current, !is_ours && exists(&path)),
        };
        let program = (!remove).then(|| program.to_owned());
        is_due.then(|| Self { path, earlier: keeps.then_some(aside), program })
    }

    pub fn apply(&self) -> Result<(), SetupError> {
        let done = match (&self.program, &self.earlier) {
            (Some(_), Some(aside)) if aside.symlink_metadata().is_ok() => {
                return Err(SetupError::io("keep the earlier program as", aside)(
                    ErrorKind::AlreadyExists.into(),
                ));
            }
            (Some(program), Some(aside)) => {
                fs::rename(&self.path, aside).and_then(|()| symlink(program, &self.path))
            }
            (Some(program), None) if self.path.is_symlink() => {
                fs::remove_file(&self.path).and_then(|()| symlink(program, &self.path))
            }
            (Some(program), None) => symlink(program, &self.path),
            (None, Some(aside)) => fs::rename(aside, &self.path),
            (None, None) => fs::remove_file(&self.path),
        };
        done.map_err(SetupError::io("link", &self.path))
    }
}
