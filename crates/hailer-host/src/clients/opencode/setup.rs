//! Installs the plugin, the MCP server and `/rearm-watch`, and checks them for `doctor`.
//! The shared service of version 2 can be reached without them.

use std::path::Path;

use super::service::Service;
use super::{Fork, folder, mcp};
use crate::setup::mcp::{REARM_WATCH, WATCHDOG};
use crate::setup::owned::plan_file;
use crate::setup::script::Script;
use crate::setup::{Diagnosis, Level, Plan, Problem, Request, SetupError, Variables};

const PLUGIN: Script = Script { kind: "plugin", source: include_str!("plugin.js") };
const PLUGIN_FILE: &str = "plugins/hailer.js";

pub fn plan<F: Fork>(request: &Request) -> Result<Plan, SetupError> {
    let ((folder, root), mut plan) = (request.folder(&format!(".{}", F::CLIENT)), Plan::default());
    PLUGIN.plan(root, &folder.join(PLUGIN_FILE), request, &mut plan)?;
    if !request.remove && !plan.changes.is_empty() {
        let service = if F::HAS_VERSION_2 {
            ", and its service with `opencode service restart`,"
        } else {
            ""
        };
        plan.notes
            .push(format!("Restart {}{service} to load the plugin.", F::CLIENT.profile().title));
    }
    for (name, text) in [("rearm-watch", REARM_WATCH), ("watchdog", WATCHDOG)] {
        plan_file(
            &format!("/{name}"),
            root,
            &folder.join(format!("commands/{name}.md")),
            text,
            request,
            &mut plan,
        )?;
    }
    mcp::plan(request, &mut plan)?;
    Ok(plan)
}

pub fn check<F: Fork>(config_dir: &Path, project: Option<&Path>) -> Vec<Diagnosis> {
    let (client, title) = (F::CLIENT, F::CLIENT.profile().title);
    let is_on = |ending| Variables::own().is_on(&folder::variable_of(client, ending));
    let project = project
        .filter(|_| !["DISABLE_PROJECT_CONFIG", "CONFIG_PROJECT_DISABLE"].into_iter().any(is_on));
    let own =
        project.map(|it| (mcp::project_folder(client, it), "hailer setup --project")).into_iter();
    let mut findings: Vec<Diagnosis> = own
        .chain([(config_dir.to_owned(), "hailer setup")])
        .filter_map(|(folder, set_up)| PLUGIN.check(title, &folder.join(PLUGIN_FILE), set_up))
        .collect();
    if findings.is_empty() {
        let what = format!("{title} has no plugin of hailer's");
        let finding = match F::HAS_VERSION_2 {
            true => Diagnosis::warn(
                what + ", so only version 2's shared service can be reached",
                "for version 1 or --standalone, run `hailer setup`",
            ),
            false => Diagnosis::fault(what, "run `hailer setup`"),
        };
        findings.push(finding.meaning(Problem::NoPlugin));
    } else {
        if findings.iter().all(|finding| finding.level != Level::Ok) {
            findings = findings.into_iter().map(|it| it.meaning(Problem::NoPlugin)).collect();
        }
        findings.extend(mcp::check(client, config_dir, project));
    }
    findings.extend(F::HAS_VERSION_2.then(check_service).flatten());
    findings
}

fn check_service() -> Option<Diagnosis> {
    match Service::find().and_then(|service| service.check().map(|()| service.pid)) {
        Ok(pid) => Some(Diagnosis::ok(format!("OpenCode's service answers, as pid {pid}"))),
        Err(why) if why.code == hailer_core::ErrorCode::ServerDown => None,
        Err(why) => Some(Diagnosis::fault(why.message, "run `opencode service restart`")),
    }
}
