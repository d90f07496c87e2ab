//! Reads what a tool call is about to do, from the names that any client gives to a tool's arguments.

use std::path::Path;

use hailer_core::Client;
use hailer_core::checkout::{ToolUse, patched_files};
use serde::Deserialize;

use super::hook_format::Lossy;

#[derive(Default, Deserialize)]
#[serde(default)]
struct Input {
    tool_name: String,
    tool_use_id: Option<String>,
    tool_input: Arguments,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Arguments {
    command: Option<Lossy>,
    #[serde(alias = "dir_path", alias = "directory")]
    workdir: Option<String>,
    #[serde(alias = "file_path", alias = "filePath", alias = "notebook_path")]
    path: Option<String>,
    #[serde(alias = "patchText", alias = "input")]
    patch: Option<Lossy>,
}

/// A call of any other tool, or one that cannot be read, changes nothing.
pub fn parse(client: Client, cwd: &Path, bytes: &[u8]) -> ToolUse {
    let Input { tool_name, tool_use_id, tool_input } =
        serde_json::from_slice(bytes).unwrap_or_default();
    let tools = &client.profile().tools;
    let is_among = |names: &str| names.split(' ').any(|name| name == tool_name);
    let text = tool_input.patch.or(tool_input.command).map(|it| it.0).unwrap_or_default();
    let mut call = ToolUse {
        id: tool_use_id,
        folder: cwd.join(tool_input.workdir.unwrap_or_default()),
        ..ToolUse::default()
    };
    if is_among(tools.edit) {
        call.files =
            tool_input.path.map(Into::into).into_iter().chain(patched_files(&text)).collect();
    } else if is_among(tools.shell) {
        if text.trim_start().starts_with("apply_patch") {
            call.files = patched_files(&text).collect();
        }
        call.command = text;
    }
    call
}
