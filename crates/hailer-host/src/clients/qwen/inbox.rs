//! Rings a session through its inbox socket. That starts a turn, and leaves a half-typed draft alone.
//!
//! Qwen Code runs no prompt hook for a message from its inbox (0.24.4), so hailer runs that hook itself and sends
//! what it prints. The token is the one that hooks get: with a controller's, the model would take mail for its user's word.

use std::io::{self, Write};
use std::net::Shutdown;
use std::process::Stdio;
use std::time::Duration;

use hailer_core::agent::session::{Phase, Session};
use hailer_core::mail::frame::is_doorbell;
use hailer_core::wake::Route;
use hailer_core::{Refusal, refusal};
use serde_json::{Value, json};

use super::CLIENT;
use crate::adapter::{Target, WakeRoute};
use crate::clients::hooked::Window;
use crate::environment::For;
use crate::home::Home;
use crate::os::{patience, socket};

const TIMEOUT: Duration = Duration::from_secs(1);

pub struct Inbox;

fn way_in(session: &Session) -> Result<(std::path::PathBuf, String), Refusal> {
    let window = Window::of(session).ok_or_else(|| {
        refusal!(Unreachable, "its Qwen Code started without hailer's hooks: restart it")
    })?;
    window
        .socket
        .zip(window.token)
        .ok_or_else(|| refusal!(Unreachable, "its Qwen Code has no inbox socket"))
}

impl WakeRoute for Inbox {
    fn route(&self) -> Route {
        Route::Inbox
    }

    fn check(&self, Target { session, stamp }: Target) -> Result<(), Refusal> {
        way_in(session)?;
        // For as long as its model fails, it would send the message again and again (0.24.4).
        if stamp.is_some_and(|stamp| stamp.phase == Phase::Failed) {
            return Err(refusal!(Unreachable, "its inbox is not used after a failed turn"));
        }
        if super::setup::keeps_rings_out(&session.client_dir, Some(&session.cwd)) {
            return Err(refusal!(
                Unreachable,
                "its agents.crossSessionInbound setting keeps hailer from waking it"
            ));
        }
        Ok(())
    }

    fn ring(&self, Target { session, .. }: Target, doorbell: &str) -> Result<(), Refusal> {
        let (path, token) = way_in(session)?;
        let failed = |error: io::Error| refusal!(Unreachable, "its inbox socket: {error}");
        let mut socket = socket::connect(&path, patience::limit(TIMEOUT)).map_err(failed)?;
        // Without the hook's reply the doorbell goes alone, and has the model fetch its mail.
        let reply = run_hook(session, "UserPromptSubmit", json!({ "prompt": doorbell }))
            .unwrap_or_default();
        let no_turn = || {
            drop(run_hook(session, "Notification", json!({ "notification_type": "idle_prompt" })))
        };
        let content = match reply["hookSpecificOutput"]["additionalContext"].as_str() {
            Some(mail) if is_doorbell(doorbell) => mail.to_owned(),
            Some(mail) => format!("{doorbell}\n{mail}"),
            None if reply["decision"] == "block" => {
                no_turn();
                return Err(refusal!(Unreachable, "its mail was read meanwhile"));
            }
            None => doorbell.to_owned(),
        };
        let auth = json!({ "msgV": 1, "type": "auth", "token": token });
        let message = json!({
            "msgV": 1, "type": "user", "toSessionId": session.key.id, "fromName": "hailer",
            "msgId": format!("hailer-{:x}", getrandom::u64().unwrap_or_default()),
            "message": { "role": "user", "content": content },
        });
        let sent = socket.write_all(format!("{auth}\n{message}\n").as_bytes());
        sent.and_then(|()| socket.shutdown(Shutdown::Write))
            .inspect_err(|_| no_turn())
            .map_err(failed)
    }
}

/// What the hook prints. It keeps to time limits of its own.
fn run_hook(session: &Session, event: &str, mut input: Value) -> Option<Value> {
    input["session_id"] = session.key.id.as_str().into();
    let mut command = For::Everyone.hailer(&Home::find(None).ok()?).ok()?;
    command.args(["hook", event, "--client", CLIENT.as_str()]);
    let mut hook = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().ok()?;
    let written = hook.stdin.take()?.write_all(input.to_string().as_bytes());
    serde_json::from_slice(&written.and(hook.wait_with_output()).ok()?.stdout).ok()
}
