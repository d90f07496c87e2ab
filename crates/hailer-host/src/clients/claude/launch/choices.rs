//! The mode, model, effort and folders that were chosen inside a Claude Code session (2.1.358).

use std::path::Path;

use hailer_core::Timestamp;
use hailer_core::worker::launch::{ADDED_FOLDER, Breadth, Flags};
use serde_json::{Value, json};

use crate::clients::claude::CLIENT;
use crate::clients::claude::folder::state_file;
use crate::journal::text;
use crate::launch::{Traces, written_at};
use crate::setup::Variables;
use crate::terminal::Screen;

const MODE: &str = "--permission-mode";
const SKIP: &str = "--dangerously-skip-permissions";

/// Each mode, and what the footer calls it.
const MODES: [(&str, &str); 6] = [
    ("plan", "plan mode on"),
    ("default", "manual mode on"),
    ("dontAsk", "don't ask on"),
    ("acceptEdits", "accept edits on"),
    ("auto", "auto mode on"),
    ("bypassPermissions", "bypass permissions on"),
];
const EFFORTS: [&str; 5] = ["low", "medium", "high", "xhigh", "max"];
const FAMILIES: [&str; 4] = ["fable", "opus", "sonnet", "haiku"];
const MARKS: [&str; 6] = [
    "\"permissionMode\"",
    "\"plan_mode",
    "<command-name>",
    "<local-command-stdout>",
    "\"modelId\"",
    "\"additionalWorkingDirectories\"",
];

fn breadth(mode: &str) -> Breadth {
    Flags::of(CLIENT, &[MODE.to_owned(), mode.to_owned()]).breadth(CLIENT)
}

/// Shift+Tab fires no hook and writes nothing, so until the next prompt only the footer tells of it.
pub fn shown_mode(screen: &Screen) -> Option<&'static str> {
    let footer = screen.lines.iter().rev().take_while(|line| !line.contains("────────"));
    let said = footer.filter_map(|line| line.split_once("⏸ ").or_else(|| line.split_once("⏵⏵ ")));
    let modes =
        said.filter_map(|(_, said)| MODES.iter().find(|(_, words)| said.starts_with(words)));
    modes.map(|(mode, _)| *mode).min_by_key(|mode| breadth(mode))
}

/// The flags, as a transcript's entries change them one by one.
struct Replay {
    flags: Flags,
    /// The latest time in the transcript. An entry that only gives the mode has none of its own.
    at: Option<Timestamp>,
    /// The mode, if the transcript settles it, and when it said so.
    mode: Option<(String, Option<Timestamp>)>,
    /// A plan was approved, and the mode that was picked with it is not on record yet.
    left_plan: bool,
    /// The arguments of the slash command whose output comes next.
    arguments: String,
    /// The model that was last announced, and whether `/model` has named the next one already.
    model: Option<String>,
    named_model: bool,
    folders: Vec<String>,
}

impl Replay {
    fn take(&mut self, entry: &Value, traces: &Traces) {
        if entry["isSidechain"] == true {
            return;
        }
        self.at = written_at(entry).or(self.at);
        let (attachment, is_own) = (&entry["attachment"], traces.is_own(self.at));
        let kind = attachment["type"].as_str().unwrap_or_default();
        let mode = entry["permissionMode"].as_str().or((kind == "plan_mode").then_some("plan"));
        let mode = mode.filter(|mode| MODES.iter().any(|(known, _)| known == mode));
        let has_own = self.mode.as_ref().is_some_and(|(_, at)| traces.is_own(*at));
        if let Some(mode) = mode.filter(|_| is_own || !has_own) {
            let counts = is_own || breadth(mode) < self.flags.breadth(CLIENT);
            (self.mode, self.left_plan) = (counts.then(|| (mode.to_owned(), self.at)), false);
        }
        match kind {
            "model" => self.take_model(text(&attachment["identity"]["modelId"]), is_own),
            _ if !is_own => {}
            "plan_mode_exit" if self.mode.as_ref().is_some_and(|(mode, _)| mode == "plan") => {
                (self.mode, self.left_plan) = (Some(("default".to_owned(), self.at)), true);
            }
            "environment" => {
                attachment["changes"]
                    .as_array()
                    .into_iter()
                    .flatten()
                    .for_each(|it| self.take_change(it));
            }
            // A prompt has a source, so none can pass for a command's output.
            _ if entry["type"] == "user" && entry["promptSource"].is_null() => {
                self.take_command(entry["message"]["content"].as_str().unwrap_or_default());
            }
            _ => {}
        }
    }

    /// An alias such as `opusplan` stands for more than the model that is announced, so it is kept.
    fn take_model(&mut self, id: String, is_own: bool) {
        let changed = self.model.replace(id.clone()).is_some_and(|earlier| earlier != id);
        let is_named = std::mem::take(&mut self.named_model);
        if is_own && changed && !is_named && self.flags.value("--model") != Some("opusplan") {
            self.flags.set("--model", &id);
        }
    }

    fn take_change(&mut self, change: &Value) {
        if change["field"] == "additionalWorkingDirectories" {
            let listed = |key: &str| change[key].as_array().cloned().unwrap_or_default();
            self.folders.extend(listed("added").iter().map(text));
            for removed in listed("removed").iter().map(text) {
                self.folders.retain(|folder| *folder != removed);
                self.flags.drop_value("--add-dir", &removed);
                self.flags.drop_value(ADDED_FOLDER, &removed);
            }
        }
    }

    /// A slash command is on record at once, though only in the words that it printed.
    fn take_command(&mut self, content: &str) {
        if content.starts_with("<command-name>") {
            self.arguments = crate::journal::tagged(content, "command-args").unwrap_or("").into();
        }
        let Some(said) = content.strip_prefix("<local-command-stdout>") else {
            return;
        };
        let said = Screen::parse(said, None).lines.join(" ").replace('`', "");
        let effort = |words: &str| {
            EFFORTS.into_iter().find(|it| words.split([' ', ':', '<']).next() == Some(it))
        };
        if let Some(name) = said.strip_prefix("Set model to ") {
            let family = FAMILIES.into_iter().find(|it| name.to_lowercase().starts_with(it));
            self.named_model = !self.arguments.is_empty();
            match family {
                _ if self.named_model => self.flags.set("--model", &self.arguments),
                Some(family) if name.contains("1M") => {
                    self.flags.set("--model", &format!("{family}[1m]"))
                }
                Some(family) => self.flags.set("--model", family),
                None => drop(self.flags.take("--model")),
            }
            if let Some(effort) = name.split_once(" with ").and_then(|(_, rest)| effort(rest)) {
                self.flags.set("--effort", effort);
            }
        } else if let Some(effort) = said.strip_prefix("Set effort level to ").and_then(effort) {
            self.flags.set("--effort", effort);
        } else if said.starts_with("Effort level set to auto") {
            self.flags.take("--effort");
        } else if let Some((folder, _)) =
            said.strip_prefix("Added ").and_then(|it| it.rsplit_once(" as a working directory"))
        {
            self.folders.push(folder.to_owned());
        }
    }

    fn finish(mut self, traces: &Traces) -> Flags {
        let launched = self.flags.breadth(CLIENT);
        let (recorded, at) = self.mode.take().unzip();
        let widest = match &recorded {
            _ if self.left_plan => launched.max(Breadth::Reviewed),
            Some(mode) => breadth(mode),
            None => launched,
        };
        let shown =
            traces.shown.as_ref().filter(|it| Some(it.at) >= at.flatten() || self.left_plan);
        let shown = shown.map(|it| it.mode.clone()).filter(|mode| breadth(mode) <= widest);
        if let Some(mode) = shown.or(recorded) {
            let is_given = match self.flags.value(MODE) {
                _ if self.flags.has(SKIP) => mode == "bypassPermissions",
                Some("manual") => mode == "default",
                given => given == Some(&mode),
            };
            if !is_given {
                self.flags.take(SKIP);
                self.flags.set(MODE, &mode);
            }
        }
        for (given, folder) in agreed_for_session(&self.flags, traces) {
            self.flags.drop_value("--add-dir", &given);
            self.folders.push(folder);
        }
        with_folders(self.flags, self.folders)
    }
}

/// The values of `--add-dir` that its user had to agree to as it started, each with its whole path.
fn agreed_for_session(flags: &Flags, traces: &Traces) -> Vec<(String, String)> {
    let (given, cwd) = (flags.values("--add-dir"), &traces.launch_spec.cwd);
    if given.is_empty() {
        return Vec::new();
    }
    let file = state_file(&traces.client_dir, &Variables::of(&traces.launch_spec.env, cwd));
    let state = std::fs::read(file).ok().and_then(|it| serde_json::from_slice::<Value>(&it).ok());
    let Some(projects) = state.as_ref().map(|it| &it["projects"]).filter(|it| it.is_object())
    else {
        return Vec::new();
    };
    let is_trusted = |folder: &Path| {
        let root = crate::project::root(folder);
        let mut covering = folder.ancestors().chain([&*root]);
        covering.any(|it| projects[&*it.to_string_lossy()]["hasTrustDialogAccepted"] == true)
    };
    let asked_about = |given: &str| {
        let folder = cwd.join(given).canonicalize().ok().filter(|it| !is_trusted(it))?;
        Some((given.to_owned(), folder.to_str()?.to_owned()))
    };
    given.into_iter().filter_map(asked_about).collect()
}

/// They go by `--settings`, which opens them as `/add-dir` did. With `--add-dir` the client would wait at a
/// question as it starts. A file of settings may hold keys, so none is copied to the command line,
/// and beside one they get an option of hailer's own.
fn with_folders(mut flags: Flags, mut folders: Vec<String>) -> Flags {
    folders.retain(|folder| Path::new(folder).is_absolute());
    let given = serde_json::from_str::<Value>(flags.value("--settings").unwrap_or("{}")).ok();
    let fits = |it: &Value| {
        it.is_object() && (it["permissions"].is_null() || it["permissions"].is_object())
    };
    if let Some(mut settings) = given.filter(|it| fits(it) && !folders.is_empty()) {
        let list = &mut settings["permissions"]["additionalDirectories"];
        folders.extend(list.as_array().into_iter().flatten().map(text));
        folders.sort();
        folders.dedup();
        *list = json!(folders);
        flags.set("--settings", &settings.to_string());
    } else {
        folders.iter().for_each(|folder| flags.add(ADDED_FOLDER, folder));
    }
    flags
}

pub fn as_left(flags: Flags, traces: &Traces) -> Flags {
    let mut replay = Replay {
        flags,
        at: None,
        mode: None,
        left_plan: false,
        arguments: String::new(),
        model: None,
        named_model: false,
        folders: Vec::new(),
    };
    // `/clear` starts a new transcript and keeps the choices.
    let ids = traces.launch_spec.earlier_sessions.iter().chain([&traces.launch_spec.session.id]);
    for file in ids.filter_map(|id| super::transcript(&traces.client_dir, id)) {
        traces.read(&file, &MARKS, |entry| replay.take(entry, traces));
    }
    replay.finish(traces)
}

/// Of two like options the later counts, but none takes back the skipping of permissions.
pub fn after_own(own: &Flags, left: &Flags) -> Option<Flags> {
    (left.has(SKIP) || !own.has(SKIP)).then(|| left.without(own))
}
