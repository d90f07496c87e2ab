//! The sandbox, approvals, model and effort that were chosen inside a Codex session. Its transcript has
//! all of them after each change and at each turn (0.177.3).

use std::path::{Path, PathBuf};

use hailer_core::worker::launch::Flags;
use serde_json::Value;

use crate::clients::codex::CLIENT;
use crate::launch::{Traces, written_at};

const SANDBOX: &str = "--sandbox";
const APPROVAL: &str = "--ask-for-approval";
const REVIEWED: &str = "--approve-for-me";
const UNCHECKED: &str = "--dangerously-bypass-approvals-and-sandbox";
const MODES: [&str; 4] = [SANDBOX, "--full-auto", REVIEWED, UNCHECKED];
const SETTING: &str = "--config";
const FULL: &str = "danger-full-access";

/// Transcripts lie in a folder for each year, month and day. The latest are tried first.
fn transcript(folder: &Path, ending: &str, depth: u8) -> Option<PathBuf> {
    let mut paths: Vec<_> = folder.read_dir().ok()?.flatten().map(|entry| entry.path()).collect();
    paths.sort();
    paths.into_iter().rev().find_map(|path| match depth {
        0 => path.to_str()?.ends_with(ending).then_some(path),
        _ => transcript(&path, ending, depth - 1),
    })
}

fn sandbox(settings: &Value) -> Option<&str> {
    let files = &settings["permission_profile"]["file_system"];
    let writes = |entries: &Vec<Value>| entries.iter().any(|entry| entry["access"] == "write");
    match (settings["permission_profile"]["type"].as_str(), files["entries"].as_array()) {
        (Some("disabled"), _) => Some(FULL),
        (Some("managed"), Some(entries)) if writes(entries) => Some("workspace-write"),
        (Some("managed"), Some(_)) => Some("read-only"),
        _ => settings["sandbox_policy"]["type"]
            .as_str()
            .filter(|it| ["read-only", "workspace-write", FULL].contains(it)),
    }
}

fn is_reviewed(settings: &Value) -> bool {
    settings["approvals_reviewer"].as_str().is_some_and(|reviewer| reviewer != "user")
}

/// Gives the next window the settings that have no option of their own.
///
/// A window with any `--config` runs apart from the shared server. So none is given for what `config.toml`
/// says already, nor to resume a conversation that the shared server holds, settings and all.
struct Setter {
    configured: toml_edit::DocumentMut,
    is_held: bool,
}

impl Setter {
    fn new(flags: &Flags, traces: &Traces) -> Self {
        let text = std::fs::read_to_string(traces.client_dir.join("config.toml"));
        Self {
            configured: text.ok().and_then(|text| text.parse().ok()).unwrap_or_default(),
            is_held: traces.resumes && !flags.has(SETTING) && !flags.has("--no-daemon"),
        }
    }

    fn configured(&self, key: &str) -> Option<&str> {
        self.configured.get(key)?.as_str()
    }

    fn set(&self, flags: &mut Flags, key: &str, value: &str) {
        if flags.has(SETTING) || (!self.is_held && self.configured(key) != Some(value)) {
            flags.set_setting(key, &Value::from(value).to_string());
        }
    }
}

/// The flags with the permissions of those settings in place of their own.
fn permitted(mut flags: Flags, settings: &Value, resumes: bool, setter: &Setter) -> Flags {
    // No option starts plan mode. A window that resumes the conversation is still in it.
    let plans = settings["collaboration_mode"]["mode"] == "plan" && !resumes;
    let Some(sandbox) = plans.then_some("read-only").or(sandbox(settings)) else {
        return flags;
    };
    let approval = settings["approval_policy"].as_str();
    if flags.has(UNCHECKED) && (sandbox, approval) == (FULL, Some("never")) {
        return flags;
    }
    let may_review = flags.has(REVIEWED) || !setter.is_held;
    for mode in MODES {
        flags.take(mode);
    }
    flags.drop_setting("sandbox_mode");
    flags.drop_setting("default_permissions");
    let profile = settings["active_permission_profile"]["id"].as_str();
    if let Some(profile) = profile.filter(|id| !id.starts_with(':') && !plans) {
        setter.set(&mut flags, "default_permissions", profile);
    } else if is_reviewed(settings) && sandbox == "workspace-write" && may_review {
        flags.take(APPROVAL);
        flags.add_switch(REVIEWED);
        return flags;
    } else {
        flags.set(SANDBOX, sandbox);
    }
    // A run records `never` whatever the user chose. In a window that comes only with full access.
    if let Some(approval) =
        approval.filter(|&it| it == "on-request" || (it, sandbox) == ("never", FULL))
    {
        flags.set(APPROVAL, approval);
    }
    flags
}

pub fn as_left(flags: Flags, traces: &Traces) -> Flags {
    let ending = format!("-{}.jsonl", traces.launch_spec.session.id);
    let (mut latest, mut effort) = (None, None);
    if let Some(file) = transcript(&traces.client_dir.join("sessions"), &ending, 3) {
        traces.read(&file, &["\"turn_context\"", "\"thread_settings_applied\""], |entry| {
            let settings = match (entry["type"].as_str(), entry["payload"]["type"].as_str()) {
                (Some("turn_context"), _) => &entry["payload"],
                (_, Some("thread_settings_applied")) => &entry["payload"]["thread_settings"],
                _ => return,
            };
            // Plan mode has an effort of its own.
            if settings["collaboration_mode"]["mode"] != "plan" {
                let chosen = settings["reasoning_effort"].as_str().or(settings["effort"].as_str());
                effort = chosen.map(str::to_owned);
            }
            latest = Some((settings.clone(), traces.is_own(written_at(entry))));
        });
    }
    let Some((settings, is_own)) = latest else {
        return flags;
    };
    let setter = Setter::new(&flags, traces);
    let mut left = permitted(flags.clone(), &settings, traces.resumes, &setter);
    if !is_own {
        let breadth = |flags: &Flags| flags.breadth(CLIENT);
        return if breadth(&left) < breadth(&flags) { left } else { flags };
    }
    if !is_reviewed(&settings) && setter.configured("approvals_reviewer").is_some() {
        setter.set(&mut left, "approvals_reviewer", "user");
    }
    if let Some(model) = settings["model"].as_str() {
        left.set("--model", model);
    }
    if let Some(effort) = effort {
        setter.set(&mut left, "model_reasoning_effort", &effort);
    }
    left
}

/// Codex refuses an option that is given twice, and two that each choose a mode.
pub fn after_own(own: &Flags, left: &Flags) -> Option<Flags> {
    let fixes_mode = MODES.iter().any(|mode| own.has(mode));
    if fixes_mode && left.breadth(CLIENT) < own.breadth(CLIENT) {
        return None;
    }
    Some(left.without(own).only(|flag| match flag.name.as_str() {
        SETTING => true,
        name if fixes_mode && (MODES.contains(&name) || name == APPROVAL) => false,
        REVIEWED => !own.has(APPROVAL),
        name => !own.has(name),
    }))
}
