//! The real Claude Code against the scripted model, with no hailer.

use hailer_testkit::{Call, Claude, Gate, Model, Reply, Sealed, StandIn, Status};
use serde_json::{Value, json};

#[test]
fn a_headless_session_runs_tools_and_shows_the_model_hook_context() {
    let world = Sealed::without_hailer();
    let model = Model::start(&world);
    let Some(claude) = Claude::find(&world, &model) else { return };
    let context = json!({"hookEventName": "PostToolUse", "additionalContext": "from the hook"});
    let hook = format!("echo '{}'", json!({"hookSpecificOutput": context}));
    let calls = ["echo one", "printenv CLAUDE_CODE_SESSION_ID"].map(|c| Call::Shell(c.into()));
    model.on("please begin", Reply::calls(calls));
    model.on("from the hook", Reply::text("all done"));

    let session = claude.clone().allow("Bash").hook("PostToolUse", &hook).headless("please begin");
    let id = session.session_id.clone();
    assert_eq!(session.wait().ok().stdout, "all done\n");
    assert_eq!(model.session(&id).wait_for("from the hook").tool_results, ["one", &id]);
    assert_eq!(model.turns(), 1);

    model.on("once more", Reply::error(429));
    let failed = claude.resume(&id).headless("once more").wait().exits(1);
    assert!(failed.stdout.contains("429"), "{failed}");
    assert!(model.session(&id).wait_for("once more").conversation.contains("all done"));
    assert_eq!(model.refused(), [""; 0]);
}

#[test]
fn a_sub_agents_requests_are_told_from_its_parents() {
    let world = Sealed::without_hailer();
    let model = Model::start(&world);
    let Some(claude) = Claude::find(&world, &model) else { return };
    model.script(|request| match request.has("delegate this") {
        true => Reply::subagent("the small task"),
        false => Reply::text("ok"),
    });
    claude.bypass_permissions().headless("delegate this").wait().ok();
    assert!(!model.wait_for("delegate this").from_subagent);
    assert!(model.wait_for("the small task").from_subagent);
}

#[test]
fn the_tui_reports_its_status_and_keeps_a_draft_when_rung() {
    let world = Sealed::without_hailer();
    let model = Model::start(&world);
    let Some(tui) = Claude::find(&world, &model).and_then(Claude::tui) else { return };
    let gate = Gate::new();
    model.on("make a file", Reply::shell("touch made").held(&gate));

    tui.prompt("make a file");
    gate.wait_until_reached();
    tui.wait_until(Status::Busy);
    gate.release();
    tui.wait_until(Status::Waiting);
    tui.pane.wait_for("Do you want to proceed?");
    tui.pane.press("Escape");
    tui.wait_until(Status::Idle);

    let cleared = model.session(&tui.clear());
    tui.type_draft("half a thought");
    tui.ring("ding dong");
    cleared.wait_for("ding dong");
    tui.wait_until(Status::Idle);
    assert_eq!(tui.draft().as_deref(), Some("half a thought"));
    assert_eq!((cleared.turns(), model.turns()), (1, 2));

    tui.pane.press("C-u");
    tui.exit();
    assert_eq!(tui.status(), None);
}

#[test]
fn sessions_start_side_by_side_in_different_folders_and_resume() {
    let world = Sealed::without_hailer();
    let model = Model::start(&world);
    let Some(claude) = Claude::find(&world, &model) else { return };
    let Some(first) = claude.clone().tui() else { return };
    let other = world.folder("other");
    world.program("git").arg("init").cwd(&other).ok();
    let second = claude.clone().cwd(other).bypass_permissions().tui().unwrap();

    let id = first.session_id();
    first.prompt("for the first");
    second.prompt("for the second");
    model.session(&second.session_id()).wait_for("for the second");
    model.session(&id).wait_for("for the first");
    first.wait_until(Status::Idle);
    first.exit();

    let resumed = claude.resume(&id).tui().unwrap();
    assert_eq!(resumed.session_id(), id);
    resumed.prompt("back again");
    assert!(model.session(&id).wait_for("back again").conversation.contains("for the first"));
}

#[test]
fn the_stand_in_says_nothing_that_the_real_client_does_not() {
    let world = Sealed::without_hailer();
    let model = Model::start(&world);
    let Some(claude) = Claude::find(&world, &model) else { return };
    let events = ["UserPromptSubmit", "PostToolUse", "PostToolUseFailure", "Stop", "SessionEnd"];
    let claude = events.iter().fold(claude, |c, event| c.hook(event, &format!("cat >{event}")));
    let gate = Gate::new();
    let calls = ["env >environment", "exit 3"].map(|command| Call::Shell(command.into()));
    model.on("please begin", Reply::calls(calls).held(&gate));
    let session = claude.allow("Bash").headless("please begin");
    gate.wait_until_reached();
    let record = hailer_testkit::eventually("a status", || session.status().and(session.record()));
    gate.release();
    session.wait().ok();

    let stand_in = StandIn::builder(&world).headless().without_session_start().start();
    let read = |name: &str| std::fs::read_to_string(world.project().join(name)).unwrap();
    assert_same_shape(&stand_in.record(), &record);
    for key in ["version", "kind", "entrypoint", "cwd"] {
        assert_eq!(stand_in.record()[key], record[key]);
    }
    for event in events {
        let real = serde_json::from_str(&read(event)).unwrap();
        assert_same_shape(&stand_in.hook_input(event, json!({})), &real);
    }
    let real = read("environment");
    for line in stand_in.program("env").ok().stdout.lines().filter(|line| line.contains("CLAUDE")) {
        let (key, value) = line.split_once('=').unwrap();
        let wanted = if value.len() == 1 { line.into() } else { format!("{key}=") };
        assert!(real.lines().any(|line| line.starts_with(&wanted)), "no {wanted} in {real}");
    }
}

fn assert_same_shape(imitation: &Value, real: &Value) {
    for (key, value) in imitation.as_object().unwrap() {
        let kind = real.get(key).map(std::mem::discriminant);
        assert_eq!(kind, Some(std::mem::discriminant(value)), "{key} in {real}");
    }
}
