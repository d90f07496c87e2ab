//! Work that stops gets going again, with no `supervise`.

use hailer_testkit::{StandIn, until};
use serde_json::json;

use super::{at_work, need, repository};
use crate::scene::{agents, mail, said, script_name};
use crate::spawn_scene::{configure, hears, lead, panes, puppets};
use crate::terminal::refused;

fn fail_turn(agent: &StandIn, status: u16) -> String {
    let given = agent.answer_ring().text();
    agent.tool_call();
    agent.fail_turn(status);
    given
}

#[test]
fn a_passing_error_is_retried_five_times_and_then_reported_and_another_at_once() {
    let world = crate::world();
    configure(&world, "respawn.backoff = '5ms'\ntask.idle = '1h'");
    script_name(&world, "lead");
    let [api, web] = agents(&world, ["api", "web"]);
    lead(&world, &["send", "--task", "--to", "api,web", "do the work"]).ok();
    fail_turn(&web, 400);
    assert!(hears(&world, "lead", "web stopped on an error").contains("400"));

    fail_turn(&api, 529);
    for tries in 1..5 {
        assert!(fail_turn(&api, 529).contains(&format!("try {tries} of 5")));
    }
    assert!(api.answer_ring().text().contains("try 5 of 5"));
    let told = mail(&world, "lead");
    assert!(matches!(&told[..], [one] if one.contains("hailer woke it again")), "{told:?}");
    api.tool_call();
    api.fail_turn(529);
    assert!(hears(&world, "lead", "api stopped on an error").contains("529"));
    assert_eq!(
        (web.rings().len(), world.hailer(["supervise"]).json()),
        (1, json!({"supervised": []}))
    );
}

#[test]
fn a_limit_is_waited_out_only_for_an_open_task_and_troubles_no_human() {
    let world = crate::world();
    configure(&world, "supervise.limit_retry = '1h'\ntask.idle = '1h'\nladder.stuck = '1ms'");
    script_name(&world, "lead");
    let [api, web] = agents(&world, ["api", "web"]);
    lead(&world, &["send", "--task", "--to", "api", "do the work"]).ok();
    lead(&world, &["send", "--to", "web", "just a word"]).ok();
    fail_turn(&api, 429);
    fail_turn(&web, 429);
    assert!(hears(&world, "lead", "api has hit a usage limit").contains("hailer wakes it then"));
    let plan = |name| {
        lead(&world, &["send", "--to", name, "go on"]).json()["recipients"][0]["plan"]["action"]
            .take()
    };
    until("its rings to be held", || plan("api") == "limited");
    assert!(need(&world, "api")["id"].is_null());
    assert_ne!(plan("web"), "limited");
}

#[test]
fn a_spawned_agent_is_resumed_after_a_crash_only_while_it_has_a_task_and_not_for_ever() {
    let world = crate::world();
    let Some((_tmux, puppets)) =
        puppets(&world, "respawn.backoff = '1ms'\nrespawn.loop_limit = 2\ntask.idle = '1h'")
    else {
        return;
    };
    world.hailer(["spawn", "idler"]).ok();
    puppets.run(0).kill();
    let (api, _) = at_work(&world, &puppets, "api", &[]);
    let session = api.session_id();
    for run in [1, 2] {
        puppets.run(run).kill();
        assert!(hears(&world, "lead", "so hailer resumed it").contains("api is ready"));
        assert!(puppets.run(run + 1).flags().contains(&format!("--resume={session}")));
    }
    puppets.run(3).kill();
    hears(&world, "lead", "Gave up on api");
    until("its need", || need(&world, "api")["kind"] == "crashed");
    assert_eq!((puppets.count(), &need(&world, "idler")["kind"]), (4, &json!("crashed")));
}

#[test]
fn after_a_reboot_one_command_brings_back_those_that_were_live() {
    let world = crate::world();
    let Some((tmux, puppets)) = puppets(&world, "flags.claude = ['--verbose']\ntask.idle = '1h'")
    else {
        return;
    };
    repository(&world);
    let (api, task) = at_work(&world, &puppets, "api", &["--worktree", "--model", "haiku"]);
    lead(&world, &["supervise", "api"]).ok();
    for name in ["web", "one", "two"] {
        world.hailer(["spawn", name]).ok();
    }
    let stopped =
        world.hailer(["stop", "one", "two", "one", "human", "--json"]).run().exits(1).json();
    assert_eq!(
        (stopped["stopped"].as_array().unwrap().len(), &stopped["failed"][0]["name"]),
        (2, &json!("human"))
    );
    assert!(said(world.hailer(["respawn", "--all"])).contains("No agent has gone down"));

    let tmux = tmux.reboot(&world);
    configure(&world, "task.idle = '1h'");
    let overview = said(world.hailer([""; 0]));
    assert!(
        overview.contains("as in a reboot: api, web")
            && overview.contains("hailer respawn --all --resume"),
        "{overview}"
    );
    hears(&world, "lead", "api has gone with an open task");
    assert_eq!(puppets.count(), 4, "a pane was opened unasked");
    let back = world.hailer(["respawn", "--all", "--resume"]).env("SECRET", "the caller's").json();
    assert_eq!((back["respawned"].as_array().unwrap().len(), panes(&tmux)), (2, 2));
    let again = puppets.run(4);
    assert_eq!((&again.cwd, again.secret.as_str()), (&api.cwd, "the caller's"));
    for flag in ["--verbose", "--model haiku", &format!("--resume={}", api.session_id())] {
        assert!(again.flags().contains(flag), "{}", again.flags());
    }
    assert_eq!(world.hailer(["supervise"]).json()["supervised"][0]["name"], "api");
    assert!(!said(world.hailer([""; 0])).contains("reboot"));

    world.hailer(["stop", "api"]).ok();
    let spawned = lead(&world, &["spawn", "api"]).ok();
    assert!(spawned.stdout.contains("with its conversation and its open task"), "{spawned}");
    let third = puppets.run(6);
    assert_eq!((&third.cwd, third.flags()), (&api.cwd, again.flags()));
    puppets.hailer(&third, &["done", &task, "at last"]).ok();
    refused(
        world.hailer(["respawn", "web", "--client", "codex", "--resume", "--ignore-cooldown"]),
        "cannot resume another",
    );
}
