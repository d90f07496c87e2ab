//! The gate at the end of a turn, the prompts before it, and `rearm`.

use hailer_testkit::{Call, Model, Reply, Sealed, StandIn, Status, until};
use insta::assert_snapshot;

use crate::roster::standing;
use crate::scene::*;
use crate::waiting::blocked;

/// A session that takes no rings.
fn unwakeable(world: &Sealed, name: &str) -> StandIn {
    let agent = StandIn::builder(world).name(name).bypass_permissions().start();
    agent.prompt("work");
    agent
}

#[test]
fn the_gate_holds_a_deaf_agents_turn_once_and_names_the_repair() {
    let world = crate::world();
    let api = unwakeable(&world, "api");
    assert!(api.stop().is_empty(), "it is on no roster");
    api.prompt("work");
    assert_snapshot!(said(api.hailer(["roster", "enrol"])), @"On the roster of #project: NEVER_STARTED. Nothing can wake you. Before anything else, start `hailer wait` as a background command (or loop on the MCP tool await_my_turn), and again each time that it returns.");
    assert_snapshot!(api.stop().block.unwrap(), @"[hailer] api is on a roster but is not listening: NEVER_STARTED in #project. No mail is lost, but nothing can wake you. Start `hailer wait` as a background command (or loop on the MCP tool await_my_turn), and again each time that it returns.");
    let second = api.stop();
    assert!(
        second.is_empty()
            && second.answer["systemMessage"].as_str().unwrap().contains("/rearm-watch")
    );

    api.prompt("more work");
    world.hailer(["send", "hello", "--to", "api"]).ok();
    let with_mail = api.stop().block.unwrap();
    assert!(with_mail.contains("> hello") && with_mail.contains("is not listening"), "{with_mail}");
    let waiting = blocked(&world, api.hailer(["wait"]));
    assert!(api.stop().answer.is_null());
    world.hailer(["send", "next", "--to", "api"]).ok();
    assert!(
        waiting
            .wait()
            .ok()
            .stdout
            .starts_with("[hailer] This wait is over, and nothing else can wake you.")
    );
}

#[test]
fn hailer_is_silent_when_all_is_well() {
    let world = crate::world();
    let [api] = agents(&world, ["api"]);
    api.hailer(["roster", "enrol"]).ok();
    for _ in 0..2 {
        assert!(
            [api.prompt("work"), api.tool_call(), api.tool_call(), api.stop()]
                .iter()
                .all(|given| given.answer.is_null())
        );
    }
    assert_snapshot!(said(api.hailer(["rearm"])), @"You are 'api': wakeable in #project. There is nothing to do.");
}

#[test]
fn a_roster_that_cannot_be_read_gives_a_notice_and_holds_nothing() {
    let world = crate::world();
    world.config(NO_DAEMON);
    let api = unwakeable(&world, "api");
    api.hailer(["roster", "enrol"]).ok();
    api.tool_call();
    let store = rusqlite::Connection::open(world.hailer_home().join("mail/store.db")).unwrap();
    store.pragma_update(None, "user_version", 99).unwrap();
    let given = api.stop();
    assert!(
        given.is_empty()
            && given.answer["systemMessage"].as_str().unwrap().contains("could not check")
    );
}

#[test]
fn a_starting_session_is_told_of_its_rosters_and_of_a_missing_gate() {
    let world = crate::world();
    let [api] = agents(&world, ["api"]);
    api.hailer(["roster", "enrol"]).ok();
    assert!(api.clear().text().contains("Stop hook is missing"));
    world.hailer(["setup", "--client", "claude"]).ok();
    let greeting = api.clear().text();
    assert!(
        greeting.contains("You are on the roster of #project") && !greeting.contains("missing"),
        "{greeting}"
    );
}

#[test]
fn rearm_gives_a_nameless_session_the_name_that_is_missing_from_the_roster() {
    let world = crate::world();
    let [api, _web] = agents(&world, ["api", "web"]);
    api.hailer(["roster", "require", "api", "web"]).ok();
    let fresh = StandIn::start(&world);
    fresh.hailer(["rearm"]).run().exits(1);
    api.kill();
    assert_snapshot!(said(fresh.hailer(["rearm"])), @"You are 'api' again, with its unread mail: wakeable in #project. There is nothing to do.");
}

#[test]
fn real_claude_code_is_gated_once_repairs_itself_ends_its_turn_and_hears_its_mail() {
    let world = crate::world();
    world.config("wake.turn_end = '1m'\nmail.deadline = '1h'");
    let model = Model::start(&world);
    // With rings refused, only a wait can reach it.
    world.write("home/.claude/settings.json", r#"{"crossSessionInbound": "refuse"}"#);
    let Some(api) = set_up_claude(&world, &model).and_then(|claude| claude.name("api").tui())
    else {
        return;
    };
    script_name(&world, "lead");
    until("its name", || {
        world.hailer(["roster", "require", "api", "--as", "lead"]).run().code == 0
    });

    let gate = hailer_testkit::Gate::new();
    let in_background = serde_json::json!({ "command": "hailer wait", "run_in_background": true });
    model.on(
        "is not listening",
        Reply::calls([Call::Tool { name: "Bash".into(), input: in_background }]),
    );
    model.on("running in background", Reply::text("listening").held(&gate));
    api.prompt("hello");
    gate.wait_until_reached();
    until("its wait", || standing(&world, "api") == "watching");
    gate.release();
    api.pane.wait_for("listening\n");
    until("the end of its turn", || api.status() != Some(Status::Busy));
    assert_eq!(model.times_given("is not listening"), 1);

    model.script(|request| {
        match request.newest.split_once("<output-file>").and_then(|(_, rest)| rest.split_once('<'))
        {
            Some((file, _)) => Reply::calls([Call::Tool {
                name: "Read".into(),
                input: serde_json::json!({ "file_path": file }),
            }]),
            None => Reply::text("ok"),
        }
    });
    world.hailer(["send", "are you there?", "--to", "api", "--as", "lead"]).ok();
    assert!(model.wait_for("> are you there?").has("Start the next one first"));
}
