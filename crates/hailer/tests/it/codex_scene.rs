//! The steps that the tests of the real Codex share.

use hailer_testkit::{Codex, CodexTui, Model, Reply, Requests, Sealed, eventually};
use serde_json::Value;

use crate::scene::script_name;

/// The real client, after a real `hailer setup-codex` and its user's approval, and the name `lead`.
pub fn set_up_codex<'world>(world: &'world Sealed, model: &Model) -> Option<Codex<'world>> {
    let codex = Codex::find(world, model)?;
    world.hailer(["setup-codex"]).ok();
    codex.trust_hooks();
    world.config("wake.sandbox_wait = \"25s\"\n");
    script_name(world, "lead");
    Some(codex)
}

/// A named, idle session, and its requests.
pub struct Agent {
    pub tui: CodexTui,
    pub model: Requests,
    pub thread: String,
}

pub fn start(world: &Sealed, model: &Model, codex: Codex, name: &str) -> Option<Agent> {
    let tui = codex.name(name).tui()?;
    let greeting = format!("hello {name}");
    tui.prompt(&greeting);
    let first = model.wait_for(&greeting);
    assert!(first.has(&format!("You are agent '{name}'")), "{}", first.newest);
    wait_until(world, name, "idle");
    Some(Agent { tui, model: model.session(&first.session), thread: first.session.clone() })
}

/// Waits for a state, and returns the agent's row of `who`.
#[track_caller]
pub fn wait_until(world: &Sealed, name: &str, state: &str) -> Value {
    eventually(&format!("hailer to see {name} {state}"), || {
        let who = world.hailer(["who"]).json();
        let mut agents = who["agents"].as_array().unwrap().iter();
        agents.find(|agent| agent["name"] == name && agent["status"]["state"] == state).cloned()
    })
}

/// Sends as `lead`, and returns the message's id and what `send` said would happen.
#[track_caller]
pub fn lead_sends(world: &Sealed, to: &str, text: &str) -> (String, String) {
    let sent = world.hailer(["--as", "lead", "send", text, "--to", to]).json();
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    (text(&sent["id"]), text(&sent["recipients"][0]["outlook"]))
}

/// Has the model run a command in the sandbox, and returns what that printed.
#[track_caller]
pub fn runs(model: &Model, tui: &CodexTui, cue: &str, command: &str) -> String {
    let end = format!("end of {cue}");
    model.on(cue, Reply::shell(format!("{command}; echo '{end}'")));
    tui.prompt(cue);
    model.wait_for(&end).tool_results.concat()
}
