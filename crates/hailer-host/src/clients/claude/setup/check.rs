//! Doctor's look at Claude Code's settings: will each of our hooks run, and only once?

use std::collections::BTreeSet;
use std::path::Path;

use rustix::fs::{Access, access};

use super::EVENTS;
use crate::clients::claude::settings::{Inbound, Layer, Settings, Source, managed_dir};
use crate::setup::hooks::{self, Installed};
use crate::setup::{Diagnosis, Level, Problem};

type Found<'a> = (&'a Layer, Installed);

/// What is wrong with the hooks of a session in `project_dir`, or else that they are in place.
pub fn check(config_dir: &Path, project_dir: Option<&Path>) -> Vec<Diagnosis> {
    let all = Settings::load(config_dir, project_dir, managed_dir());
    let mut findings: Vec<Diagnosis> = all.unreadable.iter().map(Diagnosis::from).collect();
    let mut found: Vec<Found> = Vec::new();
    for layer in &all.layers {
        findings
            .extend(hooks::check_shape(&layer.file, EVENTS).as_ref().err().map(Diagnosis::from));
        found.extend(hooks::find(&layer.file, None).into_iter().map(|hook| (layer, hook)));
    }
    // A broken file may well hold the hooks, and setup cannot help until it is mended.
    if findings.is_empty() {
        findings.extend(missing(&found));
    } else {
        let problem = without_hook(&found, |_| true);
        findings = findings.into_iter().map(|it| it.meaning(problem.clone())).collect();
    }
    findings.extend(lost_programs(&found));
    findings.extend(doubled(&found));
    findings.extend(narrowed(&found));
    if let Some((key, layer)) = hooks_blocked(&all) {
        findings.push(
            Diagnosis::fault(
                format!("{key} in {} stops hailer's hooks, so no mail is delivered", name(layer)),
                remove_key(key, layer),
            )
            .meaning(Problem::NoHooks),
        );
    }
    if findings.iter().all(|finding| finding.level != Level::Fault) {
        findings.insert(0, Diagnosis::ok(format!("Claude Code's hooks are in {}", files(&found))));
    }
    if !found.is_empty() {
        findings.extend(hooks::check_guard(
            crate::clients::claude::CLIENT,
            found.iter().map(|it| &it.1),
        ));
        findings.extend(super::mcp::check(config_dir, project_dir));
    }
    if let Some(layer) = all.inbound_layer().filter(|_| all.inbound() > Inbound::Accept) {
        findings.push(Diagnosis::warn(
            format!("crossSessionInbound in {} keeps idle sessions from being woken", name(layer)),
            remove_key("crossSessionInbound", layer),
        ));
    }
    findings
}

/// The key and the file that keep the user's hooks from running, if any do.
pub(super) fn hooks_blocked(all: &Settings) -> Option<(&'static str, &Layer)> {
    let managed_only = all.switched_on("/allowManagedHooksOnly").filter(|layer| {
        layer.source == Source::Managed && hooks::find(&layer.file, None).is_empty()
    });
    let disabled = all.switched_on("/disableAllHooks").map(|layer| ("disableAllHooks", layer));
    disabled.or(managed_only.map(|layer| ("allowManagedHooksOnly", layer)))
}

fn missing(found: &[Found]) -> Vec<Diagnosis> {
    let Some((layer, _)) = found.last() else {
        return vec![
            Diagnosis::fault("Claude Code has none of hailer's hooks", "run `hailer setup`")
                .meaning(Problem::NoHooks),
        ];
    };
    let absent = EVENTS.iter().filter(|event| found.iter().all(|(_, hook)| hook.event != **event));
    absent
        .map(|event| {
            Diagnosis::fault(format!("Claude Code has no {event} hook"), set_up_again(layer))
                .meaning(Problem::NoHookAt(vec![event.to_string()]))
        })
        .collect()
}

/// The events that have no hook which `works`.
fn without_hook(found: &[Found], works: fn(&Installed) -> bool) -> Problem {
    let has = |event: &str| found.iter().any(|(_, hook)| hook.event == event && works(hook));
    Problem::NoHookAt(EVENTS.iter().filter(|it| !has(it)).map(|it| it.to_string()).collect())
}

/// What a bare name or `~/...` stands for depends on the session's environment.
fn may_run(Installed { program, .. }: &Installed) -> bool {
    !program.is_absolute() || (program.is_file() && access(program, Access::EXEC_OK).is_ok())
}

fn lost_programs(found: &[Found]) -> Vec<Diagnosis> {
    let mut seen = BTreeSet::new();
    let mut findings = Vec::new();
    for (layer, hook) in found.iter().filter(|(_, hook)| !may_run(hook)) {
        let program = &hook.program;
        if seen.insert((layer.file.path(), program)) {
            let state = if program.exists() { "is not executable" } else { "no longer exists" };
            findings.push(
                Diagnosis::fault(
                    format!(
                        "the hooks in {} run {}, which {state}",
                        name(layer),
                        program.display()
                    ),
                    set_up_again(layer),
                )
                .meaning(without_hook(found, may_run)),
            );
        }
    }
    findings
}

fn doubled(found: &[Found]) -> Option<Diagnosis> {
    let count = |event: &str| found.iter().filter(|(_, hook)| hook.event == event).count();
    let doubles: Vec<Found> =
        found.iter().filter(|(_, it)| count(&it.event) > 1).cloned().collect();
    let (first, last) = (doubles.first()?.0, doubles.last()?.0);
    let fix = match first.source {
        _ if first.file.path() == last.file.path() => set_up_again(first),
        Source::Local => "run `hailer setup --project --remove` in that project".into(),
        Source::Managed => format!("delete hailer's hooks from {}", name(last)),
        Source::Project | Source::User => format!("delete hailer's hooks from {}", name(first)),
    };
    Some(Diagnosis::warn(format!("hooks are set twice, in {}", files(&doubles)), fix))
}

fn narrowed(found: &[Found]) -> Vec<Diagnosis> {
    let finding = |(layer, hook): &Found| {
        let (event, matcher) = (&hook.event, hook.matcher.as_ref()?);
        Some(Diagnosis::warn(
            format!("the {event} hook in {} is limited to \"{matcher}\"", name(layer)),
            "move it to a group with no matcher",
        ))
    };
    found.iter().filter_map(finding).collect()
}

fn set_up_again(layer: &Layer) -> String {
    match layer.source {
        Source::User => "run `hailer setup`".into(),
        Source::Local => "run `hailer setup --project` in that project".into(),
        Source::Project => {
            format!("delete hailer's hooks from {}, then run `hailer setup`", name(layer))
        }
        Source::Managed => format!("ask your administrator to update {}", name(layer)),
    }
}

fn remove_key(key: &str, layer: &Layer) -> String {
    match layer.source {
        Source::Managed => format!("ask your administrator about {key}"),
        _ => format!("delete {key} from that file"),
    }
}

fn name(layer: &Layer) -> String {
    layer.file.path().display().to_string()
}

fn files(found: &[Found]) -> String {
    let mut names: Vec<String> = found.iter().map(|(layer, _)| name(layer)).collect();
    names.dedup();
    names.join(" and ")
}
