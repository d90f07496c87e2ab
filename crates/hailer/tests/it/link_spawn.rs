//! Starting, replacing and stopping an agent on another machine.

use hailer_testkit::until;

use crate::link_rig::*;
use crate::scene::script_name;
use crate::spawn_scene::puppets;
use crate::terminal::refused;

#[test]
fn the_level_full_spawns_respawns_and_stops() {
    let Some(hub) = hub("127.0.0.1", "") else { return };
    let other = machine("");
    let Some((_tmux, puppets)) = puppets(&other, "link.call = '40s'") else { return };
    pair(bare(&hub), bare(&other), "box", "prompt");
    script_name(&hub, "lead");
    let folder = other.folder(other.home().join("shop"));
    let spawn = say(&hub, "--as lead spawn api@box --dir shop --prompt build");
    refused(spawn.clone(), "starting an agent takes full");
    refused(say(&hub, "spawn api@nowhere"), "no linked machine");
    assert_eq!(puppets.count(), 0);

    say(&other, "link allow hub full").ok();
    let spawned = spawn.json();
    assert_eq!((&spawned["name"], puppets.run(0).cwd.clone()), (&"api@box".into(), folder));
    until("the task to arrive", || {
        say(&other, "tasks").json()["tasks"][0]["id"] == spawned["task"]
    });
    assert_eq!(say(&other, "tasks").json()["tasks"][0]["from"], "lead@hub");
    assert_eq!(say(&hub, "--as lead respawn api@box --force-busy").json()["stage"], "ready");
    assert_eq!(puppets.count(), 2);
    assert!(say(&hub, "--as lead stop api@box --force-busy").json()["pid"].is_number());
}
