//! `respawn`, `watch --respawn` and `supervise`, with a puppet for a client.

use hailer_testkit::{Pane, Puppet, Puppets, Sealed, StandIn, Tmux, until};
use serde_json::json;

use crate::codex_scene::wait_until;
use crate::mcp_client::Client;
use crate::scene::{mail, script_name};
use crate::spawn_scene::{AWKWARD, configure, hears, lead, mail_of, puppets};
use crate::terminal::refused;

/// An agent that a person started at a shell.
fn by_hand(world: &Sealed, tmux: &Tmux) -> Pane {
    let pane = tmux.shell();
    pane.type_line("HAILER_NAME=api claude --model opus 'first prompt'");
    wait_until(world, "api", "idle");
    pane
}

fn wait_until_named(world: &Sealed, puppet: &Puppet) {
    until("the new session to have the name", || {
        let launch_spec =
            std::fs::read_to_string(world.hailer_home().join("recipes/project+api.json"));
        launch_spec.is_ok_and(|launch_spec| {
            launch_spec.contains(&format!("\"process\":{{\"pid\":{},", puppet.pid))
        })
    });
}

fn fail_turn(puppets: &Puppets, puppet: &Puppet, error: &str) {
    let input = json!({"session_id": puppet.session_id(), "last_assistant_message": error});
    puppets.hailer(puppet, &["hook", "StopFailure"]).stdin(input.to_string()).ok();
}

#[test]
fn a_live_agent_is_replaced_in_its_pane_once_the_refusals_are_met() {
    let world = crate::world();
    let config =
        "respawn.kill_after = '300ms'\napprove.subscribe = true\ntyping.keyboard_quiet = '1h'";
    let Some((tmux, puppets)) = puppets(&world, config) else { return };
    puppets.set("ignore-term");
    let (pane, old) = (by_hand(&world, &tmux), puppets.run(0));
    puppets.hailer(&old, &["join", "ops"]).ok();
    puppets.hailer(&old, &["subscribe", "lead"]).ok();
    let plan = world.hailer(["respawn", "api", "--dry-run"]).json();
    assert_eq!((&plan["old_pid"], &plan["shell_pid"]), (&old.pid.into(), &pane.pid().into()));
    assert!(plan["launch_line"].as_str().unwrap().contains("claude --model opus -- "), "{plan}");

    old.set_status("busy");
    refused(world.hailer(["respawn", "api"]), "is busy");
    old.set_status("idle");
    refused(world.hailer(["respawn", "api", "--report-to", "nobody"]), "no agent is named");
    tmux.command(["copy-mode", "-t", pane.id()]);
    refused(world.hailer(["respawn", "api"]), "copy mode");
    pane.press("q");
    let attach = world.program("tmux").args(["attach", "-t", pane.id()]).on_terminal().spawn();
    attach.wait_for("ready as");
    for command in ["respawn", "stop"] {
        refused(world.hailer([command, "api"]), "someone is typing");
    }
    tmux.command(["detach-client", "-s", "0"]);
    attach.wait();
    assert!(old.is_alive() && puppets.count() == 1);

    let done = lead(&world, &["respawn", "api", "--prompt", AWKWARD]).json();
    let new = puppets.run(1);
    assert!(!old.is_alive() && mail_of(&puppets, &new).contains(&AWKWARD.trim_end().to_owned()));
    assert_eq!(
        (new.flags().as_str(), &done["session"]["id"]),
        ("--model opus --", &new.session_id().into())
    );
    assert_eq!(world.hailer(["status", "api"]).json()["pane"]["id"], pane.id());
    assert!(wait_until(&world, "api", "idle")["rooms"].as_array().unwrap().contains(&"ops".into()));
    assert!(puppets.hailer(&new, &["subscriptions"]).ok().stdout.contains("lead"));

    refused(world.hailer(["respawn", "api"]), "--ignore-cooldown");
    script_name(&world, "boss");
    let again =
        ["respawn", "api", "--resume", "--ignore-cooldown", "--no-wait", "--report-to", "boss"];
    world.hailer(again).ok();
    hears(&world, "boss", "api is ready");
    assert_eq!(puppets.run(2).session_id(), new.session_id());
    let log = std::fs::read_to_string(world.hailer_home().join("logs/respawn.log")).unwrap();
    assert!(log.contains(&format!("ending pid {}", old.pid)), "{log}");
}

#[test]
fn a_dead_agent_comes_back_once_in_its_own_shell_if_that_is_free_and_else_in_a_new_pane() {
    let world = crate::world();
    let Some((tmux, puppets)) = puppets(&world, "") else { return };
    let pane = by_hand(&world, &tmux);
    puppets.run(0).kill();
    pane.type_line("cat >typed");
    until("cat to start", || world.project().join("typed").exists());
    assert_eq!(world.hailer(["respawn", "api", "--dry-run"]).json()["place"], "a new pane");
    pane.press("C-d");
    pane.type_text("touch draft; ");
    pane.wait_for("touch draft");

    let racers = [(); 2].map(|()| world.hailer(["respawn", "api"]).spawn());
    let mut codes = racers.map(|racer| racer.wait().code);
    codes.sort();
    assert_eq!((codes, puppets.count()), ([0, 1], 2));
    assert_eq!(std::fs::read(world.project().join("typed")).unwrap(), b"");
    assert!(!world.project().join("draft").exists());

    pane.close();
    until("its client to end", || !puppets.run(1).is_alive());
    pane.wait_until_dead();
    let place = world.hailer(["respawn", "api", "--ignore-cooldown"]).json()["place"].take();
    assert!(
        place.as_str().is_some_and(|it| it.starts_with("tmux %") && !it.ends_with(pane.id())),
        "{place}"
    );
}

#[test]
fn an_agent_in_no_proven_pane_is_neither_ended_nor_replaced() {
    let world = crate::world();
    let _api = StandIn::named(&world, "api");
    for command in [&["respawn", "--force-busy"][..], &["stop", "--force-busy"], &["supervise"]] {
        refused(world.hailer(command).arg("api"), "its terminal cannot be found");
    }
    assert_eq!(world.hailer(["status", "api"]).json()["status"]["state"], "idle");
}

#[test]
fn a_panes_only_program_is_replaced_and_then_restarts_and_stops_itself() {
    let world = crate::world();
    let Some((tmux, puppets)) = puppets(&world, "") else { return };
    tmux.command(["set", "-g", "remain-on-exit", "off"]);
    let pane = tmux.open(world.program("claude").env("HAILER_NAME", "api").env("SECRET", "own"));
    wait_until(&world, "api", "idle");
    refused(world.hailer(["supervise", "api"]), "only program");
    world.hailer(["respawn", "api"]).ok();
    let second = puppets.run(1);
    assert_eq!(second.secret, "own");

    second.set_status("busy");
    let itself = ["respawn", "api", "--resume", "--ignore-cooldown", "--prompt", "step 2"];
    assert_eq!(puppets.hailer(&second, &itself).json()["stage"], "scheduled");
    assert!(second.is_alive());
    second.set_status("idle");
    let third = puppets.run(2);
    assert_eq!(third.session_id(), second.session_id());
    wait_until_named(&world, &third);
    assert!(mail_of(&puppets, &third).iter().any(|it| it.ends_with("your own note:\nstep 2")));
    assert_eq!(world.hailer(["status", "api"]).json()["pane"]["id"], pane.id());

    until("its stop to be taken", || puppets.hailer(&third, &["stop", "api"]).run().code == 0);
    until("it to end", || !third.is_alive());
    wait_until(&world, "api", "offline");
    assert!(!pane.is_dead(), "the pane was a person's");
}

#[test]
fn a_watch_replaces_the_tripped_and_the_dead_until_that_is_a_loop() {
    let world = crate::world();
    let config = "respawn.backoff = '100ms'\nrespawn.loop_limit = 2";
    let Some((_tmux, puppets)) = puppets(&world, config) else { return };
    world.write(
        world.hailer_home().join("patterns.toml"),
        "[[pattern]]\nevent = 'filter'\nerror = 'tripped'",
    );
    let watch = |name| lead(&world, &["watch", name, "--respawn"]).json();
    world.hailer(["spawn", "api"]).ok();
    fail_turn(&puppets, &puppets.run(0), "tripped");
    let report = watch("api");
    assert_eq!(report["respawns"][0]["replaced"], true, "{report}");
    assert!(report["rearm"].as_str().unwrap().contains("--respawn"));
    puppets.run(1).kill();
    assert_eq!(watch("api")["respawns"][0]["replaced"], true);
    assert_ne!(puppets.run(2).session_id(), puppets.run(1).session_id());

    puppets.run(2).kill();
    let report = watch("api");
    assert!(report["respawns"][0]["detail"].as_str().unwrap().contains("crash loop"), "{report}");
    hears(&world, "human", "Gave up on api");

    world.hailer(["spawn", "web"]).ok();
    world.hailer(["stop", "web"]).ok();
    let report = watch("web");
    assert_eq!(
        (&report["events"][0]["kind"], &report["respawns"]),
        (&"offline".into(), &json!([]))
    );
    assert_eq!(puppets.count(), 4);
}

#[test]
fn a_supervised_agent_is_resumed_by_any_daemon_until_it_dies_at_every_start() {
    let world = crate::world();
    let Some((_tmux, puppets)) = puppets(&world, "respawn.backoff = '100ms'") else { return };
    world.hailer(["spawn", "api"]).env("SECRET", "key").ok();
    refused(lead(&world, &["supervise", "api", "--until", "lunch"]), "is not a time");
    lead(&world, &["supervise", "api", "--until", "8h"]).ok();
    let first = puppets.run(0);
    world.hailer(["daemon", "stop"]).ok();
    first.kill();
    assert!(world.hailer(["supervise"]).ok().stdout.contains("api"));
    hears(&world, "lead", "api is ready");
    let second = puppets.run(1);
    assert_eq!((second.session_id(), second.secret.as_str()), (first.session_id(), "key"));

    puppets.set("crash");
    second.kill();
    lead(&world, &["send", "--to", "api", "are you there?"]).ok();
    assert!(hears(&world, "lead", "Gave up on api").contains("3 restarts"));
    hears(&world, "human", "crash loop");
    assert_eq!(
        (puppets.count(), &world.hailer(["supervise"]).json()["supervised"]),
        (4, &json!([]))
    );
    assert_eq!(mail(&world, "api"), ["are you there?"]);
}

#[test]
fn supervision_holds_rings_until_a_limit_resets_and_ends_with_its_restarts_or_a_stop() {
    let world = crate::world();
    let Some((_tmux, puppets)) = puppets(&world, "") else { return };
    world.hailer(["spawn", "api"]).ok();
    lead(&world, &["supervise", "api", "--max-restarts", "0"]).ok();
    fail_turn(&puppets, &puppets.run(0), "Usage limit reached. Try again in 3 hours 5 minutes.");
    assert!(hears(&world, "lead", "usage limit").contains("woken in 3h"));
    let sent = lead(&world, &["send", "--to", "api", "hello"]).json();
    assert_eq!(sent["recipients"][0]["plan"]["action"], "limited");
    puppets.run(0).kill();
    hears(&world, "lead", "down after its 0 restarts");

    world.hailer(["respawn", "api"]).ok();
    lead(&world, &["supervise", "api", "--until", "1s"]).ok();
    hears(&world, "lead", "is over");
    lead(&world, &["supervise", "api"]).ok();
    world.hailer(["stop", "api"]).ok();
    refused(world.hailer(["supervise", "api", "--off"]), "is not supervised");
    assert_eq!(puppets.count(), 2);
}

#[test]
fn a_run_starts_in_the_folder_of_the_launch_whatever_the_store_says() {
    let world = crate::world();
    let Some((_tmux, puppets)) = puppets(&world, "") else { return };
    let folder = world.folder("project/launched");
    world.hailer(["spawn", "api", "--dir", "launched"]).ok();
    // A sandboxed command can do this.
    crate::upkeep::store(&world)
        .execute("UPDATE sessions SET cwd = CAST('/' AS BLOB)", [])
        .unwrap();
    world.hailer(["wake", "api", "--cmd", "pwd"]).ok();
    puppets.run(0).kill();
    let answer = lead(&world, &["ask", "api", "where?"]).json();
    assert_eq!(answer["messages"][0]["text"], folder.to_str().unwrap());
}

#[test]
fn the_tools_spawn_an_agent_replace_it_and_keep_it_going() {
    let world = crate::world();
    let Some((_tmux, puppets)) = puppets(&world, "") else { return };
    let (folder, mut lead) = (world.folder("project/api"), Client::named(&world, "lead"));
    let order = json!({"name": "api", "prompt": "count the files", "dir": "api", "model": "haiku"});
    let spawned = lead.call("spawn_agent", order);
    assert!(
        spawned.starts_with("Spawned api (claude)") && spawned.contains("has task"),
        "{spawned}"
    );
    let first = puppets.run(0);
    assert_eq!((&first.cwd, first.flags().as_str()), (&folder, "--model haiku --"));
    assert!(mail_of(&puppets, &first).contains(&"count the files".to_owned()));

    first.set_status("busy");
    assert!(lead.refused("respawn_agent", json!({"name": "api"})).contains("is busy"));
    let order = json!({"name": "api", "prompt": "once more", "resume": true, "force_busy": true});
    let respawned = lead.call("respawn_agent", order);
    assert!(respawned.starts_with("Respawned api"), "{respawned}");
    let second = puppets.run(1);
    assert!(!first.is_alive() && mail_of(&puppets, &second).contains(&"once more".to_owned()));
    assert_eq!(second.session_id(), first.session_id());

    let order = json!({"name": "api", "until": "1h", "max_restarts": 1});
    let said = lead.call("supervise_agent", order);
    let until = said.strip_prefix("api is supervised until ").unwrap().trim_end_matches('.');
    let left = until.parse::<jiff::Timestamp>().unwrap().duration_since(jiff::Timestamp::now());
    assert!((50..=60).contains(&left.as_mins()), "{said}");
    second.kill();
    hears(&world, "lead", "with its conversation");
    assert_eq!(puppets.run(2).session_id(), first.session_id());
    puppets.run(2).kill();
    hears(&world, "lead", "it is down after its 1 restart");
}

#[test]
fn an_agent_that_stops_itself_waits_for_a_person_in_its_pane() {
    let world = crate::world();
    let Some((tmux, puppets)) = puppets(&world, "typing.keyboard_quiet = '1h'") else { return };
    let (pane, api) = (by_hand(&world, &tmux), puppets.run(0));
    let attach = world.program("tmux").args(["attach", "-t", pane.id()]).on_terminal().spawn();
    attach.wait_for("ready as");
    configure(&world, "typing.keyboard_quiet = '1h'\nspawn.timeout = '500ms'");
    assert_eq!(puppets.hailer(&api, &["stop", "api"]).json()["scheduled"], true);
    hears(&world, "human", "api was not stopped: someone is typing");
    assert!(api.is_alive());
}
