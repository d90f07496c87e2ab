//! How the end of a session is named and dated.

use hailer_testkit::{Sealed, Signal, until};
use serde_json::Value;

use crate::spawn_scene::puppets;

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
        let (client, recipe) = (puppets.run(run), world.hailer_home().join("recipes/api.json"));
        let written = || recipe.metadata().unwrap().modified().unwrap();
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
