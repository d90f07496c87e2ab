//! Plans what `hailer setup` changes for Claude Code: hooks, permissions, a sandbox grant, skills, the MCP server.

mod check;
mod mcp;
#[cfg(test)]
mod tests;

pub use check::check;
use serde_json::{Value, json};

use super::settings::{self, INBOUND, Inbound, Settings, Source};
use crate::setup::json::JsonFile;
use crate::setup::mcp::{REARM_WATCH, SKILL, TOOLS, WATCHDOG};
use crate::setup::owned::OwnedFile;
use crate::setup::rules::{ALLOW, alias_rules, remove_items, rule, tool_rule};
use crate::setup::{CHAT_COMMANDS, Plan, Request, Scope, SetupError, agent_chat, hooks, path_text};

/// The events at which Claude Code runs `hailer hook`.
pub const EVENTS: &[&str] = &[
    "SessionStart",
    "UserPromptSubmit",
    "PostToolUse",
    "PostToolUseFailure",
    "Stop",
    "StopFailure",
    "PermissionRequest",
    "SessionEnd",
];

/// Why the user may want `--accept-inbound`, which sets `crossSessionInbound`.
pub const INBOUND_EXPLANATION: &str = "A Claude Code session that bypasses permissions hears no mail while idle, \
    unless any program of yours may start a turn in it.";

const SANDBOX_WRITES: &str = "/sandbox/filesystem/allowWrite";

/// Works out the changes that `request` calls for. It writes nothing.
pub fn plan(request: &Request) -> Result<Plan, SetupError> {
    let project = match &request.scope {
        Scope::User => None,
        Scope::Project(dir) => Some(dir.as_path()),
    };
    let user_file = settings::user_file(&request.config_dir);
    let root = project.unwrap_or(&request.config_dir);
    let all = Settings::load(&request.config_dir, project, settings::managed_dir());
    let accept = request.accept_inbound && !request.remove;
    let (mut plan, mut server) = (Plan::default(), Plan::default());
    let tools = if mcp::plan(request, project, &mut server)? { TOOLS } else { &[] };

    let mut file = JsonFile::read(&project.map_or(user_file.clone(), settings::local_file))?;
    let (verb, mut parts) = match request.remove {
        true => ("remove", take_out(&mut file, request, &mut plan)?),
        false => ("set", put_in(&mut file, request, &all, tools, &mut plan)?),
    };
    if accept && project.is_none() && accept_inbound(&mut file)? {
        parts.push("crossSessionInbound");
    }
    let change = file.into_change(&format!("{verb} {}", parts.join(", ")), &request.backups());
    plan.changes.extend(change.map(|change| change.tidying_below(root)));

    if accept && project.is_some() {
        let mut file = JsonFile::read(&user_file)?;
        if accept_inbound(&mut file)? {
            plan.changes.extend(file.into_change("set crossSessionInbound", &request.backups()));
            plan.notes.push(format!(
                "crossSessionInbound goes in {} and holds for all your projects: Claude Code \
                 ignores \"accept\" in a project's settings.",
                request.show(&user_file)
            ));
        }
    }

    let name = match project {
        Some(_) => ".claude/skills/hailer/SKILL.md",
        None => "skills/hailer/SKILL.md",
    };
    OwnedFile { what: "the skill", root, name, text: SKILL }.plan(request, &mut plan)?;
    let name = match project {
        Some(_) => ".claude/commands/rearm-watch.md",
        None => "commands/rearm-watch.md",
    };
    OwnedFile { what: "/rearm-watch", root, name, text: REARM_WATCH }.plan(request, &mut plan)?;
    let name = &name.replace("rearm-watch", "watchdog");
    OwnedFile { what: "/watchdog", root, name, text: WATCHDOG }.plan(request, &mut plan)?;
    plan.changes.extend(server.changes);
    plan.notes.extend(notes(request, &all).into_iter().chain(server.notes));
    Ok(plan)
}

/// Adds our entries, and names the kinds that it had to.
fn put_in(
    file: &mut JsonFile,
    request: &Request,
    all: &Settings,
    tools: &[&str],
    plan: &mut Plan,
) -> Result<Vec<&'static str>, SetupError> {
    // Types are checked before the first edit, so that an error's line is the one on disk.
    let sandboxed = all.switched_on("/sandbox/enabled").is_some();
    let grant = json!(path_text(&request.mail_dir)?);
    let needs_grant = sandboxed && !file.array(SANDBOX_WRITES)?.contains(&grant);
    let allowed = file.array(ALLOW)?;
    let rules: Vec<Value> = CHAT_COMMANDS
        .iter()
        .filter(|command| !allowed.contains(&json!(format!("Bash(hailer {command}:*)"))))
        .map(|command| rule(command))
        .chain(alias_rules().filter(|_| request.alias))
        .chain(tools.iter().map(|tool| tool_rule(tool)))
        .filter(|rule| !allowed.contains(rule))
        .collect();

    hooks::check_shape(file, EVENTS)?;
    let before = file.get("/hooks").cloned();
    agent_chat::adopt_hooks(file, request, plan)?;
    let hooked = hooks::install(file, request, EVENTS)? || file.get("/hooks") != before.as_ref();
    rules.iter().try_for_each(|rule| file.push(ALLOW, rule))?;
    if needs_grant {
        file.push(SANDBOX_WRITES, &grant)?;
    }
    Ok(part_names([hooked, !rules.is_empty(), needs_grant]))
}

/// Removes our entries, and names the kinds that were there.
fn take_out(
    file: &mut JsonFile,
    request: &Request,
    plan: &mut Plan,
) -> Result<Vec<&'static str>, SetupError> {
    let original = hooks::original(file.path(), request);
    let original = original.as_ref();
    let rules: Vec<Value> = CHAT_COMMANDS
        .iter()
        .map(|command| rule(command))
        .chain(alias_rules())
        .chain(TOOLS.iter().map(|tool| tool_rule(tool)))
        .collect();
    // Without set-up's hooks or its whole list, a rule that reads like ours is the user's.
    let allowed = file.array(ALLOW).unwrap_or_default();
    let has_all = CHAT_COMMANDS.iter().all(|command| allowed.contains(&rule(command)));
    let was_set_up = has_all || !hooks::find(file, Some(&request.program)).is_empty();
    let rules = if was_set_up { rules } else { Vec::new() };
    let grant = [json!(request.mail_dir.to_string_lossy())];
    let restored = agent_chat::restore_hooks(file, request, plan)?;
    Ok(part_names([
        hooks::remove(file, request, original)? || restored,
        remove_items(file, ALLOW, &rules, original)?,
        remove_items(file, SANDBOX_WRITES, &grant, original)?,
    ]))
}

fn part_names(changed: [bool; 3]) -> Vec<&'static str> {
    let names = ["hooks", "permission for chat commands", "sandbox access to the mail folder"];
    names.into_iter().zip(changed).filter_map(|(name, changed)| changed.then_some(name)).collect()
}

fn accept_inbound(file: &mut JsonFile) -> Result<bool, SetupError> {
    let accept = json!("accept");
    let changed = file.get(INBOUND) != Some(&accept);
    file.set(INBOUND, &accept)?;
    Ok(changed)
}

fn notes(request: &Request, all: &Settings) -> Vec<String> {
    let mut notes = Vec::new();
    let inbound = all.inbound_layer().map(|it| (it.source, request.show(it.file.path())));
    if request.remove {
        if let Some((Source::User, file)) = inbound
            && all.inbound() == Inbound::Accept
        {
            notes.push(format!(
                "crossSessionInbound is still \"accept\" in {file}, as other tools may rely on \
                 it. Delete that line to undo it."
            ));
        }
        return notes;
    }
    if let Scope::Project(dir) = &request.scope {
        notes.push(format!(
            "The hooks name a path on this machine, so they go in {}, not in the settings that \
             your team shares. Keep that file out of git.",
            request.show(&settings::local_file(dir))
        ));
        let mut others = all.layers.iter().filter(|it| it.source != Source::Local);
        if let Some(layer) = others.find(|it| !hooks::find(&it.file, None).is_empty()) {
            let file = request.show(layer.file.path());
            notes.push(format!("{file} has hailer's hooks too; one of the two is enough."));
        }
    }
    if let Some((source, file)) = inbound
        && all.inbound() > Inbound::Accept
        && !(request.accept_inbound && source == Source::User)
    {
        notes.push(format!("crossSessionInbound in {file} keeps idle sessions from being woken."));
    }
    if let Some((key, layer)) = check::hooks_blocked(all) {
        notes.push(format!(
            "No hook runs while {key} is on in {}.",
            request.show(layer.file.path())
        ));
    }
    notes
}
