//! What `hailer setup` changes for Copilot CLI, and what `doctor` looks at.

use std::path::Path;

use rustix::fs::{Access, access};
use serde_json::{Map, json};

use crate::clients::hooked::extension::Extension;
use crate::setup::json::JsonFile;
use crate::setup::owned::{MARK, plan_file, plan_skill};
use crate::setup::{Diagnosis, Plan, Problem, Request, Scope, SetupError, hooks, mcp, read_text};

const TITLE: &str = super::profile::PROFILE.title;
const EXTENSION: Extension =
    Extension { file: "extension.mjs", source: include_str!("extension.mjs") };
const IN_PROJECT: &str = ".github";
const HOOKS: &str = "hooks/hailer.json";
const SERVERS: &str = "mcp-config.json";
const SETTINGS: &str = "settings.json";
const EXPERIMENTAL: &str = "/experimental";
/// In the hooks' file, this is how `--remove` knows that the setting is not the user's own.
const TURNED_ON: &str = " It has turned on `experimental`.";
const OFFER: &str = "Copilot CLI loads the extension that wakes it only with its experimental features, which also give its model more tools.";

/// Its name for each event, and hailer's.
const EVENTS: &[(&str, &str)] = &[
    ("sessionStart", "SessionStart"),
    ("userPromptSubmitted", "UserPromptSubmit"),
    ("preToolUse", "PreToolUse"),
    ("postToolUse", "PostToolUse"),
    ("postToolUseFailure", "PostToolUseFailure"),
    ("agentStop", "Stop"),
    ("notification", "Notification"),
    ("sessionEnd", "SessionEnd"),
];

pub fn plan(request: &Request) -> Result<Plan, SetupError> {
    let ((folder, root), mut plan) = (request.folder(IN_PROJECT), Plan::default());
    let earlier = read_text(&folder.join(HOOKS)).ok().flatten().unwrap_or_default();
    let turned_on = plan_experimental(request, earlier.contains(TURNED_ON), &mut plan)?;
    let mut all = Map::new();
    for (its, ours) in EVENTS {
        let mut command = hooks::command(request, ours)?;
        if *ours == "SessionStart" {
            command = format!("{command} {}", request.naming_option(earlier.split([' ', '"'])));
        }
        if *ours == super::profile::PROFILE.tools.hook {
            // If this hook fails, as it would once hailer is uninstalled, no tool runs.
            command += " || true";
        }
        all.insert(
            its.to_string(),
            json!([{ "type": "command", "bash": command, "timeoutSec": 10 }]),
        );
    }
    let note =
        format!("{MARK}, which replaces this file.{}", if turned_on { TURNED_ON } else { "" });
    let text = format!("{:#}\n", json!({ "version": 1, "description": note, "hooks": all }));
    plan_file("the hooks", root, &folder.join(HOOKS), &text, request, &mut plan)?;
    EXTENSION.plan(&folder, root, request, &mut plan)?;
    plan_skill(request, IN_PROJECT, &mut plan)?;
    if request.scope == Scope::User {
        let server = json!({ "type": "local", "tools": ["*"] });
        mcp::plan_file(root, &folder.join(SERVERS), server, request, &mut plan)?;
    } else if !request.remove {
        plan.notes.push(format!(
            "hailer's files in {} name a path on this machine. Keep them out of git.",
            request.show(&folder)
        ));
    }
    Ok(plan)
}

/// Returns whether it is setup that has turned the setting on, now or earlier.
fn plan_experimental(
    request: &Request,
    is_ours: bool,
    plan: &mut Plan,
) -> Result<bool, SetupError> {
    let mut file = JsonFile::read_commented(&request.config_dir.join(SETTINGS))?;
    let is_on = |file: &JsonFile| file.get(EXPERIMENTAL) == Some(&json!(true));
    let summary = match (is_on(&file), request.remove) {
        (false, false) if request.experimental => {
            file.set(EXPERIMENTAL, &json!(true))?;
            "turn on experimental"
        }
        (false, false) => {
            plan.experimental_offer = Some(OFFER);
            plan.notes.push(format!("{OFFER} To turn them on: hailer setup --experimental"));
            return Ok(false);
        }
        (true, true) if is_ours => {
            let (backups, path) = (request.backups(), file.path().to_owned());
            let parse = |text| {
                JsonFile::parse_as(crate::setup::json::Dialect::Commented, &path, Some(text)).ok()
            };
            let original = backups.history(&path).filter_map(parse).find(|it| !is_on(it));
            match original.as_ref().and_then(|it| it.get(EXPERIMENTAL)) {
                Some(value) => file.set(EXPERIMENTAL, value)?,
                None => {
                    file.remove(EXPERIMENTAL).and_then(|()| file.prune("", original.as_ref()))?
                }
            }
            "turn off experimental"
        }
        _ => return Ok(is_ours),
    };
    plan.changes.extend(file.into_change(summary, &request.backups()));
    Ok(true)
}

pub fn check(config_dir: &Path, project: Option<&Path>) -> Vec<Diagnosis> {
    let own = project.map(|it| (it.join(IN_PROJECT), "hailer setup --project"));
    let mut folders = own.into_iter().chain([(config_dir.to_owned(), "hailer setup")]);
    let Some((folder, set_up)) = folders.find(|(folder, _)| folder.join(HOOKS).is_file()) else {
        return vec![
            Diagnosis::fault(format!("{TITLE} has none of hailer's hooks"), "run `hailer setup`")
                .meaning(Problem::NoHooks),
        ];
    };
    let (path, again) = (folder.join(HOOKS), format!("run `{set_up}`"));
    let (file, settings) =
        (JsonFile::read(&path).ok(), JsonFile::read_commented(&config_dir.join(SETTINGS)).ok());
    let runs = |(event, _): &(&str, &str)| {
        let command =
            file.as_ref().and_then(|it| it.get(&format!("/hooks/{event}/0/bash"))?.as_str());
        command
            .and_then(|it| shlex::Shlex::new(it).next())
            .is_some_and(|it| access(it, Access::EXEC_OK).is_ok())
    };
    let is_on = |setting| settings.as_ref().is_some_and(|it| it.get(setting) == Some(&json!(true)));
    let hooks = if is_on("/disableAllHooks") {
        Diagnosis::fault(
            format!("disableAllHooks stops hailer's hooks in {TITLE}"),
            "delete it from its settings",
        )
        .meaning(Problem::NoHooks)
    } else if EVENTS.iter().all(runs) {
        Diagnosis::ok(format!("{TITLE}'s hooks are in {}", path.display()))
    } else {
        Diagnosis::fault(format!("not all the hooks in {} can run", path.display()), &again)
            .meaning(Problem::NoHooks)
    };
    let extension = match EXTENSION.check(TITLE, &folder, set_up) {
        None => Diagnosis::warn(format!("{TITLE} has no extension of hailer's"), again),
        Some(_) if !is_on(EXPERIMENTAL) => Diagnosis::warn(
            format!("{TITLE} loads no extension, so only a typed line can wake it"),
            "to turn on its experimental features, run `hailer setup --experimental`",
        ),
        Some(finding) => finding,
    };
    let server =
        (folder == config_dir).then(|| mcp::check_entry(TITLE, [folder.join(SERVERS)])).flatten();
    [hooks, extension].into_iter().chain(server).collect()
}
