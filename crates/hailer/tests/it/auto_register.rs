//! `setup --auto-register` names every new session, and the names go when their sessions have.

use std::collections::BTreeSet;

use hailer_testkit::{Claude, Codex, Edition, Model, OpenCode, Sealed, StandIn, until};
use serde_json::json;

use crate::events::BRISK;
use crate::scene::script_name;

fn names(world: &Sealed) -> Vec<String> {
    let who = world.hailer(["who"]).json();
    who["agents"].as_array().unwrap().iter().map(|it| it["name"].as_str().unwrap().into()).collect()
}

fn start(world: &Sealed) -> (StandIn, String) {
    let session = StandIn::builder(world).without_session_start().start();
    session.hook_command("SessionStart", json!({})).arg("--auto-register").ok();
    let name = session.hailer(["whereami"]).json()["name"].as_str().unwrap().to_owned();
    (session, name)
}

#[test]
fn it_is_off_by_default_survives_a_later_setup_and_goes_with_remove() {
    let world = crate::world();
    for (client, file) in [
        ("claude", ".claude/settings.json"),
        ("codex", ".codex/hooks.json"),
        ("opencode", ".config/opencode/plugins/hailer.js"),
    ] {
        let after = |options: &[&str]| {
            world.hailer(["setup", "--client", client]).args(options).ok();
            let text = std::fs::read_to_string(world.home().join(file)).unwrap_or_default();
            text.matches("--auto-register").count()
        };
        let counts = [&[][..], &["--auto-register"], &[], &["--remove"], &[]].map(after);
        assert_eq!(counts, [0, 1, 1, 0, 0], "{client}");
    }
    StandIn::start(&world);
    assert!(names(&world).is_empty());
}

#[test]
fn sessions_that_start_together_get_different_names_and_a_given_name_wins() {
    let world = crate::world();
    let sessions = [(); 6].map(|()| StandIn::builder(&world).without_session_start().start());
    let given = StandIn::builder(&world).name("api").without_session_start().start();
    let hook = |it: &StandIn| it.hook_command("SessionStart", json!({})).arg("--auto-register");
    hook(&given).ok();
    for hook in sessions.each_ref().map(|session| hook(session).spawn()) {
        assert!(hook.wait().ok().stdout.contains("You are agent 'project-"));
    }
    assert_eq!(names(&world).into_iter().collect::<BTreeSet<_>>().len(), 7);
    assert!(!given.prompt("go").text().contains("joined"), "nobody pays for hearing of them");
    hook(&sessions[0]).ok();
    sessions[1].clear();
    assert_eq!(names(&world).len(), 7);
}

#[test]
fn a_made_up_name_is_retired_after_its_session_but_a_chosen_one_stays() {
    let world = crate::world();
    world.config(&format!("{BRISK}names.keep = '1ms'"));
    let [(_alive, kept), (ended, _), (killed, _), (renamed, _)] = [(); 4].map(|()| start(&world));
    script_name(&world, "cron");
    ended.exit();
    killed.kill();
    renamed.hailer(["register", "api"]).ok();
    renamed.kill();
    until("three names to go", || names(&world) == ["api", "cron", kept.as_str()]);
}

#[test]
fn each_real_client_is_told_its_name() {
    let world = crate::world();
    let model = Model::start(&world);
    let (Some(claude), Some(codex), Some(opencode)) = (
        Claude::find(&world, &model),
        Codex::find(&world, &model),
        OpenCode::find(&world, &model, Edition::Standalone),
    ) else {
        return;
    };
    world.hailer(["setup", "--auto-register"]).ok();
    codex.trust_hooks();
    claude.headless("first").wait().ok();
    codex.headless("second").wait().ok();
    let tui = opencode.tui();
    tui.prompt("third");
    until("three names", || names(&world).len() == 3);
    for name in names(&world) {
        model.wait_for(&format!("You are agent '{name}'"));
    }
}
