//! Finds, merges and removes hailer's entries in a `hooks` object, as Claude Code and Codex shape it:
//! `{"hooks": {EVENT: [{"matcher": ..., "hooks": [{"type": "command", "command": ...}]}]}}`.

use hailer_core::client::Profile;
use std::path::{Path, PathBuf};

use hailer_core::Client;
use serde_json::{Value, json};

use super::json::{Dialect, JsonFile, child};
use super::ours::{is_hailer, plain_words};
use super::{AUTO_REGISTER, Diagnosis, NO_AUTO_REGISTER, Problem, Request, SetupError, path_text};

const HOOKS: &str = "/hooks";

/// One of our hooks, as found in a file.
#[derive(Debug, Clone)]
pub struct Installed {
    pub event: String,
    /// Its group's position among the event's groups.
    pub group: usize,
    /// Its position in that group.
    pub handler: usize,
    pub program: PathBuf,
    /// Its `--client`.
    pub client: Option<String>,
    /// The group's matcher, if that lets fewer occurrences of the event through than hailer needs.
    pub matcher: Option<String>,
}

impl Installed {
    pub fn group_pointer(&self) -> String {
        child(&child(HOOKS, &self.event), self.group)
    }

    pub(super) fn pointer(&self) -> String {
        child(&child(&self.group_pointer(), "hooks"), self.handler)
    }
}

/// The shell command that a client runs at `event`.
pub fn command(request: &Request, event: &str) -> Result<String, SetupError> {
    let quote = |path: &Path| match shlex::try_quote(path_text(path)?) {
        Ok(quoted) => Ok(quoted.into_owned()),
        Err(_) => Err(SetupError::UnusablePath { path: path.to_owned() }),
    };
    let mut command = format!("{} hook {event}", quote(&request.program)?);
    if request.client != Client::usual() {
        command += &format!(" --client {}", request.client);
    }
    Ok(match &request.hailer_home {
        Some(home) => format!("{command} --home {}", quote(home)?),
        None => command,
    })
}

/// A client may warn at every start of one that asks for longer than it allows.
fn timeout(client: Client, event: &str) -> u32 {
    match client.profile() {
        it if it.hook_limits_in_milliseconds => 10_000,
        it if it.short_hooks.contains(&event) => 3,
        it if it.held_hooks.contains(&event) => 7 * 86_400,
        _ => 10,
    }
}

/// Before a tool call, the hook is needed only for edits and commands.
fn our_matcher(client: Client, event: &str) -> Option<String> {
    let tools = &client.profile().tools;
    (event == tools.hook).then(|| tools.matcher())
}

/// A warning if none of these hooks runs before a tool call. Mail does not depend on that one.
pub fn check_guard<'a>(
    client: Client,
    mut found: impl Iterator<Item = &'a Installed>,
) -> Option<Diagnosis> {
    let Profile { title, tools, .. } = client.profile();
    found.all(|hook| hook.event != tools.hook).then(|| {
        let what = format!(
            "{title} has no {} hook, so its agents can discard each other's edits",
            tools.hook
        );
        Diagnosis::warn(what, "run `hailer setup`")
            .meaning(Problem::NoHookAt(vec![tools.hook.into()]))
    })
}

/// The program and client of `command`, if it is ours for the event `at`. One that does more besides is the user's.
fn our_program(
    command: &str,
    at: &str,
    current: Option<&Path>,
) -> Option<(PathBuf, Option<String>)> {
    let words =
        plain_words(command.trim_end_matches(NO_AUTO_REGISTER).trim_end_matches(AUTO_REGISTER))?;
    let words: Vec<&str> = words.iter().map(String::as_str).collect();
    let [program, "hook", event, ref options @ ..] = words[..] else {
        return None;
    };
    let client = match *options {
        [] | ["--home", _] => None,
        ["--client", client] | ["--client", client, "--home", _] => Some(client.to_owned()),
        _ => return None,
    };
    let program = Path::new(program);
    let ours = event == at && is_hailer(program, current);
    ours.then(|| (program.to_owned(), client))
}

fn items(value: &Value) -> impl Iterator<Item = (usize, &Value)> {
    value.as_array().into_iter().flatten().enumerate()
}

/// The event, group and place in that group of every hook in `file`, ours or not.
pub fn positions(file: &JsonFile) -> Vec<(String, usize, usize)> {
    let mut all = Vec::new();
    for (event, groups) in file.get(HOOKS).and_then(Value::as_object).into_iter().flatten() {
        for (group, entry) in items(groups) {
            all.extend(items(&entry["hooks"]).map(|(handler, _)| (event.clone(), group, handler)));
        }
    }
    all
}

/// The pointer to each of their commands.
pub fn commands(file: &JsonFile) -> Vec<String> {
    let pointer = |(event, group, handler): (String, usize, usize)| {
        format!("{}/{group}/hooks/{handler}/command", child(HOOKS, &event))
    };
    positions(file).into_iter().map(pointer).collect()
}

/// Our hooks in `file`, in order, wherever their program was. `current` is the running program,
/// which is recognised under any name.
pub fn find(file: &JsonFile, current: Option<&Path>) -> Vec<Installed> {
    let mut found = Vec::new();
    for (event, groups) in file.get(HOOKS).and_then(Value::as_object).into_iter().flatten() {
        for (group, entry) in items(groups) {
            let matcher = entry["matcher"].as_str().filter(|it| !matches!(*it, "" | "*" | ".*"));
            for (handler, hook) in items(&entry["hooks"]) {
                let command = hook["command"].as_str();
                if let Some((program, client)) =
                    command.and_then(|it| our_program(it, event, current))
                {
                    let known = client.as_deref().map_or(Ok(Client::usual()), str::parse).ok();
                    let ours = known.and_then(|client| our_matcher(client, event));
                    let matcher = matcher.map(str::to_owned).filter(|it| Some(it) != ours.as_ref());
                    let event = event.clone();
                    found.push(Installed { event, group, handler, program, client, matcher });
                }
            }
        }
    }
    found
}

/// Fails if a hook for one of `events` would have nowhere to go.
pub fn check_shape(file: &JsonFile, events: &[&str]) -> Result<(), SetupError> {
    events.iter().try_for_each(|event| file.array(&child(HOOKS, event)).map(drop))
}

/// Leaves exactly one hook of ours for each of `events` and one before tool calls, and says whether that changed anything.
///
/// One that is there is updated in place and a new one goes last, as Codex trusts hooks by position.
pub fn install(
    file: &mut JsonFile,
    request: &Request,
    events: &[&str],
) -> Result<bool, SetupError> {
    let events = &[events, &[request.client.profile().tools.hook]].concat();
    check_shape(file, events)?;
    let before = file.get(HOOKS).cloned();
    let found = find(file, Some(&request.program));
    let first_for = |event: &str| found.iter().position(|hook| hook.event == event);
    for event in events {
        let earlier =
            first_for(event).and_then(|at| file.get(&child(&found[at].pointer(), "command")));

        let mut command = command(request, event)?;
        if *event == "SessionStart" {
            let words = earlier.and_then(Value::as_str).unwrap_or_default().split(' ');
            command = format!("{command} {}", request.naming_option(words));
        }
        let command = json!(command);
        let timeout = timeout(request.client, event);
        match first_for(event).map(|index| found[index].pointer()) {
            Some(hook) => {
                file.set(&child(&hook, "command"), &command)?;
                if request.client.profile().held_hooks.contains(event) {
                    file.set(&child(&hook, "timeout"), &json!(timeout))?;
                }
            }
            None => {
                let hook = json!({"type": "command", "command": command, "timeout": timeout});
                let group = match our_matcher(request.client, event) {
                    Some(matcher) => json!({"matcher": matcher, "hooks": [hook]}),
                    None => json!({"hooks": [hook]}),
                };
                file.push(&child(HOOKS, event), &group)?;
            }
        }
    }
    for (index, hook) in found.iter().enumerate().rev() {
        if !events.contains(&hook.event.as_str()) || first_for(&hook.event) != Some(index) {
            take_out(file, hook, None)?;
        }
    }
    Ok(file.get(HOOKS) != before.as_ref())
}

/// Removes all our hooks, and says whether there were any.
pub fn remove(
    file: &mut JsonFile,
    request: &Request,
    original: Option<&JsonFile>,
) -> Result<bool, SetupError> {
    let found = find(file, Some(&request.program));
    found.iter().rev().try_for_each(|hook| take_out(file, hook, original))?;
    Ok(!found.is_empty())
}

/// The file as the user had it before setup: its newest backup with no hook of ours.
pub fn original(path: &Path, request: &Request) -> Option<JsonFile> {
    let backups = request.backups();
    let mut earlier = backups
        .history(path)
        .filter_map(|it| JsonFile::parse_as(Dialect::Commented, path, Some(it)).ok());
    earlier.find(|file| find(file, Some(&request.program)).is_empty())
}

fn take_out(
    file: &mut JsonFile,
    hook: &Installed,
    original: Option<&JsonFile>,
) -> Result<(), SetupError> {
    if file.array(&child(&hook.group_pointer(), "hooks"))?.len() > 1 {
        return file.remove(&hook.pointer());
    }
    file.remove(&hook.group_pointer())?;
    file.prune(&child(HOOKS, &hook.event), original)
}
