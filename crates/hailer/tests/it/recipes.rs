//! The commands of `docs/recipes.md` and the first example of the README, run as they are written.

use hailer_testkit::{
    Claude, Codex, Endpoint, Model, Outcome, PATIENCE, Reply, Request, Sealed, until,
};
use serde_json::json;

use crate::call_rig::{NO_WHISPER, Phone};
use crate::human_scene::{QUICK, notifier, pushed};
use crate::spawn_scene::stage;

fn run(world: &Sealed, title: &str) -> Outcome {
    let page = include_str!("../../../../docs/recipes.md");
    let block = page.split_once(title).unwrap().1.split("```").nth(1).unwrap();
    world.shell(&block.replacen("sh", "set -e", 1)).spawn().wait_within(4 * PATIENCE)
}

/// Closes the task that the request brings, whose id follows `marker`.
fn close(request: &Request, marker: &str, summary: &str) -> Reply {
    Reply::shell(format!(
        "hailer done {} '{summary}'",
        &request.newest.split_once(marker).unwrap().1[..10]
    ))
}

#[test]
fn a_hand_off_between_two_clients() {
    let world = crate::world();
    let model = Model::start(&world);
    let Some(_tmux) = stage(&world, "task.idle = '10m'") else { return };
    let Some(codex) = Codex::find(&world, &model) else { return };
    world.hailer(["setup-codex"]).ok();
    codex.trust_hooks();
    codex.for_spawning();
    let Some(claude) = Claude::find(&world, &model) else { return };
    claude.for_spawning();
    world.hailer(["setup", "--client", "claude"]).ok();
    model.script(|request| match () {
        () if request.has("Fix the typo") => {
            Reply::shell("hailer send --task --to reviewer 'Check my fix'")
        }
        () if request.has("> Check my fix") => close(request, ", id ", "It reads well"),
        () => Reply::text("ok"),
    });
    run(&world, "A hand-off").ok();
    assert!(model.wait_for("> It reads well").conversation.contains("Fix the typo"));
}

#[test]
fn an_orchestrator_with_three_workers() {
    let world = crate::world();
    let model = Model::start(&world);
    let Some(_tmux) = stage(&world, "task.idle = '10m'") else { return };
    let Some(claude) = Claude::find(&world, &model) else { return };
    claude.for_spawning();
    world.hailer(["setup", "--client", "claude"]).ok();
    world.shell("git init -q && git -c user.name=a -c user.email=a@example.org commit -qm start --allow-empty").ok();
    model.script(|request| match request.newest.split_once("Port the ") {
        Some((_, page)) if request.has("hailer done ") => {
            close(request, ", id ", &format!("Ported {}", page.split(' ').next().unwrap()))
        }
        _ => Reply::text("ok"),
    });
    world.set_env("HAILER_AS", "lead");
    let told = run(&world, "An orchestrator").ok().stdout;
    assert!(
        ["orders", "users", "search"].iter().all(|page| told.contains(&format!("Ported {page}"))),
        "{told}"
    );
}

#[test]
fn an_overnight_job_that_phones_you() {
    let world = crate::world();
    let Some(mut phone) = Phone::start(&world, "g722") else { return };
    let endpoint = Endpoint::start(&world, |_| (200, json!({})));
    phone.configure(&format!("{QUICK}{NO_WHISPER}{}", notifier("webhook", &endpoint.url())));
    world.write("project/nightly.sh", "#!/bin/sh\nexit 7\n");
    world.shell("chmod +x nightly.sh").ok();
    run(&world, "An overnight job").exits(7);
    phone.pick_up();
    assert!(pushed(&endpoint).concat().contains("nightly.sh"));
    phone.wait_until_said("summary");
    phone.say("Okay, thanks.");
    until("the watchdog to be resolved", || {
        world.hailer(["watchdog", "list"]).json()["watchdogs"] == json!([])
    });
}

#[test]
fn the_first_example_of_the_readme() {
    let world = crate::world();
    let model = Model::start(&world);
    let Some(claude) = Claude::find(&world, &model) else { return };
    world.hailer(["setup"]).ok();
    let start = |name| claude.clone().name(name).tui();
    let Some((api, web)) = start("api").zip(start("web")) else { return };
    model.script(|request| match request.newest.split_once("Question from peer web") {
        Some((_, rest)) => {
            let id = &rest.split_once("--reply-to ").unwrap().1[..10];
            Reply::shell(format!("hailer send --reply-to {id} 'It is 8080'"))
        }
        None if request.has("ask api which port") => Reply::shell("hailer ask api 'Which port?'"),
        None => Reply::text("ok"),
    });
    until("both names", || world.hailer(["who"]).json()["agents"].as_array().unwrap().len() == 2);
    web.prompt("ask api which port it uses");
    model.session(&web.session_id()).wait_for("> It is 8080");

    world.hailer(["send", "--to", "api", "--to", "web", "The schema changed"]).on_terminal().ok();
    for session in [api.session_id(), web.session_id()].map(|id| model.session(&id)) {
        assert!(session.wait_for("> The schema changed").has("From your user"));
    }
    assert_eq!(model.session(&web.session_id()).times_given("> It is 8080"), 1);
}
