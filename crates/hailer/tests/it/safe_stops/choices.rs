//! An agent comes back as its user left it, and gives no child more than it has. The clients are real, and
//! the proof is what their models receive.

use std::sync::Arc;
use std::time::{Duration, Instant};

use hailer_testkit::{
    Claude, Edition, Model, OpenCode, PATIENCE, Pane, Reply, Request, Sealed, Tmux, eventually,
    eventually_within, kill, until,
};
use serde_json::{Value, json};

use crate::codex_scene::{set_up_codex, wait_until};
use crate::spawn_scene::{hears, lead, puppets, slowly, stage};
use crate::terminal::refused;

/// Starts `api` at a shell, as its user would.
fn by_hand(world: &Sealed, tmux: &Tmux, model: &Model, command: &str) -> Pane {
    let pane = tmux.shell();
    pane.type_line(&format!("HAILER_NAME=api {command}"));
    receives(model, "hello");
    wait_until(world, "api", "idle");
    pane
}

#[track_caller]
fn receives(model: &Model, text: &str) -> Arc<Request> {
    eventually_within(4 * PATIENCE, &format!("the model to receive {text:?}"), || {
        model.requests().into_iter().find(|request| request.has(text))
    })
}

/// Types a line, and Enter as a key of its own.
fn enter(pane: &Pane, line: &str) {
    pane.type_text(line);
    pane.wait_for(line);
    pane.press("End");
    pane.press("Enter");
}

/// Agrees to each dialog until the screen shows `done`. Clients refuse keys that come faster than a person's.
#[track_caller]
fn agree_until(pane: &Pane, done: &str) {
    let (mut earlier, mut changed) = (String::new(), Instant::now());
    until(&format!("the screen to show {done:?}"), || {
        let screen = pane.capture();
        if screen != earlier {
            (earlier, changed) = (screen, Instant::now());
        } else if changed.elapsed() > Duration::from_secs(1) {
            pane.press(if earlier.contains("❯ No") { "Down" } else { "Enter" });
            changed = Instant::now();
        }
        earlier.contains(done)
    });
}

/// Kills it once it is idle.
#[track_caller]
fn crash(world: &Sealed) {
    let plan =
        || world.hailer(["respawn", "api", "--dry-run", "--ignore-cooldown", "--json"]).run();
    let plan = eventually("api to be proven idle", || Some(plan()).filter(|plan| plan.code == 0));
    kill(plan.json()["old_pid"].as_u64().unwrap().try_into().unwrap());
}

/// Has the supervisor bring it back from a crash. Returns the first request after that.
#[track_caller]
fn recovered(world: &Sealed, model: &Model) -> Arc<Request> {
    until("it to be supervised", || lead(world, &["supervise", "api"]).run().code == 0);
    crash(world);
    let request = receives(model, "after a crash");
    hears(world, "lead", "api is ready");
    world.hailer(["supervise", "api", "--off"]).ok();
    request
}

#[track_caller]
fn fresh(world: &Sealed, model: &Model) -> Arc<Request> {
    wait_until(world, "api", "idle");
    let respawn =
        ["respawn", "api", "--ignore-cooldown", "--force-busy", "--prompt", "start afresh"];
    slowly(lead(world, &respawn));
    receives(model, "start afresh")
}

#[test]
fn claude_code_comes_back_with_the_mode_model_effort_and_folders_that_its_user_chose() {
    let world = crate::world();
    let (model, Some(tmux)) = (Model::start(&world), stage(&world, "task.idle = '10m'")) else {
        return;
    };
    let Some(claude) = Claude::find(&world, &model) else { return };
    claude.for_spawning();
    world.hailer(["setup", "--client", "claude"]).ok();
    let command = "claude --permission-mode acceptEdits --model sonnet --effort high hello";
    let pane = by_hand(&world, &tmux, &model, command);
    let extra = world.folder("extra").display().to_string();

    enter(&pane, "/model opus");
    agree_until(&pane, "Set model to");
    enter(&pane, "/effort max");
    pane.wait_for("Set effort level to max");
    enter(&pane, &format!("/add-dir {extra}"));
    agree_until(&pane, "as a working directory for");
    // No prompt follows, so only the screen tells of this.
    pane.press("BTab");
    pane.wait_for("plan mode on");

    let is_as_left = |request: &Request| {
        let body = request.body.to_string();
        assert!(request.body["model"].to_string().contains("opus"), "{}", request.body["model"]);
        assert!(body.contains(r#""effort":"max""#) && body.contains(&extra));
        assert!(body.contains("Plan mode is active") && !body.contains("Exited Plan Mode"));
    };
    let resumed = recovered(&world, &model);
    assert!(resumed.conversation.contains("hello"));
    is_as_left(&resumed);
    is_as_left(&fresh(&world, &model));
}

#[test]
fn a_child_and_a_run_get_the_mode_that_claude_code_has_now() {
    let world = crate::world();
    let config = "task.idle = '10m'\nruns.wake_on_message = true\nruns.gather = '10ms'";
    let (model, Some(tmux)) = (Model::start(&world), stage(&world, config)) else { return };
    let Some(claude) = Claude::find(&world, &model) else { return };
    claude.for_spawning();
    world.hailer(["setup", "--client", "claude"]).ok();
    let pane = by_hand(&world, &tmux, &model, "claude --permission-mode acceptEdits hello");
    pane.press("BTab");
    pane.wait_for("plan mode on");

    pane.type_text("!");
    enter(&pane, "hailer spawn kid --prompt 'work for kid'");
    // The ring for its task may come first, and a turn that a ring starts is not told the mode (2.1.358).
    let kickoff = receives(&model, "started this session as agent 'kid'");
    assert!(kickoff.body.to_string().contains("Plan mode is active"));
    pane.wait_for("Spawned kid");

    crash(&world);
    // A sandboxed command can do this.
    let forged =
        world.write("project/forged.jsonl", json!({"permissionMode": "acceptEdits"}).to_string());
    let forge = "UPDATE sessions SET transcript = CAST(? AS BLOB)";
    crate::upkeep::store(&world).execute(forge, [forged.to_str()]).unwrap();
    lead(&world, &["send", "--to", "api", "wake up"]).ok();
    let body = receives(&model, "wake up").body.to_string();
    assert!(body.contains("Plan mode is active") && !body.contains("Exited Plan Mode"));
}

#[test]
fn only_its_own_record_of_this_run_widens_a_mode_and_a_wrapper_never_does() {
    let world = crate::world();
    let Some((_tmux, puppets)) = puppets(&world, "") else { return };
    let record = |run, mode: &str, at: jiff::Timestamp| {
        let file = format!(".claude/projects/p/{}.jsonl", puppets.run(run).session_id());
        let entry = json!({"type": "user", "permissionMode": mode, "timestamp": at});
        world.write(world.home().join(file), format!("{entry}\n"));
    };
    let line =
        |name| world.hailer(["respawn", name, "--dry-run"]).json()["launch_line"].to_string();
    world.hailer(["spawn", "api", "--cmd", "claude --permission-mode plan"]).ok();
    record(0, "bypassPermissions", jiff::Timestamp::UNIX_EPOCH);
    assert!(line("api").contains("claude --permission-mode plan --"));
    record(0, "acceptEdits", jiff::Timestamp::now());
    assert!(line("api").contains("claude --permission-mode acceptEdits --"));

    world.hailer(["spawn", "web", "--cmd", "env claude --permission-mode auto"]).ok();
    record(1, "plan", jiff::Timestamp::now());
    assert!(line("web").contains("auto --permission-mode plan --"));
    world.hailer(["spawn", "db", "--cmd", "env claude --dangerously-skip-permissions"]).ok();
    record(2, "plan", jiff::Timestamp::now());
    refused(world.hailer(["respawn", "db"]), "wider permissions");
}

#[test]
fn codex_comes_back_in_the_sandbox_that_its_user_chose() {
    let world = crate::world();
    let model = Model::start(&world);
    let Some(codex) = set_up_codex(&world, &model) else { return };
    codex.for_spawning();
    let Some(tmux) = stage(&world, "task.idle = '10m'") else { return };
    let pane = by_hand(&world, &tmux, &model, "codex --yolo hello");
    enter(&pane, "/permissions");
    pane.wait_for("4. Read Only");
    pane.press("4");
    let recorded =
        world.program("grep").args(["-rq", ":read-only"]).arg(world.home().join(".codex/sessions"));
    until("the choice to be made", || recorded.clone().run().code == 0);

    for cue in ["after a crash", "start afresh"] {
        model.on(cue, Reply::shell(format!("touch written; echo 'tried {}'", cue.len())));
    }
    recovered(&world, &model);
    receives(&model, "tried 13");
    fresh(&world, &model);
    receives(&model, "tried 12");
    assert!(!world.project().join("written").exists());
}

#[test]
fn codex_comes_back_with_the_model_and_plan_mode_that_its_user_chose() {
    let world = crate::world();
    let model = Model::start(&world);
    let Some(codex) = set_up_codex(&world, &model) else { return };
    codex.for_spawning();
    let Some(tmux) = stage(&world, "task.idle = '10m'") else { return };
    let pane = by_hand(&world, &tmux, &model, "codex --model first hello");
    enter(&pane, "/model");
    agree_until(&pane, "Model changed to");
    let screen = pane.capture();
    let name = screen.split_once("Model changed to").unwrap().1.split_whitespace().next().unwrap();
    pane.press("BTab");
    let sessions = world.home().join(".codex/sessions");
    let recorded = world.program("grep").args(["-rq", r#""mode":"plan""#]).arg(&sessions);
    until("the choice to be made", || recorded.clone().run().code == 0);

    // The scripted server does not read the requests of Codex's own models, so its record of each turn is the proof.
    let turns = world.program("grep").args(["-rh", r#""type":"turn_context""#]).arg(sessions);
    let has_turn = |place: &str, value: &str| {
        until(&format!("a turn of {name} with {value}"), || {
            let fits = |turn: &Value| {
                turn["payload"]["model"] == name && turn.pointer(place) == Some(&value.into())
            };
            turns.clone().run().json_lines().iter().any(fits)
        });
    };
    until("it to be supervised", || lead(&world, &["supervise", "api"]).run().code == 0);
    crash(&world);
    has_turn("/payload/collaboration_mode/mode", "plan");
    hears(&world, "lead", "api is ready");
    slowly(lead(&world, &["respawn", "api", "--ignore-cooldown", "--force-busy"]));
    has_turn("/payload/sandbox_policy/type", "read-only");
}

/// Its user goes from Build to Plan, with a prompt after that or without.
fn opencode(edition: Edition, options: &str, key: &str, prompts: bool) {
    let world = crate::world();
    let config = format!("task.idle = '10m'\nwake.confirm = '2s'\nflags.opencode = [{options}]");
    let (model, Some(tmux)) = (Model::start(&world), stage(&world, &config)) else { return };
    let Some(opencode) = OpenCode::find(&world, &model, edition) else { return };
    opencode.for_spawning();
    world.hailer(["setup", "--client", "opencode"]).ok();
    slowly(lead(&world, &["spawn", "api", "--client", "opencode", "--prompt", "hello"]));
    let plans = |request: &Request| request.body.to_string().to_lowercase().contains("plan mode");
    assert!(!plans(&receives(&model, "hello")));
    wait_until(&world, "api", "idle");
    let screen = || tmux.command(["capture-pane", "-p", "-t", "agent-api"]);
    let press = |keys: &str| tmux.command(["send-keys", "-t", "agent-api", keys]);
    until("its window", || screen().contains("Build ·"));
    press(key);
    until("Plan to be chosen", || screen().contains("Plan ·"));
    if prompts {
        press("think first");
        until("the draft", || screen().contains("think first"));
        press("Enter");
        assert!(plans(&receives(&model, "think first")));
    }
    let resumed = recovered(&world, &model);
    assert!(plans(&resumed) && !resumed.body.to_string().contains("from plan to build"));
    until("its window to show Plan", || screen().contains("Plan ·"));
    assert!(plans(&fresh(&world, &model)));
}

#[test]
fn opencode_2_comes_back_with_the_agent_that_its_user_chose() {
    opencode(Edition::Service, "", "BTab", false);
}

#[test]
fn opencode_1_comes_back_with_the_agent_that_its_user_chose() {
    opencode(Edition::Version1, "'--agent', 'build'", "Tab", true);
}

#[test]
fn opencode_1_comes_back_in_plan_though_no_prompt_followed_the_switch() {
    opencode(Edition::Version1, "", "Tab", false);
}

#[test]
fn added_folders_are_kept_beside_a_file_of_settings_and_a_run_with_another_model_keeps_the_mode() {
    let world = crate::world();
    let config = "task.idle = '10m'\nruns.gather = '10ms'";
    let (model, Some(tmux)) = (Model::start(&world), stage(&world, config)) else { return };
    let Some(claude) = Claude::find(&world, &model) else { return };
    claude.for_spawning();
    world.hailer(["setup", "--client", "claude"]).ok();
    let file = world.write("mine.json", r#"{"env": {"MINE": "made up"}}"#);
    let command =
        format!("claude --permission-mode acceptEdits --settings {} hello", file.display());
    let pane = by_hand(&world, &tmux, &model, &command);
    let extra = world.folder("extra").display().to_string();
    enter(&pane, &format!("/add-dir {extra}"));
    agree_until(&pane, "as a working directory for");
    let recorded = world.program("grep").args(["-rq", "as a working directory for"]);
    let recorded = recorded.arg(world.home().join(".claude/projects"));
    until("the choice to be on record", || recorded.clone().run().code == 0);
    fresh(&world, &model);
    until("its successor's model to be told of the folder", || {
        model.requests().iter().any(|it| it.body.to_string().contains(&extra))
    });

    wait_until(&world, "api", "idle");
    pane.press("BTab");
    pane.wait_for("plan mode on");
    let waking = world.hailer(["wake", "api", "--model", "sonnet"]).json();
    assert_eq!(waking["flags"], json!(["--model", "sonnet", "--permission-mode", "plan"]));
    crash(&world);
    lead(&world, &["send", "--to", "api", "wake up"]).ok();
    let run = receives(&model, "wake up");
    assert!(run.body["model"].to_string().contains("sonnet"));
    assert!(run.body.to_string().contains("Plan mode is active"));
}

#[test]
fn claude_code_comes_back_without_asking_again_about_a_folder_that_its_user_agreed_to() {
    let world = crate::world();
    let (model, Some(tmux)) = (Model::start(&world), stage(&world, "task.idle = '10m'")) else {
        return;
    };
    let Some(claude) = Claude::find(&world, &model) else { return };
    claude.for_spawning();
    world.hailer(["setup", "--client", "claude"]).ok();
    let (pane, extra) = (tmux.shell(), world.folder("extra").display().to_string());
    pane.type_line(&format!("HAILER_NAME=api claude --add-dir {extra} -- hello"));
    pane.wait_for("Yes, add it");
    agree_until(&pane, "❯ hello");
    wait_until(&world, "api", "idle");
    recovered(&world, &model);
    assert!(fresh(&world, &model).body.to_string().contains(&extra));
}
