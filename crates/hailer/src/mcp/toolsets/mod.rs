//! The toolsets that `--tools` picks from. Each is a module with a `TOOLSET`.

mod agents;
mod chat;
mod human;
mod phone;
mod runs;
mod team_chat;
mod watch;
mod watchdog;

use hailer_core::refusal;
use hailer_core::text::{list, quoted};
use hailer_ops::Result;

use super::tool::{Tool, Toolset};

const TOOLSETS: &[&Toolset] = &[
    &chat::TOOLSET,
    &team_chat::TOOLSET,
    &runs::TOOLSET,
    &agents::TOOLSET,
    &watch::TOOLSET,
    &human::TOOLSET,
    &phone::TOOLSET,
    &watchdog::TOOLSET,
];

pub const DEFAULT: &str = "default";
const ALL: &str = "all";

/// What `--tools` takes.
pub fn choices() -> Vec<&'static str> {
    TOOLSETS.iter().map(|toolset| toolset.name).chain([ALL]).collect()
}

/// The tools of the toolsets with those names.
pub fn pick(names: &[String]) -> Result<Vec<&'static Tool>> {
    let names: Vec<_> = names.iter().map(|name| name.trim()).collect();
    if let Some(name) = names.iter().find(|name| !choices().contains(name)) {
        let refusal = refusal!(UnknownToolset, "no toolset is named {}", quoted(name));
        return Err(refusal.suggest(
            name,
            choices(),
            &format!("--tools takes: {}", list(choices())),
        ));
    }
    let picked = TOOLSETS.iter().filter(|set| names.contains(&set.name) || names.contains(&ALL));
    Ok(picked.flat_map(|toolset| toolset.tools).collect())
}
