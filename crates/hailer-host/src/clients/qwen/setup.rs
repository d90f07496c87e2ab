//! What `hailer setup` changes for Qwen Code, and what `doctor` looks at.

use std::path::Path;

use serde_json::Value;

use crate::setup::json::JsonFile;
use crate::setup::mcp::TOOLS;
use crate::setup::rules::{ALLOW, alias_rules, remove_items, rule, tool_rule};
use crate::setup::settings_file::SettingsFile;
use crate::setup::{CHAT_COMMANDS, Diagnosis, Plan, Request, SetupError, hooks};

const SETTINGS: SettingsFile = SettingsFile {
    client: super::CLIENT,
    in_project: ".qwen",
    events: &[
        "SessionStart",
        "UserPromptSubmit",
        "Stop",
        "StopFailure",
        "PermissionRequest",
        "Notification",
        "SessionEnd",
    ],
    hooks_off: ("/disableAllHooks", true),
};

pub fn plan(request: &Request) -> Result<Plan, SetupError> {
    SETTINGS.plan(request, &|file, has_server, _| allow(file, request, has_server))
}

fn allow(file: &mut JsonFile, request: &Request, has_server: bool) -> Result<(), SetupError> {
    let commands = CHAT_COMMANDS.iter().map(|command| rule(command));
    let tools = TOOLS.iter().filter(|_| has_server).map(|tool| tool_rule(tool));
    let mut rules: Vec<Value> = commands
        .chain(alias_rules().filter(|_| request.alias || request.remove))
        .chain(tools)
        .collect();
    if !request.remove {
        let allowed = file.array(ALLOW)?;
        rules.retain(|rule| !allowed.contains(rule));
        return rules.iter().try_for_each(|rule| file.push(ALLOW, rule));
    }
    // Without set-up's hooks, a rule that reads like ours is the user's.
    if !hooks::find(file, Some(&request.program)).is_empty() {
        remove_items(file, ALLOW, &rules, hooks::original(file.path(), request).as_ref())?;
    }
    Ok(())
}

pub fn keeps_rings_out(config_dir: &Path, project: Option<&Path>) -> bool {
    let is_closed = |project| {
        SETTINGS
            .get(config_dir, project, "/agents/crossSessionInbound")
            .is_some_and(|it| it != "accept")
    };
    is_closed(project) || is_closed(None)
}

pub fn check(config_dir: &Path, project: Option<&Path>) -> Vec<Diagnosis> {
    let mut findings = SETTINGS.check(config_dir, project);
    if keeps_rings_out(config_dir, project) {
        let what = "agents.crossSessionInbound keeps idle Qwen Code sessions from being woken";
        findings.push(Diagnosis::warn(what, "delete it from Qwen Code's settings"));
    }
    findings
}
