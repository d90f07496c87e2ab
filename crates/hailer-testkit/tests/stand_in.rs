//! The stand-in runs hooks as the real client does. A shell script plays hailer.

use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::UnixStream;

use hailer_testkit::{InboxState, Sealed, StandIn, Status};
use serde_json::{Value, json};

/// Logs each hook's input, and answers once from a file named after the event.
const HAILER: &str = r#"#!/bin/sh
[ "$1" = hook ] || exit 0
cat >>inputs
if [ -f "$2" ]; then cat "$2"; rm "$2"; fi
"#;

fn world() -> Sealed {
    let world = Sealed::without_hailer();
    let hailer = world.write("bin/hailer", HAILER);
    std::fs::set_permissions(hailer, PermissionsExt::from_mode(0o755)).unwrap();
    world
}

fn give(world: &Sealed, event: &str, text: &str) {
    let answer = json!({"hookSpecificOutput": {"hookEventName": event, "additionalContext": text}});
    world.write(world.project().join(event), answer.to_string());
}

fn lines(file: impl AsRef<std::path::Path>) -> Vec<Value> {
    let text = std::fs::read_to_string(file).unwrap();
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn ring(session: &StandIn, text: &str) -> std::io::Result<()> {
    let line = json!({"type": "user", "message": {"role": "user", "content": text}});
    writeln!(UnixStream::connect(session.socket())?, "{line}")
}

#[test]
fn its_commands_descend_from_a_process_named_claude() {
    let world = world();
    let api = StandIn::named(&world, "api");
    let script = "echo $HAILER_NAME $CLAUDE_CODE_SESSION_ID $CLAUDE_PID $(ps -o ppid= -p $PPID) \
                  $(basename $(ps -o comm= -p $CLAUDE_PID))";
    let printed = api.program("sh").args(["-c", script]).ok().stdout;
    assert_eq!(printed, format!("api {} {pid} {pid} claude\n", api.session_id(), pid = api.pid()));

    let nested = StandIn::builder(&world).inside(&api).headless().start();
    let printed = nested.program("sh").args(["-c", script]).ok().stdout;
    assert!(printed.starts_with(&format!("api {} {}", nested.session_id(), nested.pid())));
}

#[test]
fn a_ring_starts_a_turn_that_a_stop_hook_can_continue() {
    let world = world();
    let api = StandIn::start(&world);
    ring(&api, "ding").unwrap();
    assert_eq!(api.rings(), ["ding"]);

    give(&world, "UserPromptSubmit", "first");
    assert_eq!(api.answer_ring().text(), "first");
    give(&world, "Stop", "second");
    assert_eq!(api.stop().text(), "second");
    assert_eq!(api.status(), Some(Status::Busy));
    assert!(api.stop().is_empty());
    assert_eq!(api.status(), Some(Status::Idle));

    let inputs = lines(world.project().join("inputs"));
    assert_eq!(inputs[1]["prompt"], "ding");
    assert_eq!([&inputs[2]["stop_hook_active"], &inputs[3]["stop_hook_active"]], [false, true]);
    let transcript = lines(api.transcript().path());
    assert_eq!(transcript[2]["attachment"]["content"], json!(["first"]));
    assert_eq!(transcript[3]["parentUuid"], transcript[2]["uuid"]);
}

#[test]
fn a_deaf_inbox_drops_messages_and_a_closed_one_refuses_them() {
    let world = world();
    let api = StandIn::start(&world);
    api.set_inbox(InboxState::Deaf);
    ring(&api, "dropped").unwrap();
    api.set_inbox(InboxState::Closed);
    assert_eq!(ring(&api, "no").unwrap_err().kind(), std::io::ErrorKind::ConnectionRefused);
    api.set_inbox(InboxState::Listening);
    ring(&api, "heard").unwrap();
    api.answer_ring();
    assert_eq!(api.rings(), ["dropped", "heard"]);
    assert_eq!(lines(world.project().join("inputs"))[1]["prompt"], "heard");
}

#[test]
fn clear_changes_the_session_and_resume_changes_the_process() {
    let world = world();
    let api = StandIn::start(&world);
    let first = api.session_id();
    api.clear();
    let second = api.session_id();
    api.kill();
    assert_eq!(api.record()["sessionId"], second);
    let resumed = api.resume();
    assert_ne!(resumed.pid(), api.pid());
    resumed.exit();
    assert!(!resumed.record_path().exists());

    let step =
        |input: &Value| json!([input.get("source").or(input.get("reason")), input["session_id"]]);
    let steps: Value = lines(world.project().join("inputs")).iter().map(step).collect();
    let expected = json!([
        ["startup", first],
        ["clear", first],
        ["clear", second],
        ["resume", second],
        ["prompt_input_exit", second],
    ]);
    assert_eq!(steps, expected);
    assert_ne!(first, second);
}

#[test]
#[should_panic(expected = "the client would cut")]
fn an_answer_over_the_clients_limit_fails_the_test() {
    let world = world();
    give(&world, "PostToolUse", &"x".repeat(10_001));
    StandIn::start(&world).tool_call();
}
