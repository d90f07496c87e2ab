//! An approval grants what its card showed, and can be taken back.

use hailer_testkit::{Sealed, StandIn, until};

use super::{decide, only_request, refusal};
use crate::scene::agents;
use crate::subscribe::{subscriptions, turn};
use crate::web_client::Served;

/// Subscribes, and returns the request's id if that has to wait.
fn ask(agent: &StandIn, words: &str) -> Option<String> {
    agent.hailer(["subscribe"]).args(words.split(' ')).json()["approval"].as_str().map(Into::into)
}

fn granted(world: &Sealed) -> Vec<String> {
    let granted = world.hailer(["approvals"]).json()["granted"].take();
    granted.as_array().unwrap().iter().map(|it| it["id"].as_str().unwrap().into()).collect()
}

#[test]
fn an_approval_covers_what_it_named_and_nothing_wider() {
    let world = crate::world();
    let [lead, _api, _web, _db] = agents(&world, ["lead", "api", "web", "db"]);
    decide(&world, "deny", &ask(&lead, "web").unwrap());
    decide(&world, "approve", &ask(&lead, "api db --events error,turn_end").unwrap());
    assert_eq!(ask(&lead, "api --events error"), None);
    for wider in
        ["web --events error", "api web --events error", "api", "db --events error --heartbeat 1s"]
    {
        assert!(ask(&lead, wider).is_some(), "{wider}");
    }
    decide(&world, "approve", &ask(&lead, "--all --exclude web").unwrap());
    assert_eq!(ask(&lead, "db --once"), None);
    assert!(ask(&lead, "--all").is_some() && ask(&lead, "web").is_some());
}

#[test]
fn leave_to_watch_once_is_not_leave_to_do_so_again() {
    let world = crate::world();
    let [lead, _api] = agents(&world, ["lead", "api"]);
    let id = ask(&lead, "api --once").unwrap();
    decide(&world, "approve", &id);
    lead.hailer(["unsubscribe", &id]).ok();
    assert!(ask(&lead, "api --once").is_some() && granted(&world).is_empty());
}

#[test]
fn an_approval_that_is_taken_back_ends_the_subscriptions_that_rest_on_it() {
    let world = crate::world();
    let [lead, _api, _web] = agents(&world, ["lead", "api", "web"]);
    let [api, web] = ["api", "web"].map(|name| ask(&lead, name).unwrap());
    for id in [&api, &web] {
        decide(&world, "approve", id);
    }
    assert_eq!(ask(&lead, "api --events error"), None);
    let listed = world.hailer(["approvals"]).ok().stdout;
    assert!(listed.contains(&format!("{api}  lead may watch api.")), "{listed}");
    assert_eq!(refusal(lead.hailer(["deny", &api])), "human_only");

    assert!(decide(&world, "deny", &api).starts_with("Taken back: lead may watch api."));
    let left: Vec<_> = subscriptions(&world).iter().map(|it| it["id"].clone()).collect();
    assert_eq!((left, granted(&world)), (vec![web.clone().into()], vec![web]));
    assert!(lead.answer_ring().text().contains(&format!("took approval {api} back")));
    assert!(ask(&lead, "api").is_some());
}

#[test]
fn a_take_over_that_has_grown_since_its_card_is_shown_again() {
    let world = crate::world();
    let [lead, heir, _api] = agents(&world, ["lead", "heir", "api"]);
    decide(&world, "approve", &ask(&lead, "api").unwrap());
    let id = ask(&heir, "--take-over lead").unwrap();
    decide(&world, "approve", &ask(&lead, "--all").unwrap());
    assert_eq!(refusal(world.hailer(["approve", &id])), "request_changed");
    assert!(only_request(&world).1.contains("ALL agents"));
    assert!(subscriptions(&world).iter().all(|it| it["watcher"] == "lead"));
    decide(&world, "approve", &id);
    assert!(subscriptions(&world).iter().all(|it| it["watcher"] == "heir"));
}

#[test]
fn a_grant_of_the_first_format_keeps_its_subscriptions_and_allows_no_other() {
    let world = crate::world();
    world.config("daemon.autostart = false\napprove.subscribe = true");
    let [lead, api, _web] = agents(&world, ["lead", "api", "web"]);
    assert_eq!(ask(&lead, "api"), None);
    let store = rusqlite::Connection::open(world.hailer_home().join("mail/store.db")).unwrap();
    let as_it_was = format!(
        "DROP INDEX printed; ALTER TABLE receipts DROP printed; ALTER TABLE receipts DROP misses; ALTER TABLE members DROP printed;
        ALTER TABLE approvals DROP name_request; ALTER TABLE grants DROP allowed; ALTER TABLE grants DROP kept;
        INSERT INTO grants SELECT id, 'abc123' FROM agents WHERE plain = 'lead'; {}
        CREATE INDEX printed ON receipts (agent) WHERE printed",
        include_str!("../../../../hailer-store/migrations/002_printed_and_grants.sql")
    );
    store.execute_batch(&as_it_was).unwrap();
    // The SHA-256 of "project/lead may watch by name, by abc123".
    world.write(
        world
            .hailer_home()
            .join("grants/cb7126dd23dcad82f98a2adda7d1a4ff9bbe0d31f2ce642f28efc706a7e5ed26"),
        "",
    );
    world.config("pacing.bundle = '100ms'");

    turn(&api, "still watched");
    until("the event", || lead.tool_call().text().contains("still watched"));
    assert_eq!(granted(&world), ["abc123"]);
    decide(&world, "deny", &ask(&lead, "web").unwrap());
    decide(&world, "deny", "abc123");
    assert!(subscriptions(&world).is_empty());
}

#[test]
fn the_live_page_takes_an_approval_back() {
    let world = crate::world();
    let [lead, _api] = agents(&world, ["lead", "api"]);
    decide(&world, "approve", &ask(&lead, "api").unwrap());
    let page = Served::start(world.hailer(["web", "0"]));
    assert!(page.get("/agents/lead").body.contains("lead may watch api."));
    assert_eq!(page.press("/agents/lead", "Take back").body, "Taken back; lead is told");
    assert!(granted(&world).is_empty() && subscriptions(&world).is_empty());
}
