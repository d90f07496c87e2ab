//! A name belongs to its project.

use std::path::Path;

use hailer_testkit::{Puppets, Sealed, StandIn, until};
use serde_json::json;

use super::{names, repository};
use crate::link_rig::{say, two};
use crate::released_homes::restore;
use crate::scene::{NO_DAEMON, mail, masks, said, script_name};
use crate::spawn_scene::configure;

fn agent(world: &Sealed, folder: &Path, name: &str) -> StandIn {
    StandIn::builder(world).cwd(folder).name(name).start()
}

#[test]
fn a_task_stays_in_the_project_for_which_it_was_sent() {
    let world = crate::world();
    let [shop, blog] = ["shop", "blog"].map(|name| repository(&world, name));
    agent(&world, &shop, "api").exit();
    world.hailer(["send", "--to", "api", "--task", "empty the basket"]).cwd(&shop).ok();

    let other = agent(&world, &blog, "api");
    assert!(other.prompt("work").is_empty());
    let own = agent(&world, &shop, "api");
    assert!(own.prompt("work").text().contains("empty the basket"));
    assert_eq!(names(&world), ["blog/api", "shop/api"]);
    assert_eq!(other.hailer(["whereami"]).json()["name"], "api");
}

#[test]
fn a_plain_name_means_the_own_projects_agent_or_the_only_one() {
    let world = crate::world();
    world.config(NO_DAEMON);
    let [shop, blog] = ["shop", "blog"].map(|name| repository(&world, name));
    let [shops, blogs] = [&shop, &blog].map(|folder| agent(&world, folder, "api"));
    let web = agent(&world, &shop, "web");

    web.hailer(["send", "--to", "api", "by option"]).ok();
    web.hailer(["send", "by mention, @api; see @types/node"]).ok();
    let far = web.hailer(["send", "--to", "blog/api", "from afar"]).ok();
    assert!(far.stdout.contains("blog/api") && !far.stderr.contains("types"), "{}", far.stdout);
    web.hailer(["send", "tagged from afar, @blog/api"]).ok();
    assert_eq!(mail(&world, "shop/api")[..2], ["by option", "by mention, @api; see @types/node"]);
    assert_eq!(mail(&world, "blog/api"), ["from afar", "tagged from afar, @blog/api"]);

    let unique = blogs.hailer(["send", "--to", "web", "hello"]).ok();
    assert!(unique.stdout.contains("shop/web"), "{}", unique.stdout);
    shops.hailer(["send", "--to", "web", "hi"]).ok();
    let given = web.prompt("work").text();
    assert!(
        given.contains("From peer blog/api to you") && given.contains("From peer api to you"),
        "{given}"
    );
    assert_eq!(world.hailer(["--as", "api", "whereami"]).cwd(&blog).json()["project"], "blog");
}

#[test]
fn a_name_that_could_mean_several_is_refused_with_them_all() {
    let world = crate::world();
    let _agents = ["shop", "blog"].map(|name| agent(&world, &repository(&world, name), "api"));
    for line in [
        "send --to api hello",
        "--as api read",
        "status api",
        "stop api",
        "subscribe api",
        "ping api",
    ] {
        let error = &say(&world, line).arg("--json").run().exits(1).json()["error"];
        assert_eq!(error["code"], "ambiguous_name", "{line}");
        assert!(error["message"].as_str().unwrap().contains("blog/api, shop/api"), "{error}");
    }
    let tagged = world.hailer(["send", "over to @api"]).ok();
    assert!(tagged.stderr.contains("could be any of"), "{}", tagged.stderr);
    assert_eq!([mail(&world, "shop/api"), mail(&world, "blog/api")].concat(), [""; 0]);
    assert_eq!(
        say(&world, "register nowhere/api --json").run().json()["error"]["code"],
        "unknown_project"
    );
}

#[test]
fn namesakes_are_spawned_side_by_side_and_stopped_apart() {
    let world = crate::world();
    let Some(tmux) = world.tmux() else { return };
    tmux.make_usual(&world);
    configure(&world, "");
    let puppets = Puppets::install(&world);
    let [shop, blog] = ["shop", "blog"].map(|name| repository(&world, name));
    for folder in [&shop, &blog] {
        world.hailer(["spawn", "api"]).cwd(folder).on_terminal().ok();
    }
    let sessions = tmux.command(["list-sessions", "-F", "#S"]);
    assert!(sessions.contains("agent-api") && sessions.contains("agent-blog-api"), "{sessions}");
    world.hailer(["stop", "api", "--force-busy"]).cwd(&blog).on_terminal().ok();
    assert!(puppets.run(0).is_alive() && !puppets.run(1).is_alive());
}

#[test]
fn namesakes_on_another_machine_are_told_apart_and_a_rename_crosses_the_link() {
    let Some((hub, other)) = two("prompt", "") else { return };
    for project in ["shop", "blog"] {
        other.hailer(["register", "api"]).cwd(repository(&other, project)).ok();
    }
    script_name(&hub, "lead");
    say(&hub, "--as lead send --to blog/api@box hello").ok();
    until("the mail to cross", || mail(&other, "blog/api") == ["hello"]);
    let refused = say(&hub, "--as lead send --to api@box hello --json").run().json();
    assert_eq!(refused["error"]["code"], "ambiguous_name");

    say(&other, "rename shop/api till").on_terminal().ok();
    until("the new name to cross", || names(&hub).contains(&"till@box".to_owned()));
    say(&hub, "--as lead send --to till@box again").ok();
    until("the mail to follow", || mail(&other, "till").contains(&"again".to_owned()));
}

#[test]
fn an_agent_of_a_released_home_stays_in_the_project_that_it_had() {
    let world = restore("hub");

    let namesake = agent(&world, &repository(&world, "blog"), "api");
    assert!(!namesake.prompt("work").text().contains("port the page"));
    assert_eq!(world.hailer(["status", "api"]).json()["full_name"], "project/api");
    assert!(StandIn::named(&world, "api").prompt("work").text().contains("port the page"));
}

#[test]
fn who_groups_by_project_and_counts_those_that_are_long_gone() {
    let world = crate::world();
    world.config(NO_DAEMON);
    let [shop, blog] = ["shop", "blog"].map(|name| repository(&world, name));
    let [api, web, old] = ["api", "web", "old"].map(|name| agent(&world, &shop, name));
    let _namesake = agent(&world, &blog, "api");
    web.hailer(["send", "--to", "api", "--task", "empty the basket"]).ok();
    api.prompt("work");
    api.hook(
        "Stop",
        json!({ "last_assistant_message": "The basket has \u{1b}[2Jthree items left." }),
    );
    old.exit();
    let store = rusqlite::Connection::open(world.hailer_home().join("mail/store.db")).unwrap();
    store.execute("UPDATE sessions SET ended_at = ended_at - 2 * 86400000000", []).unwrap();
    let _masks = masks();
    insta::assert_snapshot!(said(world.hailer(["who"]).cwd(&shop)), @r"
      AGENT  CLIENT  STATUS  WAKE  UNREAD  BRANCH  FOLDER
    #blog
      blog/api  claude  idle [span] (session record)  inbox  -  trunk  ~/blog
    #shop
      api  claude  busy [span] (session record)  inbox  -  trunk  ~/shop
        task [id]: empty the basket
        said: The basket has \u{1b}[2Jthree items left.
      web  claude  idle [span] (session record)  inbox  -  trunk  ~/shop
    1 agent gone for over a day; `hailer status` lists all.
    ");
}
