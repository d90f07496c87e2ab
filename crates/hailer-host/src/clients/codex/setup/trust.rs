//! Codex's record of the hooks that the user has approved. It goes by each hook's position in its file.

use std::path::Path;

use serde_json::json;
use sha2::{Digest, Sha256};
use toml_edit::Item;

use super::config::ConfigFile;
use crate::setup::hooks::{self, Installed};
use crate::setup::json::JsonFile;

const STATE: [&str; 2] = ["hooks", "state"];

/// An event, a group's position in it, and a hook's position in that group.
type Position = (String, usize, usize);

fn snake_case(event: &str) -> String {
    let part = |(at, letter): (usize, char)| {
        let gap = (at > 0 && letter.is_ascii_uppercase()).then_some('_');
        gap.into_iter().chain([letter.to_ascii_lowercase()])
    };
    event.char_indices().flat_map(part).collect()
}

/// The keys of a position: by the file's path as given, and with the links in its folder resolved.
fn keys(file: &Path, (event, group, handler): &Position) -> [String; 2] {
    let resolved = || Some(file.parent()?.canonicalize().ok()?.join(file.file_name()?));
    [file.to_owned(), resolved().unwrap_or_else(|| file.to_owned())]
        .map(|path| format!("{}:{}:{group}:{handler}", path.display(), snake_case(event)))
}

fn position(hook: &Installed) -> Position {
    (hook.event.clone(), hook.group, hook.handler)
}

fn state<'a>(config: &'a ConfigFile, file: &JsonFile, hook: &Installed) -> Option<&'a Item> {
    keys(file.path(), &position(hook)).iter().find_map(|key| config.get(&STATE)?.get(key))
}

pub fn is_switched_off(config: &ConfigFile, file: &JsonFile, hook: &Installed) -> bool {
    state(config, file, hook).and_then(|state| state.get("enabled")?.as_bool()) == Some(false)
}

/// Whether the user approved the hook as it is now. For one with options that setup never writes,
/// the hash is not known here, so any approval counts.
pub fn is_trusted(config: &ConfigFile, file: &JsonFile, hook: &Installed) -> bool {
    let approved = state(config, file, hook).and_then(|state| state.get("trusted_hash")?.as_str());
    approved.is_some_and(|approved| hash(file, hook).is_none_or(|hash| hash == approved))
}

fn hash(file: &JsonFile, hook: &Installed) -> Option<String> {
    let group = file.get(&hook.group_pointer())?.as_object()?;
    let matcher = group.get("matcher");
    if group.len() != 1 + usize::from(matcher.is_some()) {
        return None;
    }
    let entry = group.get("hooks")?.get(hook.handler)?.as_object().filter(|it| it.len() == 3)?;
    let (command, timeout) = (entry.get("command")?, entry.get("timeout")?);
    let entry = json!({"async": false, "command": command, "timeout": timeout, "type": "command"});
    let mut whole = json!({"event_name": snake_case(&hook.event), "hooks": [entry]});
    if let Some(matcher) = matcher {
        whole["matcher"] = matcher.clone();
    }
    let text = whole.to_string();
    let digest: String = hailer_core::text::hex(&Sha256::digest(text));
    Some(format!("sha256:{digest}"))
}

/// The positions of our hooks, and of all others, each in the file's order.
fn positions(file: &JsonFile, program: &Path) -> (Vec<Position>, Vec<Position>) {
    let ours: Vec<Position> = hooks::find(file, Some(program)).iter().map(position).collect();
    hooks::positions(file).into_iter().partition(|position| ours.contains(position))
}

/// Taking a hook out moves those behind it. Their approvals move with them, and those of the hooks
/// that are gone are dropped. Says whether that changed anything.
pub fn follow_moves(
    config: &mut ConfigFile,
    before: &JsonFile,
    after: &JsonFile,
    program: &Path,
) -> bool {
    let ((were_ours, old), (ours, new)) = (positions(before, program), positions(after, program));
    let Some(state) = config.table_mut(&STATE) else {
        return false;
    };
    let keys = |position| keys(before.path(), position);
    let mut changed = false;
    for key in were_ours.iter().filter(|position| !ours.contains(position)).flat_map(keys) {
        changed |= state.remove(&key).is_some();
    }
    // Hooks only move forward, so each place has been vacated by the time that it is filled.
    for (from, to) in old.iter().zip(&new).filter(|(from, to)| from != to) {
        for (from, to) in keys(from).iter().zip(keys(to)) {
            if let Some(approval) = state.remove(from) {
                state.insert(&to, approval);
                changed = true;
            }
        }
    }
    if changed {
        config.prune(&STATE, None);
    }
    changed
}
