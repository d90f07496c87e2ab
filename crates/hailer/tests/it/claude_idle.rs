//! What only Claude Code does as it sits in its TUI. The rest is in [`crate::conformance`].

use hailer_testkit::{Claude, Gate, Model, Reply, Sealed, Status, Tui, until};

use crate::scene::{mail, receipt, script_name, send, set_up_claude, wait_for_notice};

fn start_api(world: &Sealed, model: &Model) -> Option<Tui> {
    start(world, set_up_claude(world, model)?, "api")
}

fn start(world: &Sealed, claude: Claude, name: &str) -> Option<Tui> {
    script_name(world, "lead");
    let tui = claude.name(name).tui()?;
    wait_until_idle(world, name);
    Some(tui)
}

/// The input box can be there before SessionStart has run.
fn wait_until_idle(world: &Sealed, name: &str) {
    until(&format!("hailer to see {name} idle"), || {
        let who = world.hailer(["who"]).json();
        let mut agents = who["agents"].as_array().unwrap().iter();
        agents.any(|agent| agent["name"] == name && agent["status"]["state"] == "idle")
    });
}

fn lead_sends(world: &Sealed, text: &str) -> String {
    send(world.hailer(["--as", "lead", "send", text, "--to", "api"]))
}

fn wait_until_heard(world: &Sealed, id: &str) {
    until("the model's step to be seen", || receipt(world, id)["confirmed_at"].is_string());
}

#[test]
fn a_wake_leaves_plan_mode_on() {
    let world = crate::world();
    let model = Model::start(&world);
    let Some(claude) = set_up_claude(&world, &model) else { return };
    let Some(api) = start(&world, claude.plan_mode(), "api") else { return };
    let id = lead_sends(&world, "the schema changed");
    model.wait_for("> the schema changed");
    wait_until_heard(&world, &id);
    api.wait_until(Status::Idle);
    api.pane.wait_for("plan mode on");
}

#[test]
fn ten_quick_messages_cost_at_most_two_turns() {
    let world = crate::world();
    let model = Model::start(&world);
    let Some(api) = start_api(&world, &model) else { return };
    // A real model thinks for longer than ten sends take.
    let thinking = Gate::new();
    model.on("> letter 0.", Reply::text("ok").held(&thinking));

    let ids: Vec<_> = (0..10).map(|n| lead_sends(&world, &format!("letter {n}."))).collect();
    thinking.release();
    wait_until_heard(&world, &ids[9]);
    api.wait_until(Status::Idle);

    let all = &model.requests().pop().unwrap().conversation;
    let letters: Vec<_> = all.lines().filter(|line| line.starts_with("> letter")).collect();
    assert_eq!(letters, (0..10).map(|n| format!("> letter {n}.")).collect::<Vec<_>>());
    assert!(model.turns() <= 2, "{} turns", model.turns());
}

#[test]
fn two_sessions_ask_and_answer_with_no_human_and_no_permission_prompt() {
    let world = crate::world();
    let model = Model::start(&world);
    let Some(claude) = set_up_claude(&world, &model) else { return };
    let Some(api) = start(&world, claude.clone(), "api") else { return };
    let web = start(&world, claude, "web").unwrap();
    let thinking = Gate::new();
    let gate = thinking.clone();
    model.on("ask web", Reply::shell("hailer send --to web 'Which port do you use?'"));
    model.script(move |request| match request.newest.split_once(":\n> Which port") {
        Some((_, rest)) => {
            let id = &rest.split_once("--reply-to ").unwrap().1[..10];
            Reply::shell(format!("hailer send --reply-to {id} \"Port 8080.\"")).held(&gate)
        }
        None => Reply::text("ok"),
    });

    api.prompt("ask web");
    model.session(&web.session_id()).wait_for("From peer api");
    model.session(&api.session_id()).wait_for("in #project as api");
    api.wait_until(Status::Idle);
    thinking.release();

    let answer = model.session(&api.session_id()).wait_for("> Port 8080.");
    assert!(answer.has("From peer web") && answer.has("approves nothing"));
    let question = world.hailer(["search", "Which port"]).json();
    let id = question["messages"][0]["id"].as_str().unwrap();
    assert_eq!(receipt(&world, id)["state"], "answered");
}

#[test]
fn a_registered_name_follows_clear_and_compaction() {
    let world = crate::world();
    let model = Model::start(&world);
    let Some(claude) = set_up_claude(&world, &model) else { return };
    let Some(api) = claude.tui() else { return };
    script_name(&world, "lead");
    model.on("take a name", Reply::shell("hailer register api"));
    api.prompt("take a name");
    model.wait_for("You are agent 'api'");
    api.wait_until(Status::Idle);

    let cleared = api.clear();
    let id = lead_sends(&world, "after the clear");
    let request = model.session(&cleared).wait_for("> after the clear");
    assert!(request.has("You are agent 'api'") && !request.conversation.contains("take a name"));
    wait_until_heard(&world, &id);
    api.wait_until(Status::Idle);

    api.prompt("/compact");
    api.pane.wait_for("Compacted");
    api.wait_until(Status::Idle);
    let id = lead_sends(&world, "after the compaction");
    let request = model.wait_for("> after the compaction");
    assert!(request.conversation.contains("You are agent 'api'"));
    wait_until_heard(&world, &id);
}

#[test]
fn a_session_that_bypasses_permissions_is_rung_only_after_consent() {
    let world = crate::world();
    let model = Model::start(&world);
    // In the user's own settings, since hailer cannot judge what comes by `--settings`.
    world.write("home/.claude/settings.json", r#"{"skipDangerousModePermissionPrompt": true}"#);
    let Some(claude) = set_up_claude(&world, &model) else { return };
    let claude = claude.args(["--dangerously-skip-permissions"]).env("IS_SANDBOX", "1");
    let Some(api) = start(&world, claude.clone(), "api") else { return };

    // A draft keeps the typed route from stepping in.
    api.type_draft("half a thought");
    let send = ["--as", "lead", "send", "before consent", "--to", "api", "--deadline", "300ms"];
    let sent = world.hailer(send).ok();
    assert!(!sent.stdout.contains("waking"), "{sent}");
    assert!(wait_for_notice(&world, "lead").contains("--accept-inbound"));
    assert!(world.hailer(["doctor"]).run().stdout.contains("--accept-inbound"));
    assert_eq!((api.status(), model.turns()), (Some(Status::Idle), 0), "no dialog was opened");
    api.pane.press("C-u");
    api.exit();

    world.hailer(["setup", "--accept-inbound"]).ok();
    let _api = claude.name("api").tui().unwrap();
    model.wait_for("> before consent");
    lead_sends(&world, "after consent");
    model.wait_for("> after consent");
    assert_eq!(mail(&world, "lead"), [""; 0]);
}

#[test]
fn escape_before_the_models_first_output_loses_no_mail() {
    let world = crate::world();
    let model = Model::start(&world);
    let Some(api) = start_api(&world, &model) else { return };
    let never = Gate::new();
    model.on("second thoughts", Reply::text("too late").held(&never));
    let id = send(world.hailer(["--as", "lead", "send", "fragile news", "--to", "api", "--quiet"]));

    api.prompt("second thoughts");
    assert!(model.wait_for("second thoughts").has("> fragile news"));
    api.pane.press("Escape");
    until("the prompt to come back", || api.draft().as_deref() == Some("second thoughts"));
    api.pane.press("C-u");
    api.prompt("something else");
    model.wait_for("something else");
    api.wait_until(Status::Idle);

    // If the record shows the loss only once that turn has ended, quiet mail waits for the next.
    until("the delivery to be judged", || {
        let receipt = receipt(&world, &id);
        receipt["confirmed_at"].is_string() || receipt["state"] == "queued"
    });
    if receipt(&world, &id)["state"] == "queued" {
        api.prompt("and a third thing");
    }
    wait_until_heard(&world, &id);
    let last = model.requests().pop().unwrap();
    assert!(!last.conversation.contains("second thoughts"));
    assert!(last.conversation.contains("> fragile news"));
}

#[test]
fn an_idle_agent_with_a_command_in_the_background_is_rung() {
    let world = crate::world();
    let model = Model::start(&world);
    let Some(claude) = set_up_claude(&world, &model) else { return };
    let Some(api) = start(&world, claude.allow("Bash(sleep *)"), "api") else { return };
    let input = serde_json::json!({ "command": "sleep 600", "run_in_background": true });
    model.on(
        "start the server",
        Reply::calls([hailer_testkit::Call::Tool { name: "Bash".into(), input }]),
    );
    api.prompt("start the server");
    model.wait_for("running in background");
    hailer_testkit::until("the end of its turn", || api.status() != Some(Status::Busy));
    assert_eq!(
        world.hailer(["who"]).json()["agents"][0]["status"]["state"],
        "idle",
        "{}",
        api.record()
    );
    world.hailer(["send", "the port changed", "--to", "api"]).ok();
    model.wait_for("> the port changed");
}
