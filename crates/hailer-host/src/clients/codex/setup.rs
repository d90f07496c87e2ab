//! Plans what `hailer setup` changes for Codex: hooks, a sandbox grant, skills, the MCP server, and on request the title.

mod check;
mod config;
mod mcp;
#[cfg(test)]
mod tests;
mod trust;

use std::path::{Path, PathBuf};

pub use check::{check, check_grant};
use config::{ConfigFile, GRANTS, TITLE};

use crate::setup::json::JsonFile;
use crate::setup::mcp::SKILL;
use crate::setup::mcp::{REARM_WATCH, WATCHDOG};
use crate::setup::owned::OwnedFile;
use crate::setup::{Plan, Request, Scope, SetupError, agent_chat, hooks, path_text};

/// The events at which Codex runs `hailer hook`.
pub const EVENTS: &[&str] = &[
    "SessionStart",
    "UserPromptSubmit",
    "PostToolUse",
    "PermissionRequest",
    "Stop",
    "Interrupt",
    "SessionEnd",
];

const TITLE_ID: &str = "thread-id";
const TITLE_ITEMS: &[&str] = &["activity", TITLE_ID, "run-state"];
const APPROVE: &str = "start codex and trust them when it asks, or type /hooks there";

fn project_folder(project: &Path) -> PathBuf {
    project.join(".codex")
}

/// Works out the changes that `request` calls for. It writes nothing, and trusts nothing for the user.
pub fn plan(request: &Request) -> Result<Plan, SetupError> {
    let (root, folder, skill) = match &request.scope {
        Scope::User => (&request.config_dir, request.config_dir.clone(), "skills/hailer/SKILL.md"),
        Scope::Project(dir) => (dir, project_folder(dir), ".codex/skills/hailer/SKILL.md"),
    };
    let (mut before, mut plan) = (JsonFile::read(&folder.join("hooks.json"))?, Plan::default());
    if request.remove {
        agent_chat::restore_hooks(&mut before, request, &mut plan)?;
    } else {
        agent_chat::adopt_hooks(&mut before, request, &mut plan)?;
    }
    let mut config = ConfigFile::read(&request.config_dir)?;
    let (mut file, mut parts) = (before.clone(), Vec::new());
    if request.remove {
        hooks::remove(&mut file, request, hooks::original(before.path(), request).as_ref())?;
        // Other projects may rely on the user's config.
        if request.scope == Scope::User {
            parts = take_out(&mut config, request);
        }
    } else {
        hooks::install(&mut file, request, EVENTS)?;
        parts = put_in(&mut config, request)?;
    }
    if trust::follow_moves(&mut config, &before, &file, &request.program) {
        parts.push("the trust of hailer's hooks (yours keep theirs)");
    }

    plan.notes.extend(notes(request, &file, &config));
    let (verb, backups) = (if request.remove { "remove" } else { "set" }, request.backups());
    let hooked = file.into_change(&format!("{verb} hooks"), &backups);
    plan.changes.extend(hooked.map(|change| change.tidying_below(root)));
    if request.scope != Scope::User {
        let mut own = ConfigFile::read(&folder)?;
        mcp::edit(&mut own, request, &mut plan)?;
        let change = own.into_change(&format!("{verb} the MCP server"), &backups);
        plan.changes.extend(change.map(|change| change.tidying_below(root)));
    } else if mcp::edit(&mut config, request, &mut plan)? {
        parts.push("the MCP server");
    }
    plan.changes.extend(config.into_change(&format!("{verb} {}", parts.join(", ")), &backups));
    OwnedFile { what: "the skill", root, name: skill, text: SKILL }.plan(request, &mut plan)?;
    let name = &skill.replace("hailer", "rearm-watch");
    OwnedFile { what: "$rearm-watch", root, name, text: REARM_WATCH }.plan(request, &mut plan)?;
    let name = &name.replace("rearm-watch", "watchdog");
    OwnedFile { what: "$watchdog", root, name, text: WATCHDOG }.plan(request, &mut plan)?;
    Ok(plan)
}

fn part_names(changed: [bool; 2]) -> Vec<&'static str> {
    let names = ["sandbox access to the mail folder", "the thread id in the terminal title"];
    names.into_iter().zip(changed).filter_map(|(name, changed)| changed.then_some(name)).collect()
}

fn put_in(config: &mut ConfigFile, request: &Request) -> Result<Vec<&'static str>, SetupError> {
    let granted = config.add(GRANTS, &[path_text(&request.mail_dir)?])?;
    let items = if config.list(TITLE).is_some() { &[TITLE_ID] } else { TITLE_ITEMS };
    Ok(part_names([granted, config.add(TITLE, items)?]))
}

fn take_out(config: &mut ConfigFile, request: &Request) -> Vec<&'static str> {
    let grant = request.mail_dir.to_string_lossy();
    let ungranted = config.withdraw(GRANTS, &[&grant], &request.backups());
    // A title that is not just as setup left it is the user's own.
    let title = config.list(TITLE).unwrap_or_default();
    let earlier = config.without(TITLE, TITLE_ID, &request.backups()).and_then(|it| it.list(TITLE));
    let ours: &[&str] = match earlier {
        None if title == TITLE_ITEMS => TITLE_ITEMS,
        Some(earlier) if title.split_last().is_some_and(|(_, rest)| rest == earlier) => &[TITLE_ID],
        _ => &[],
    };
    part_names([ungranted, config.withdraw(TITLE, ours, &request.backups())])
}

fn notes(request: &Request, file: &JsonFile, config: &ConfigFile) -> Vec<String> {
    let mut notes = Vec::new();
    let (hooks, user) = (request.show(file.path()), request.show(config.path()));
    match (&request.scope, request.remove) {
        (Scope::User, _) => {}
        (Scope::Project(_), true) => notes.push(format!(
            "Any sandbox grant stays in {user}, for other projects; `hailer setup --remove` takes it out."
        )),
        (Scope::Project(_), false) => notes.push(format!(
            "{hooks} names a path on this machine, so keep it out of git. The sandbox grant is in {user}."
        )),
    }
    if request.remove {
        return notes;
    }
    let ours = hooks::find(file, Some(&request.program));
    if ours.iter().any(|hook| !trust::is_trusted(config, file, hook)) {
        notes.push(format!(
            "You must still approve hailer's hooks: {APPROVE}. Until then Codex gets no mail."
        ));
    }
    notes.extend(check::obstacles(config).into_iter().map(|it| format!("Note: {}.", it.what)));
    notes
}
