//! How the end of a session is named and dated.

use hailer_testkit::{Edition, Model, OpenCode, Pane, Sealed, Signal, StandIn, until};
use jiff::Timestamp;
use serde_json::Value;

use crate::codex_scene::{set_up_codex, wait_until};
use crate::spawn_scene::{hears, lead, puppets, stage};

fn status(world: &Sealed) -> Value {
    world.hailer(["status", "api"]).json()["status"].take()
}

#[test]
fn a_client_that_a_stop_or_a_respawn_has_ended_is_never_dead() {
    let world = crate::world();
    let Some((_tmux, puppets)) = puppets(&world, "respawn.kill_after = '1h'") else { return };
    puppets.set("ignore-term");
    world.hailer(["spawn", "api"]).ok();
    for (run, command) in ["respawn", "stop"].into_iter().enumerate() {
        let (client, launch_spec) =
            (puppets.run(run), world.hailer_home().join("recipes/project+api.json"));
        let written = || launch_spec.metadata().unwrap().modified().unwrap();
        let before = written();
        let ending = world.hailer([command, "api"]).spawn();
        until("the end to begin", || written() != before);
        // The command is held at the moment when its client has gone and nothing else has happened.
        ending.signal(Signal::STOP);
        client.kill();
        assert_eq!(status(&world)["state"], "offline", "{command}");
        let events = world.hailer(["events", "api"]).ok().stdout;
        assert!(!events.contains("dead"), "{events}");
        ending.signal(Signal::CONT);
        ending.wait().ok();
    }
}

#[test]
fn a_respawn_whose_successor_fails_leaves_a_dead_agent() {
    let world = crate::world();
    let Some((_tmux, puppets)) = puppets(&world, "") else { return };
    world.hailer(["spawn", "api"]).ok();
    puppets.set("crash");
    world.hailer(["respawn", "api"]).run().exits(1);
    until("it to be dead", || status(&world)["state"] == "dead");
}

#[test]
fn a_death_is_dated_from_when_the_client_was_last_seen_alive() {
    let world = crate::world();
    world.config(crate::scene::NO_DAEMON);
    let api = StandIn::named(&world, "api");
    world.hailer(["events"]).ok();
    let before_last_look = Timestamp::now();
    assert_eq!(status(&world)["state"], "idle");
    api.kill();
    let killed = Timestamp::now();

    let time = |value: &Value| value.as_str().unwrap().parse::<Timestamp>().unwrap();
    assert!((before_last_look..killed).contains(&time(&status(&world)["since"])));
    for _as_seen_and_as_logged in 0..2 {
        let spans = world.hailer(["stats"]).json()["agents"][0]["spans"].take();
        assert_eq!(
            (&spans[0]["doing"], &spans[1]["doing"]),
            (&"idle".into(), &"gone".into()),
            "{spans}"
        );
        assert!((before_last_look..killed).contains(&time(&spans[1]["from"])), "{spans}");
        world.hailer(["events"]).ok();
    }
}

/// The client has been started by hand in that pane, with a first prompt.
fn quitting_ends_its_supervision(world: &Sealed, pane: &Pane, command: &str) {
    wait_until(world, "api", "idle");
    until("it to be supervised", || lead(world, &["supervise", "api"]).run().code == 0);
    pane.type_text(command);
    pane.wait_for(command);
    pane.press("End");
    pane.press("Enter");
    let told = hears(world, "lead", "api is ");
    assert!(told.contains("did not crash"), "{told}");
}

#[test]
fn quitting_a_codex_that_was_started_by_hand_is_no_crash() {
    let world = crate::world();
    let model = Model::start(&world);
    let Some(codex) = set_up_codex(&world, &model) else { return };
    codex.for_spawning();
    let Some(tmux) = stage(&world, "") else { return };
    let pane = tmux.shell();
    pane.type_line("HAILER_NAME=api codex hello");
    model.wait_for("hello");
    quitting_ends_its_supervision(&world, &pane, "/quit");
}

#[test]
fn quitting_an_opencode_that_was_started_by_hand_is_no_crash() {
    let world = crate::world();
    let (model, Some(tmux)) = (Model::start(&world), stage(&world, "")) else { return };
    let Some(opencode) = OpenCode::find(&world, &model, Edition::Version1) else { return };
    opencode.for_spawning();
    world.hailer(["setup", "--client", "opencode"]).ok();
    let pane = tmux.shell();
    pane.type_line("HAILER_NAME=api opencode --prompt hello");
    hailer_testkit::eventually_within(4 * hailer_testkit::PATIENCE, "its first turn", || {
        model.requests().pop()
    });
    quitting_ends_its_supervision(&world, &pane, "/exit");
}
