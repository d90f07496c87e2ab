//! Rings a session through its inbox socket. That starts a turn, and leaves a half-typed draft alone.

use std::io::Write;
use std::path::PathBuf;
use std::time::Duration;

use hailer_core::wake::Route;
use hailer_core::{Refusal, refusal};
use serde_json::{Value, json};

use super::record::Record;
use super::settings::{Inbound, Settings, managed_dir};
use crate::adapter::{Target, WakeRoute};
use crate::os::process::Process;
use crate::os::{patience, socket};

const TIMEOUT: Duration = Duration::from_secs(1);

pub struct Inbox;

impl WakeRoute for Inbox {
    fn route(&self) -> Route {
        Route::Inbox
    }

    fn check(&self, target: Target) -> Result<(), Refusal> {
        let (_, process) = socket(target)?;
        let project = crate::project::checkout(&target.session.cwd);
        let settings = Settings::load(&target.session.client_dir, Some(&project), managed_dir());
        let arguments = process.arguments();
        let bypasses =
            target.stamp.and_then(|stamp| stamp.bypasses_permissions).unwrap_or_else(|| {
                let chosen = option(&arguments, "--permission-mode")
                    .map(str::to_owned)
                    .or_else(|| settings.default_mode());
                arguments.iter().any(|argument| argument == "--dangerously-skip-permissions")
                    || chosen.is_some_and(|mode| mode == "bypassPermissions")
            });
        let flagged = option(&arguments, "--settings").map(|value| flagged(value, target));
        let inbound = match (settings.inbound(), flagged) {
            // Settings that cannot be read may accept rings; if they do not, the dialog gets reported.
            (Inbound::Unset, Some(None)) => Inbound::Accept,
            (from_files, flagged) => from_files.max(flagged.flatten().unwrap_or(Inbound::Unset)),
        };
        match inbound {
            Inbound::Hold | Inbound::Refuse => Err(refusal!(
                Unreachable,
                "its crossSessionInbound setting keeps hailer from waking it"
            )),
            Inbound::Unset if bypasses => Err(refusal!(
                Unreachable,
                "it bypasses permission prompts, so it takes no \
                                               rings until the human runs `hailer setup \
                                               --accept-inbound`"
            )),
            Inbound::Unset | Inbound::Accept => Ok(()),
        }
    }

    fn ring(&self, target: Target, doorbell: &str) -> Result<(), Refusal> {
        let (path, _) = socket(target)?;
        let line = json!({ "type": "user", "message": { "role": "user", "content": doorbell } });
        socket::connect(&path, patience::limit(TIMEOUT))
            .and_then(|mut it| it.write_all(format!("{line}\n").as_bytes()))
            .map_err(|error| refusal!(Unreachable, "its inbox socket: {error}"))
    }
}

/// What the value of `--settings`, which is JSON or a file's path, says of rings.
fn flagged(value: &str, target: Target) -> Option<Inbound> {
    let from_file = || {
        let path = Some(target.session.cwd.join(value)).filter(|path| path.is_file())?;
        serde_json::from_slice(&std::fs::read(path).ok()?).ok()
    };
    let settings: Value = serde_json::from_str(value).ok().or_else(from_file)?;
    Some(match settings["crossSessionInbound"].as_str() {
        Some("accept") => Inbound::Accept,
        Some("hold") => Inbound::Hold,
        Some("refuse") => Inbound::Refuse,
        _ => Inbound::Unset,
    })
}

fn socket(target: Target) -> Result<(PathBuf, Process), Refusal> {
    let (record, process) = Record::of(target.session)
        .ok_or_else(|| refusal!(Unreachable, "Claude Code has no live record of its session"))?;
    let path = record.messaging_socket_path.ok_or_else(|| {
        refusal!(Unreachable, "its Claude Code has no inbox socket and needs an update")
    })?;
    Ok((path, process))
}

/// The value of a command-line option, in either spelling.
fn option<'a>(arguments: &'a [String], name: &str) -> Option<&'a str> {
    arguments.iter().enumerate().find_map(|(place, argument)| {
        match argument.strip_prefix(name)? {
            "" => arguments.get(place + 1).map(String::as_str),
            joined => joined.strip_prefix('='),
        }
    })
}
