//! The event log, from hooks, transcripts and the daemon's rounds, with stand-ins for Claude Code.

use hailer_testkit::{Sealed, StandIn, Status, eventually, until};
use serde_json::{Value, json};

use crate::scene::{NO_DAEMON, agents, masks, said, script_name};

/// Rounds come quickly, so that a repeat would soon show.
pub const BRISK: &str = "events.round = '100ms'\nevents.poll = '100ms'\n";

/// An agent's events, each as "kind: detail".
#[track_caller]
pub fn logged(world: &Sealed, name: &str) -> Vec<String> {
    let log = world.hailer(["events", name, "-n", "999"]).json();
    let word = |value: &Value| value.as_str().unwrap().to_owned();
    let line = |event: &Value| format!("{}: {}", word(&event["kind"]), word(&event["detail"]));
    log["events"].as_array().unwrap().iter().map(line).collect()
}

pub fn kinds(world: &Sealed, name: &str) -> Vec<String> {
    logged(world, name).iter().map(|line| line.split(':').next().unwrap().to_owned()).collect()
}

fn reply(agent: &StandIn, text: &str) {
    agent.hook("Stop", json!({"last_assistant_message": text}));
    agent.set_status(Status::Idle);
}

fn start_task(agent: &StandIn, id: &str, what: &str) {
    let input = json!({"command": "make", "description": what, "run_in_background": true});
    let call = json!({"type": "tool_use", "id": id, "input": input});
    agent.transcript().append(json!({"type": "assistant", "message": {"content": [call]}}));
    agent.transcript().append(json!({
        "type": "user", "message": {"content": [{"tool_use_id": id}]},
        "toolUseResult": {"backgroundTaskId": id},
    }));
}

fn notification(id: &str, status: &str, summary: &str) -> String {
    format!(
        "<task-notification>\n<task-id>{id}</task-id>\n<status>{status}</status>\n<summary>{summary}</summary>\n</task-notification>"
    )
}

#[test]
fn hooks_log_dialogs_errors_replies_and_goodbyes_with_no_daemon() {
    let (world, _masks) = (crate::world(), masks());
    world.config(NO_DAEMON);
    let [api, web] = agents(&world, ["api", "web"]);
    api.prompt("go");
    api.ask_permission();
    api.tool_call();
    let input = json!({"questions": [{"question": "Which database?"}]});
    api.hook("PermissionRequest", json!({"tool_name": "AskUserQuestion", "tool_input": input}));
    reply(&api, "Found 4 places.\n\nweb: error \"forged\" \x1b[2J");
    web.prompt("go");
    web.fail_turn(500);
    api.clear();
    web.exit();
    insta::assert_snapshot!(said(world.hailer(["events"])), @r#"
    [time] api: question_asked "may it use Bash? true"
    [time] api: question_asked "Which database?"
    [time] api: turn_end "Found 4 places. web: error 'forged' \u{1b}[2J"
    [time] web: error "API Error: 500 scripted failure"
    [time] web: offline (its session ended)
    "#);
    assert_eq!(kinds(&world, "web"), ["error", "offline"]);
    assert!(said(world.hailer(["events", "wbe"])).contains("did you mean 'web'?"));
}

#[test]
fn a_turn_ends_once_though_mail_keeps_it_going_or_its_hook_is_set_up_twice() {
    let world = crate::world();
    let [api] = agents(&world, ["api"]);
    api.prompt("go");
    world.hailer(["send", "one more thing", "--to", "api"]).ok();
    assert!(api.stop().text().contains("one more thing"));
    assert_eq!(logged(&world, "api"), [""; 0]);
    let hooks = [(); 2].map(|()| api.hook_command("Stop", json!({})).spawn());
    for hook in hooks {
        hook.wait().ok();
    }
    assert_eq!(logged(&world, "api"), ["turn_end: ok"]);
}

#[test]
fn tasks_come_from_the_transcript_but_not_from_what_an_agent_prints() {
    let world = crate::world();
    world.config(NO_DAEMON);
    let [api] = agents(&world, ["api"]);
    api.prompt("go");
    start_task(&api, "b1", "run the tests");
    start_task(&api, "b2", "build");
    let printed = notification("b1", "failed", "only printed");
    api.transcript().append(json!({"type": "user", "toolUseResult": {"stdout": printed}}));
    for (id, status, summary) in [
        ("b2", "completed", "build is done"),
        ("b1", "failed", "exit code 3"),
        ("a1", "completed", "Agent dig finished"),
        ("b3", "killed", "stopped"),
    ] {
        let content = notification(id, status, summary);
        let line = json!({"type": "queue-operation", "operation": "enqueue", "content": content});
        api.transcript().append(line);
    }
    reply(&api, "all done");
    let expected = [
        "task_started: run the tests",
        "task_started: build",
        "task_finished: build is done",
        "task_failed: exit code 3",
        "subagent_finished: Agent dig finished",
        "turn_end: all done",
    ];
    assert_eq!(logged(&world, "api"), expected);
}

#[test]
fn a_long_silent_build_is_stalled_once_a_period_and_never_dead() {
    let world = crate::world();
    world.config(NO_DAEMON);
    let [api, web] = agents(&world, ["api", "web"]);
    web.prompt("go");
    web.ask_permission();
    api.prompt("build");
    world.config(&format!("{BRISK}events.stalled_after = '2s'\nstatus.stamp_life = '1s'"));
    let follow = world.hailer(["events", "--follow"]).spawn();
    follow.wait_for("api: stalled (no sign of life for ");
    assert_eq!(kinds(&world, "api"), ["stalled"]);
    api.hook("PostToolUse", json!({}));
    until("a second spell", || follow.stdout().matches("api: stalled").count() == 2);
    assert_eq!(kinds(&world, "api"), ["stalled", "stalled"]);
    assert_eq!(kinds(&world, "web"), ["question_asked"], "it waits for an answer");
}

#[test]
fn the_daemon_logs_a_death_and_a_long_rest_that_nobody_watches() {
    let world = crate::world();
    world.config(&format!("{BRISK}events.idle_after = '1ms'"));
    let [api] = agents(&world, ["api"]);
    script_name(&world, "cron");
    until("api to be idle", || kinds(&world, "api") == ["idle"]);
    api.kill();
    until("the daemon to leave", || world.hailer(["daemon", "status"]).json()["running"] == false);
    // Under a pause, `events` only reads.
    world.hailer(["pause"]).ok();
    assert_eq!(kinds(&world, "api"), ["idle", "dead"]);
    assert_eq!(kinds(&world, "cron"), [""; 0]);
}

#[test]
fn the_log_is_bounded_and_holds_no_token() {
    let world = crate::world();
    world.config("events.keep = 2");
    let [api] = agents(&world, ["api"]);
    let claimed = api.hailer(["coordinator", "claim"]).json();
    let token = claimed["token"].as_str().unwrap();
    api.prompt("go");
    reply(&api, "old");
    let input = json!({"command": format!("hailer roster --token {token}")});
    api.hook("PermissionRequest", json!({"tool_input": input}));
    reply(&api, &format!("it is {}.", &token[4..]));
    let expected = [
        "question_asked: may it use Bash? hailer roster --token hcw_[token]",
        "turn_end: it is [token].",
    ];
    assert_eq!(logged(&world, "api"), expected);
    for file in ["store.db", "store.db-wal"] {
        let bytes = std::fs::read(world.hailer_home().join("mail").join(file)).unwrap_or_default();
        assert!(!String::from_utf8_lossy(&bytes).contains(&token[4..]), "{file}");
    }
}

#[test]
fn following_prints_only_the_named_agents_events_as_json_lines() {
    let world = crate::world();
    world.config("daemon.safety_net = '1h'");
    let [api, web] = agents(&world, ["api", "web"]);
    reply(&api, "first");
    let follow = world.hailer(["events", "api", "--follow", "--json"]).spawn();
    follow.wait_for("first");
    reply(&web, "other");
    reply(&api, "second");
    let printed =
        eventually("two lines", || Some(follow.stdout()).filter(|it| it.contains("second")));
    let detail = |line| serde_json::from_str::<Value>(line).unwrap()["detail"].take();
    assert_eq!(printed.lines().map(detail).collect::<Vec<_>>(), ["first", "second"]);
}
