//! Doctor's look at Codex's settings: will our hooks run, and can a sandboxed command send?

use std::path::Path;

use hailer_core::text::list;

use super::config::{ConfigFile, GRANTS};
use super::{APPROVE, EVENTS, project_folder, trust};
use crate::setup::hooks::{self, Installed};
use crate::setup::json::JsonFile;
use crate::setup::{Diagnosis, Level, Problem, SetupError};

const SET_UP: &str = "run `hailer setup-codex`";

pub fn check(config_dir: &Path, project: Option<&Path>) -> Vec<Diagnosis> {
    check_hooks(config_dir, project)
        .unwrap_or_else(|error| vec![Diagnosis::from(&error).meaning(Problem::NoHooks)])
}

fn check_hooks(config_dir: &Path, project: Option<&Path>) -> Result<Vec<Diagnosis>, SetupError> {
    let config = ConfigFile::read(config_dir)?;
    let server = super::mcp::check(&config, project);
    let project = project.map(project_folder).filter(|folder| folder != config_dir);
    let mut files = Vec::new();
    for folder in [config_dir].into_iter().chain(project.as_deref()) {
        let file = JsonFile::read(&folder.join("hooks.json"))?;
        hooks::check_shape(&file, EVENTS)?;
        let ours = hooks::find(&file, None);
        files.extend((!ours.is_empty()).then_some((file, ours)));
    }
    if files.is_empty() {
        return Ok(vec![
            Diagnosis::fault("Codex has none of hailer's hooks", SET_UP).meaning(Problem::NoHooks),
        ]);
    }

    let mut findings: Vec<_> =
        files.iter().flat_map(|(file, ours)| of_file(&config, file, ours)).collect();
    let is_set = |event: &str| files.iter().flat_map(|it| &it.1).any(|hook| hook.event == event);
    let absent: Vec<_> = EVENTS.iter().filter(|event| !is_set(event)).collect();
    if !absent.is_empty() {
        let problem = Problem::NoHookAt(absent.iter().map(|event| event.to_string()).collect());
        let what = format!("Codex has no hook for {}", list(absent));
        findings.push(Diagnosis::fault(what, SET_UP).meaning(problem));
    }
    let names = list(files.iter().map(|(file, _)| file.path().display()));
    if files.len() > 1 {
        let fix = "run `hailer setup --project --remove` in that project";
        findings.push(Diagnosis::warn(format!("hooks are set twice, in {names}"), fix));
    }
    findings.extend(hooks::check_guard(
        crate::clients::codex::CLIENT,
        files.iter().flat_map(|it| &it.1),
    ));
    findings.extend(obstacles(&config).into_iter().chain(server));
    if findings.iter().all(|finding| finding.level != Level::Fault) {
        findings.insert(0, Diagnosis::ok(format!("Codex's hooks are in {names}, and trusted")));
    }
    Ok(findings)
}

fn of_file(config: &ConfigFile, file: &JsonFile, ours: &[Installed]) -> Vec<Diagnosis> {
    let (name, mut findings) = (file.path().display(), Vec::new());
    let mut find = |what: &str, fix: &str, applies: &dyn Fn(&Installed) -> bool| {
        let events: Vec<_> = ours.iter().filter(|hook| applies(hook)).map(|it| &it.event).collect();
        let problem = Problem::NoHookAt(events.iter().map(|event| event.to_string()).collect());
        let which = match events.len() {
            0 => return,
            count if count == ours.len() => String::new(),
            _ => format!(" for {}", list(events)),
        };
        findings.push(
            Diagnosis::fault(format!("hailer's hooks{which} in {name} {what}"), fix)
                .meaning(problem),
        );
    };
    find("are not trusted, so Codex skips them", APPROVE, &|hook| {
        !trust::is_trusted(config, file, hook)
    });
    find("are switched off", "switch them on with /hooks in Codex", &|hook| {
        trust::is_switched_off(config, file, hook)
    });
    find("run a program that no longer exists", SET_UP, &|hook| {
        hook.program.is_absolute() && !hook.program.is_file()
    });
    find("lack `--client codex`", SET_UP, &|hook| hook.client.as_deref() != Some("codex"));
    find("are limited by a matcher", "move them to a group with none", &|it| it.matcher.is_some());
    findings
}

/// Settings of the user's that setup leaves alone, and that keep mail from working.
pub(super) fn obstacles(config: &ConfigFile) -> Vec<Diagnosis> {
    let (name, mut findings) = (config.path().display(), Vec::new());
    if config.get(&["features", "hooks"]).and_then(|it| it.as_bool()) == Some(false) {
        let what = format!("features.hooks is off in {name}, so no mail is delivered");
        findings.push(Diagnosis::fault(what, "delete that line").meaning(Problem::NoHooks));
    }
    if config.get(&["sandbox_mode"]).and_then(|it| it.as_str()) == Some("read-only") {
        let what =
            format!("sandbox_mode in {name} is read-only, so each `hailer send` needs approval");
        findings.push(Diagnosis::warn(what, "set it to \"workspace-write\""));
    }
    findings
}

/// Whether a command in Codex's sandbox can write to the store.
pub fn check_grant(config_dir: &Path, mail_dir: &Path) -> Option<Diagnosis> {
    let config = ConfigFile::read(config_dir).ok()?;
    let (name, mail) = (config.path().display(), mail_dir.display());
    let text = |key| config.get(&[key]).and_then(|it| it.as_str());
    if text("sandbox_mode") == Some("danger-full-access") {
        return None;
    }
    if let Some(profile) = text("default_permissions") {
        return Some(Diagnosis::warn(
            format!("{name} uses the permission profile \"{profile}\", which hailer does not edit"),
            format!("see that it lets commands write to {mail}"),
        ));
    }
    let roots = config.list(GRANTS).unwrap_or_default();
    Some(match roots.iter().any(|root| mail_dir.starts_with(root)) {
        true => Diagnosis::ok(format!("Codex's sandbox may write to {mail}")),
        false => Diagnosis::fault(
            format!("Codex's sandbox may not write to {mail}, so its agents cannot send"),
            format!("{SET_UP}, then restart Codex"),
        ),
    })
}
