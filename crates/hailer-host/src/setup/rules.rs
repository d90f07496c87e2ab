//! The rules that allow the chat commands in advance, as Claude Code and Qwen Code write them.

use serde_json::{Value, json};

use super::json::{JsonFile, child};
use super::{CHAT_COMMANDS, SetupError, agent_chat};

pub const ALLOW: &str = "/permissions/allow";

/// A rule for `hailer COMMAND`, bare or with arguments. The space keeps `log` from matching `login`.
pub fn rule(command: &str) -> Value {
    json!(format!("Bash(hailer {command} *)"))
}

pub fn alias_rules() -> impl Iterator<Item = Value> {
    CHAT_COMMANDS.iter().map(|command| json!(format!("Bash({} {command} *)", agent_chat::NAME)))
}

pub fn tool_rule(tool: &str) -> Value {
    json!(format!("mcp__hailer__{tool}"))
}

/// Removes `ours` from an array, but for any that the user had put there before setup.
pub fn remove_items(
    file: &mut JsonFile,
    pointer: &str,
    ours: &[Value],
    original: Option<&JsonFile>,
) -> Result<bool, SetupError> {
    // What is not an array holds nothing of ours.
    let theirs = original.and_then(|original| original.array(pointer).ok()).unwrap_or_default();
    let items = file.array(pointer).unwrap_or_default();
    let added: Vec<usize> = (0..items.len())
        .filter(|&i| ours.contains(&items[i]) && !theirs.contains(&items[i]))
        .collect();
    for index in added.iter().rev() {
        file.remove(&child(pointer, index))?;
        file.prune(pointer, original)?;
    }
    Ok(!added.is_empty())
}
