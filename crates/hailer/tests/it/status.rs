//! `status`: each state, its source, and the moments at which no hook fires.

use hailer_testkit::{Dummy, Sealed, Signal, StandIn, until};
use insta::assert_snapshot;
use serde_json::json;

use crate::scene::{agents, masks, said};
use crate::terminal::{quick, refused};

/// The state and its source.
pub fn status(world: &Sealed, name: &str) -> String {
    let status = world.hailer(["status", name]).json()["status"].take();
    format!("{} by {}", status["state"].as_str().unwrap(), status["source"].as_str().unwrap())
}

#[test]
fn each_state_names_its_source_and_age() {
    let (world, _masks) = (crate::world(), masks());
    quick(&world, "[status]\nstamp_life = '1ms'");
    let names = ["asking", "crashed", "escaped", "left", "lost", "parent"];
    let [asking, crashed, escaped, left, lost, parent] = agents(&world, names);
    for working in [&asking, &crashed, &escaped, &lost, &parent] {
        working.prompt("work");
    }
    asking.ask_permission();
    crashed.kill();
    escaped.escape();
    left.exit();
    std::fs::remove_file(lost.record_path()).unwrap();
    parent.subagent_tool_call();
    parent.hook("SubagentStop", json!({"agent_id": "a1", "agent_type": "general-purpose"}));
    assert_snapshot!(said(world.hailer(["status"])), @r"
    AGENT  STATUS  TERMINAL  DETAIL
    asking  waiting [span] (session record)  -  may it use Bash? true
    crashed  dead [span] (process)  -  its process is gone
    escaped  idle [span] (session record)  -
    left  offline [span] (hook)  -  its session ended
    lost  unlocated [span] (terminal)  -  Claude Code has no live record of its session
    parent  busy [span] (session record)  -
    ");
    let sandboxed = world.hailer(["status", "lost"]).env("SANDBOX_RUNTIME", "1").json();
    assert_eq!(sandboxed["status"]["state"], "unknown");
    refused(world.hailer(["status", "parnt"]), "did you mean 'parent'");
}

#[test]
fn a_record_whose_pid_is_now_anothers_is_not_believed() {
    let world = crate::world();
    let [api, other] = agents(&world, ["api", "other"]);
    api.prompt("work");
    api.kill();
    api.edit_record(|record| {
        record["pid"] = other.pid().into();
        record["procStart"] = "1".into();
    });
    assert_eq!(status(&world, "api"), "dead by process");
}

#[test]
fn a_crash_is_dead_and_a_closed_window_is_offline() {
    let world = crate::world();
    let Some(tmux) = world.tmux() else { return };
    quick(&world, "");
    let api = Dummy::in_shell(&world, &tmux.shell(), "api");
    let shown = world.hailer(["status", "api"]).ok().stdout;
    let pane = format!("tmux pane {} on {}", api.pane.id(), tmux.socket().display());
    assert!(shown.starts_with("api is idle") && shown.contains(&pane), "{shown}");

    api.edit_record(|record| record["status"] = json!(null));
    tmux.command(["select-pane", "-t", api.pane.id(), "-T", "◐ Claude Code"]);
    assert_eq!(status(&world, "api"), "busy by terminal");

    api.signal(Signal::KILL);
    api.wait_until_gone();
    assert_eq!(status(&world, "api"), "dead by process");
    api.pane.close();
    until("api to be offline", || status(&world, "api") == "offline by terminal");
}

#[test]
fn a_background_session_is_woken_by_inbox_shows_its_job_and_ends_up_stopped() {
    let world = crate::world();
    let api = StandIn::named(&world, "api");
    let job = api.session_id()[..8].to_owned();
    api.edit_record(|record| {
        record["kind"] = "bg".into();
        record["jobId"] = job.clone().into();
    });
    let state = json!({
        "state": "working", "tempo": "idle", "detail": "the last reply", "intent": "the task",
        "sessionId": api.session_id(), "updatedAt": "2026-01-01T00:00:00.000Z",
    });
    world.write(format!("home/.claude/jobs/{job}/state.json"), state.to_string());
    assert_eq!(status(&world, "api"), "idle by session_record");
    world.hailer(["send", "hello", "--to", "api"]).ok();
    assert!(api.answer_ring().text().contains("hello"));
    refused(world.hailer(["type", "api", "x"]), "background session");
    refused(world.hailer(["key", "api", "enter"]), &format!("claude attach {job}"));

    api.exit();
    assert_eq!(status(&world, "api"), "stopped by session_record");
    assert!(world.hailer(["screen", "api"]).ok().stdout.contains("latest  the last reply"));
    let sent = world.hailer(["send", "later", "--to", "api"]).ok();
    assert!(sent.stdout.contains(&format!("`claude attach {job}` resumes it")), "{sent}");
}
