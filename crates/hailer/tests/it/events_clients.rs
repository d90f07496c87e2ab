//! Each real client yields the events that the manual says it does, once each, with only the daemon looking.

use hailer_testkit::{Call, Edition, Gate, Model, OpenCode, Reply, Running, Sealed, Status, until};
use serde_json::{Value, json};

use crate::codex_scene::{self, set_up_codex};
use crate::events::kinds;
use crate::opencode;
use crate::scene::set_up_claude;

const FAILING: &str = "until test -e go; do sleep 0.1; done; exit 3";

fn tool(name: &str, input: Value) -> Reply {
    Reply::calls([Call::Tool { name: name.into(), input }])
}

fn question() -> Value {
    let options = json!([{"label": "a", "description": "a"}, {"label": "b", "description": "b"}]);
    let question = json!({"id": "q", "question": "Which db?", "header": "db", "options": options});
    json!({"questions": [question]})
}

fn follow(world: &Sealed) -> Running {
    world.hailer(["events", "--follow"]).spawn()
}

/// Waits for a line of that kind that holds the text.
#[track_caller]
fn expect(log: &Running, kind: &str, text: &str) {
    until(&format!("{kind} with {text:?}"), || {
        log.stdout().lines().any(|line| line.contains(&format!(": {kind} ")) && line.contains(text))
    });
}

/// The kinds in order, but for replies, whose number depends on when each notification lands.
fn rest(world: &Sealed) -> Vec<String> {
    kinds(world, "api").into_iter().filter(|kind| kind != "turn_end").collect()
}

#[test]
fn claude_code_yields_every_event() {
    let world = crate::world();
    let model = Model::start(&world);
    let Some(claude) = set_up_claude(&world, &model) else { return };
    let Some(tui) = claude.name("api").allow("Bash").tui() else { return };
    let log = follow(&world);
    let input = json!({"command": FAILING, "description": "the build", "run_in_background": true});
    model.on("build it", tool("Bash", input));
    model.on("running in background", Reply::text("it is building"));
    tui.prompt("build it");
    expect(&log, "task_started", "the build");
    expect(&log, "turn_end", "it is building");
    model.on("exit code 3", Reply::subagent("find the cause"));
    let digging = Gate::new();
    model.on("find the cause", Reply::text("a typo").held(&digging));
    model.on("<result>a typo", Reply::error(429));
    world.write("project/go", "");
    expect(&log, "task_failed", "exit code 3");
    expect(&log, "task_started", "a task");
    digging.release();
    expect(&log, "subagent_finished", "a typo");
    expect(&log, "error", "scripted failure");

    tui.wait_until(Status::Idle);
    let mut input = question();
    input["questions"][0].as_object_mut().unwrap().remove("id");
    input["questions"][0]["multiSelect"] = false.into();
    model.on("ask me", tool("AskUserQuestion", input));
    tui.prompt("ask me");
    expect(&log, "question_asked", "Which db?");
    tui.wait_until(Status::Waiting);
    let expected = [
        "task_started",
        "task_failed",
        "task_started",
        "subagent_finished",
        "error",
        "question_asked",
    ];
    assert_eq!(rest(&world), expected);
}

#[test]
fn codex_yields_every_event_and_shows_a_stuck_paste() {
    let world = crate::world();
    let model = Model::start(&world);
    let Some(codex) = set_up_codex(&world, &model) else { return };
    world.hailer(["setup-codex", "--title-id"]).ok();
    world.config("events.poll = '300ms'\ntyping.glance = '10s'");
    let Some(codex_scene::Agent { tui, .. }) = codex_scene::start(&world, &model, codex, "api")
    else {
        return;
    };
    let log = follow(&world);
    model.on("build it", tool("exec_command", json!({"cmd": FAILING, "yield_time_ms": 250})));
    model.on("Process running", Reply::text("it is building"));
    tui.prompt("build it");
    expect(&log, "task_started", "exit 3");
    expect(&log, "turn_end", "it is building");
    world.write("project/go", "");
    expect(&log, "task_failed", "exit code 3");

    model.on("dig in", Reply::subagent("find the cause"));
    let digging = Gate::new();
    model.on("find the cause", Reply::text("a typo").held(&digging));
    tui.prompt("dig in");
    expect(&log, "task_started", "find the cause");
    digging.release();
    expect(&log, "subagent_finished", "a typo");
    codex_scene::wait_until(&world, "api", "idle");
    model.on("break now", Reply::error(400));
    tui.prompt("break now");
    expect(&log, "error", "scripted failure");

    // A user's pattern finds the client's own notice, and a built-in one the paste.
    let pattern = "[[pattern]]\nevent = 'limit'\nline = '^■ .*scripted failure'";
    world.write(world.hailer_home().join("patterns.toml"), pattern);
    let tmux = world.tmux().unwrap();
    tmux.command(["set-buffer", &"a line of text\n".repeat(90)]);
    tmux.command(["paste-buffer", "-p", "-t", tui.pane.id()]);
    tui.pane.wait_for("[Pasted Content");
    // The error may be reported before the screen is idle enough to be read.
    let mut reports = String::new();
    while !["api: error", "api: limit", "api: paste"].iter().all(|it| reports.contains(it)) {
        reports += &world.hailer(["watch", "api", "--interval", "1"]).ok().stdout;
    }

    tui.pane.press("C-c");
    until("an empty box", || !tui.pane.capture().contains("[Pasted Content"));
    tui.pane.press("BTab");
    tui.pane.wait_for("Plan");
    model.on("ask me", tool("request_user_input", question()));
    tui.prompt("ask me");
    expect(&log, "question_asked", "Which db?");
    codex_scene::wait_until(&world, "api", "waiting");
    let (tasks, end) = (
        ["task_started", "task_failed", "task_started", "subagent_finished"],
        ["error", "limit", "paste", "question_asked"],
    );
    assert_eq!(rest(&world), [tasks, end].concat());
}

fn opencode_yields_its_events(edition: Edition) {
    let world = crate::world();
    let model = Model::start(&world);
    let Some(client) = OpenCode::find(&world, &model, edition) else { return };
    world.config("events.poll = '300ms'");
    let (tui, _) = opencode::start(&world, &model, client, edition, "api");
    let (log, mut expected) = (follow(&world), Vec::new());
    if edition != Edition::Version1 {
        model.on("build it", tool("shell", json!({"command": FAILING, "background": true})));
        model.on("to the background", Reply::text("it is building"));
        tui.prompt("build it");
        expect(&log, "task_started", "exit 3");
        expect(&log, "turn_end", "it is building");
        model.on("Exited with code 3", Reply::text("it broke"));
        world.write("project/go", "");
        expect(&log, "task_failed", "exit code 3");
        expect(&log, "turn_end", "it broke");
        expected = vec!["task_started", "task_failed"];
    }
    model.on("dig in", Reply::subagent("find the cause"));
    model.on("find the cause", Reply::text("a typo"));
    model.on("a typo", Reply::text("mended"));
    tui.prompt("dig in");
    expect(&log, "subagent_finished", "a typo");
    expect(&log, "turn_end", "mended");
    model.on("break now", Reply::error(400));
    tui.prompt("break now");
    expect(&log, "error", "scripted failure");

    model.on("mark it", Reply::shell("touch mark"));
    tui.prompt("mark it");
    expect(&log, "question_asked", "touch mark");
    model.script(|_| tool("question", question()));
    tui.pane.wait_for("Allow once");
    tui.pane.press("Enter");
    expect(&log, "question_asked", "Which db?");
    expected.extend(["subagent_finished", "error", "question_asked", "question_asked"]);
    assert_eq!(rest(&world), expected);
    assert_eq!(log.stdout().matches("turn_end \"mended").count(), 1);
}

#[test]
fn opencodes_service_yields_every_event() {
    opencode_yields_its_events(Edition::Service);
}

#[test]
fn a_standalone_opencode_yields_every_event() {
    opencode_yields_its_events(Edition::Standalone);
}

#[test]
fn opencode_1_yields_all_but_background_tasks() {
    opencode_yields_its_events(Edition::Version1);
}
