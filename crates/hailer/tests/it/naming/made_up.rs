//! Every new session gets a name, and the names go when their sessions have.

use std::collections::BTreeSet;

use hailer_testkit::{Claude, Codex, Edition, Model, OpenCode, Reply, Sealed, StandIn, until};
use serde_json::json;

use super::{names, repository};
use crate::events::BRISK;
use crate::scene::{mail, script_name};

fn start(world: &Sealed) -> (StandIn, String) {
    let session = StandIn::builder(world).without_session_start().start();
    session.hook_command("SessionStart", json!({})).arg("--auto-register").ok();
    let name = session.hailer(["whereami"]).json()["name"].as_str().unwrap().to_owned();
    (session, name)
}

#[test]
fn it_is_on_by_default_and_a_later_setup_keeps_it_off() {
    let world = crate::world();
    for (client, file) in [
        ("claude", ".claude/settings.json"),
        ("codex", ".codex/hooks.json"),
        ("opencode", ".config/opencode/plugins/hailer.js"),
    ] {
        let after = |options: &[&str]| {
            world.hailer(["setup", "--client", client]).args(options).ok();
            let text = std::fs::read_to_string(world.home().join(file)).unwrap_or_default();
            let commands = text.lines().filter(|line| line.contains("hook"));
            commands.filter(|line| line.contains("--auto-register")).count()
        };
        let off = &["--no-auto-register"][..];
        let counts = [&[], off, &[], &["--auto-register"], &[], off, &["--remove"], &[]].map(after);
        assert_eq!(counts, [1, 0, 0, 1, 1, 0, 0, 1], "{client}");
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
fn a_session_that_never_used_hailer_pays_next_to_nothing() {
    let world = crate::world();
    let session = StandIn::builder(&world).without_session_start().start();
    let started =
        session.hook_command("SessionStart", json!({})).arg("--auto-register").ok().json();
    let briefing = started["hookSpecificOutput"]["additionalContext"].as_str().unwrap();
    assert!(briefing.len() < 300, "{briefing}");
    assert!(started["systemMessage"].as_str().unwrap().contains(&names(&world)[0]), "{started}");

    session.prompt("work");
    script_name(&world, "lead");
    assert!(session.tool_call().is_empty(), "nobody is announced");
    world.hailer(["--as", "lead", "send", "lunch is at noon"]).ok();
    assert!(session.stop().is_empty(), "a post keeps no turn going");

    assert!(session.prompt("more work").text().contains("lunch is at noon"));
    session.hailer(["send", "count me in"]).ok();
    world.hailer(["--as", "lead", "send", "it is at one"]).ok();
    assert!(session.stop().text().contains("it is at one"));
}

#[test]
fn a_name_that_is_taken_is_told_to_the_person_and_another_is_given() {
    let world = crate::world();
    let _first = StandIn::named(&world, "api");
    for (options, outcome) in
        [(&["--auto-register"][..], "this session is 'project-"), (&[], "has no name")]
    {
        let second = StandIn::builder(&world).name("api").without_session_start().start();
        let started = second.hook_command("SessionStart", json!({})).args(options).ok().json();
        let notice = started["systemMessage"].as_str().unwrap();
        assert!(
            notice.contains("HAILER_NAME was not used") && notice.contains(outcome),
            "{notice}"
        );
    }
}

#[test]
fn a_one_shot_run_of_a_real_client_gets_no_name() {
    let world = crate::world();
    let model = Model::start(&world);
    let (Some(claude), Some(codex)) = (Claude::find(&world, &model), Codex::find(&world, &model))
    else {
        return;
    };
    world.hailer(["setup"]).ok();
    codex.trust_hooks();
    let runs = (claude.headless("first"), codex.headless("second"));
    runs.0.wait().ok();
    runs.1.wait().ok();
    assert!(
        !model.wait_for("first").has("You are agent")
            && !model.wait_for("second").has("You are agent")
    );
    assert!(names(&world).is_empty());
}

#[test]
fn mail_is_kept_for_a_codex_window_that_has_had_no_prompt() {
    let world = crate::world();
    let model = Model::start(&world);
    let Some(codex) = Codex::find(&world, &model) else { return };
    world.hailer(["setup"]).ok();
    codex.trust_hooks();
    let Some(window) = codex.name("api").tui() else { return };
    world.hailer(["send", "--to", "api", "the schema changed"]).ok();
    window.prompt("good morning");
    model.wait_for("the schema changed");
    assert_eq!(names(&world), ["api"]);
}

#[test]
fn after_setup_alone_a_plain_session_asks_its_neighbour_in_each_of_two_projects() {
    let world = crate::world();
    let model = Model::start(&world);
    let (Some(claude), Some(codex), Some(opencode), Some(_)) = (
        Claude::find(&world, &model),
        Codex::find(&world, &model),
        OpenCode::find(&world, &model, Edition::Service),
        world.tmux(),
    ) else {
        return;
    };
    world.hailer(["setup"]).ok();
    codex.trust_hooks();
    let shop = repository(&world, "shop");
    let shops = [(); 2].map(|()| claude.clone().cwd(&shop).tui().unwrap());
    let (codex, opencode) = (codex.tui().unwrap(), opencode.tui());
    codex.prompt("good morning");
    opencode.prompt("good day");
    until("four names", || names(&world).len() == 4);
    let who = world.hailer(["who"]).json();
    let agents = who["agents"].as_array().unwrap();
    let name_of = |session: &str| {
        let agent = agents.iter().find(|it| it["session"]["id"] == session).unwrap();
        agent["name"].as_str().unwrap().to_owned()
    };
    let neighbours = [shops[1].session_id(), model.wait_for("good day").session.clone()];
    let [in_shop, in_project] = neighbours.each_ref().map(|session| name_of(session));
    assert!(in_shop.starts_with("shop-") && in_project.starts_with("project-"), "{who}");
    shops[1].pane.wait_for(&in_shop);
    opencode.pane.wait_for(&in_project);

    model.on(
        "ask in shop",
        Reply::shell(format!("hailer send --to {in_shop} \"which port, $((40 + 2))?\"")),
    );
    model.on(
        "ask in project",
        Reply::shell(format!("hailer send --to {in_project} \"which host, $((40 + 3))?\"")),
    );
    shops[0].prompt("ask in shop");
    codex.prompt("ask in project");
    model.session(&neighbours[0]).wait_for("which port, 42?");
    model.session(&neighbours[1]).wait_for("which host, 43?");
    assert_eq!(mail(&world, "human"), [""; 0]);
}
