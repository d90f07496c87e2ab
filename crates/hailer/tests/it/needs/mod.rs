//! An agent that is stuck: who is told why, and how they settle it.

mod clients;
mod dialogs;
mod phone;
mod telegram;
mod told;

use hailer_testkit::{Running, Sealed, StandIn, Status, until};
use serde_json::{Value, json};

fn need(world: &Sealed, name: &str) -> Value {
    world.hailer(["status", name]).json()["need"].take()
}

fn needs_you(world: &Sealed) -> Vec<Value> {
    world.hailer([""; 0]).json()["needs_human"].as_array().unwrap().clone()
}

/// Opens a dialog as Claude Code does, and returns its hook, which runs for as long as it shows.
fn open_dialog(world: &Sealed, agent: &StandIn, tool: &str, input: Value) -> Running {
    agent.prompt("go on");
    let hook = agent
        .hook_command("PermissionRequest", json!({"tool_name": tool, "tool_input": input}))
        .spawn();
    let note = world.hailer_home().join(format!("dialogs/{}-asks.json", agent.session_id()));
    until("the hook to hold the dialog", || note.exists());
    agent.set_status(Status::Waiting);
    hook
}

fn ask_to_run(world: &Sealed, agent: &StandIn, command: &str) -> Running {
    open_dialog(world, agent, "Bash", json!({ "command": command }))
}

/// What the hook tells its client.
fn decision(agent: &StandIn, hook: Running) -> Value {
    let decision = hook.wait().ok().json()["hookSpecificOutput"]["decision"].take();
    agent.set_status(Status::Busy);
    decision
}

fn end_turn(agent: &StandIn, words: &str) {
    agent.transcript().assistant_step();
    agent.hook("Stop", json!({ "last_assistant_message": words }));
    agent.set_status(Status::Idle);
}
