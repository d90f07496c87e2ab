//! Where Claude Code keeps its files, as seen in 2.1.358.

use std::path::{Path, PathBuf};

use crate::setup::Variables;
use crate::setup::json::JsonFile;

const MOVED: &str = "CLAUDE_CONFIG_DIR";

fn usual(variables: &Variables) -> PathBuf {
    variables.home().join(".claude")
}

/// The `env` of its settings may move the folder once more. Hooks are then read from the new one alone.
fn moved_by_settings(folder: &Path, variables: &Variables) -> Option<PathBuf> {
    let file = JsonFile::read(&settings_file(folder, variables)).ok()?;
    let moved = file.get(&format!("/env/{MOVED}"))?.as_str().filter(|it| !it.is_empty())?;
    variables.resolve(moved)
}

pub fn find(variables: &Variables) -> PathBuf {
    let first = variables.path(MOVED).unwrap_or_else(|| usual(variables));
    moved_by_settings(&first, variables).unwrap_or(first)
}

pub fn settings_file(folder: &Path, variables: &Variables) -> PathBuf {
    let is_cowork = variables.is_on("CLAUDE_CODE_USE_COWORK_PLUGINS");
    folder.join(if is_cowork { "cowork_settings.json" } else { "settings.json" })
}

/// The file with its MCP servers. It lies beside `~/.claude`, but inside a folder that the variable names.
/// Settings do not move it, as it is read before them.
pub fn state_file(folder: &Path, variables: &Variables) -> PathBuf {
    let name = match variables.get("CLAUDE_CODE_CUSTOM_OAUTH_URL") {
        Some(_) => ".claude-custom-oauth.json",
        None => ".claude.json",
    };
    let usual = usual(variables);
    // Inside a session, the variable may have come from the settings.
    let is_from_settings = |chosen: &PathBuf| {
        !chosen.join(name).exists() && moved_by_settings(&usual, variables).as_ref() == Some(chosen)
    };
    let chosen = variables.path(MOVED).filter(|chosen| !is_from_settings(chosen));
    let (first, is_beside) = match chosen {
        _ if find(variables) != folder => (folder.to_owned(), folder.ends_with(".claude")),
        Some(chosen) => (chosen, false),
        None => (usual, true),
    };
    match first.join(".config.json") {
        // Its earliest versions kept this one, and it still wins.
        earliest if earliest.exists() => earliest,
        _ if is_beside => first.with_file_name(name),
        _ => first.join(name),
    }
}
