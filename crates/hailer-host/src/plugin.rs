//! The plugin `hailer@hailer`, which gives Claude Code and Codex the hooks that `setup` would.

use std::path::{Path, PathBuf};

use crate::adapter::Adapter;
use crate::setup::json::JsonFile;
use crate::setup::{hooks, read_text};

/// Marks a hook as the plugin's.
pub const OPTION: &str = "--plugin";
const NAME: &str = "hailer@hailer";

/// True if a hook from `setup` runs at this event too. That one knows the user's choices, so the plugin's gives way.
pub fn gives_way(adapter: &dyn Adapter, event: &str) -> bool {
    let cwd = std::env::current_dir().unwrap_or_default();
    let project = crate::project::checkout(&cwd);
    let findings = adapter.check_setup(&adapter.own_config_dir(&cwd), Some(&project));
    !findings.iter().any(|finding| finding.stops_hook(event))
}

/// True if the user's settings in that client's folder have it turned on.
pub fn is_enabled(folder: &Path) -> bool {
    let in_json = || {
        let settings = JsonFile::read(&folder.join("settings.json")).ok()?;
        settings.get(&format!("/enabledPlugins/{NAME}"))?.as_bool()
    };
    let in_toml = || {
        let config: toml_edit::DocumentMut =
            read_text(&folder.join("config.toml")).ok()??.parse().ok()?;
        config.get("plugins")?.get(NAME)?.get("enabled")?.as_bool()
    };
    in_json().or_else(in_toml) == Some(true)
}

/// The program of each hook that `setup` has put in that client's folder.
pub fn programs_of_setup(folder: &Path) -> Vec<PathBuf> {
    let files = ["settings.json", "hooks.json"].map(|name| JsonFile::read(&folder.join(name)));
    files.iter().flatten().flat_map(|file| hooks::find(file, None)).map(|it| it.program).collect()
}
