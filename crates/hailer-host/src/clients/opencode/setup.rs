//! Installs the plugin, the MCP server and `/rearm-watch`, and checks them for `doctor`.
//! The shared service of version 2 can be reached without them.

use std::path::Path;

use rustix::fs::{Access, access};

use super::service::Service;
use crate::setup::mcp::{REARM_WATCH, WATCHDOG};
use crate::setup::owned::{MARK, OwnedFile};
use crate::setup::{
    Diagnosis, Level, Plan, Problem, Request, Scope, SetupError, Variables, path_text, read_text,
};

const PLUGIN: &str = include_str!("plugin.js");
const USER_FILE: &str = "plugins/hailer.js";
pub const PROJECT_FILE: &str = ".opencode/plugins/hailer.js";
/// Begins the line that holds the hook's command, as a JSON list.
const HOOK_LINE: &str = "const HOOK = ";

fn text(command: &[impl serde::Serialize]) -> String {
    let hook = format!("{HOOK_LINE}{};", serde_json::json!(command));
    let lines = PLUGIN.lines().map(|line| if line.starts_with(HOOK_LINE) { &hook } else { line });
    lines.flat_map(|line| [line, "\n"]).collect()
}

fn command(text: &str) -> Option<Vec<String>> {
    let list = text.lines().find_map(|line| line.strip_prefix(HOOK_LINE))?;
    serde_json::from_str(list.strip_suffix(';')?).ok()
}

pub fn plan(request: &Request) -> Result<Plan, SetupError> {
    let mut command =
        vec![path_text(&request.program)?, "hook", "SessionStart", "--client", "opencode"];
    if let Some(home) = &request.hailer_home {
        command.extend(["--home", path_text(home)?]);
    }
    let (root, name) = match &request.scope {
        Scope::User => (&request.config_dir, USER_FILE),
        Scope::Project(folder) => (folder, PROJECT_FILE),
    };
    let earlier = read_text(&root.join(name)).ok().flatten().and_then(|text| self::command(&text));
    command.push(request.naming_option(earlier.iter().flatten().map(String::as_str)));
    let mut plan = Plan::default();
    OwnedFile { what: "the plugin", root, name, text: &text(&command) }.plan(request, &mut plan)?;
    if !request.remove && !plan.changes.is_empty() {
        plan.notes.push(
            "Restart OpenCode, and its service with `opencode service restart`, to load the plugin."
                .to_owned(),
        );
    }
    let name = &name.replace("plugins/hailer.js", "commands/rearm-watch.md");
    OwnedFile { what: "/rearm-watch", root, name, text: REARM_WATCH }.plan(request, &mut plan)?;
    let name = &name.replace("rearm-watch", "watchdog");
    OwnedFile { what: "/watchdog", root, name, text: WATCHDOG }.plan(request, &mut plan)?;
    super::mcp::plan(request, &mut plan)?;
    Ok(plan)
}

pub fn check(config_dir: &Path, project: Option<&Path>) -> Vec<Diagnosis> {
    let switches = ["OPENCODE_DISABLE_PROJECT_CONFIG", "OPENCODE_CONFIG_PROJECT_DISABLE"];
    let project = project.filter(|_| !switches.iter().any(|name| Variables::own().is_on(name)));
    let service = Service::find().and_then(|service| service.check().map(|()| service.pid));
    let files =
        project.map(|folder| (folder.join(PROJECT_FILE), "hailer setup --project")).into_iter();
    let mut findings: Vec<Diagnosis> = files
        .chain([(config_dir.join(USER_FILE), "hailer setup")])
        .filter_map(|(file, set_up)| check_plugin(&file, set_up))
        .collect();
    if findings.is_empty() {
        let what =
            "OpenCode has no plugin of hailer's, so only version 2's shared service can be reached";
        findings.push(
            Diagnosis::warn(what, "for version 1 or --standalone, run `hailer setup`")
                .meaning(Problem::NoPlugin),
        );
    } else {
        if findings.iter().all(|finding| finding.level != Level::Ok) {
            findings = findings.into_iter().map(|it| it.meaning(Problem::NoPlugin)).collect();
        }
        findings.extend(super::mcp::check(config_dir, project));
    }
    match service {
        Ok(pid) => {
            findings.push(Diagnosis::ok(format!("OpenCode's service answers, as pid {pid}")))
        }
        Err(why) if why.code == hailer_core::ErrorCode::ServerDown => {}
        Err(why) => findings.push(Diagnosis::fault(why.message, "run `opencode service restart`")),
    }
    findings
}

/// `None` if there is no such file.
fn check_plugin(file: &Path, set_up: &str) -> Option<Diagnosis> {
    let found = match read_text(file) {
        Ok(found) => found?,
        Err(error) => return Some(Diagnosis::from(&error)),
    };
    let (shown, again) = (file.display(), format!("run `{set_up}` and restart OpenCode"));
    let runs = |program: &String| access(program, Access::EXEC_OK).is_ok();
    Some(match command(&found) {
        _ if !found.contains(MARK) => Diagnosis::warn(
            format!("{shown} was not written by hailer"),
            format!("rename it, then {again}"),
        ),
        Some(command) if !command.first().is_some_and(runs) => {
            Diagnosis::fault(format!("{shown} calls a hailer that is no longer there"), again)
        }
        Some(command) if text(&command) == found => {
            Diagnosis::ok(format!("OpenCode's plugin is {shown}"))
        }
        _ => Diagnosis::warn(format!("{shown} is not this version's plugin"), again),
    })
}
