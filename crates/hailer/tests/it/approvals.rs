//! Watching waits for the human, and no agent can give that leave.

use hailer_testkit::{Sealed, StandIn, until};

use crate::scene::{agents, mail, said};
use crate::subscribe::{subscriptions, turn};

/// Subscribes, and returns the request's id if that has to wait.
fn ask(agent: &StandIn, words: &str) -> Option<String> {
    agent.hailer(["subscribe"]).args(words.split(' ')).json()["approval"].as_str().map(Into::into)
}

fn approve(world: &Sealed, id: &str) {
    world.hailer(["approve", id]).on_terminal().ok();
}

fn waiting(world: &Sealed) -> usize {
    world.hailer(["approvals"]).json()["approvals"].as_array().unwrap().len()
}

#[test]
fn a_first_subscription_waits_for_its_card_and_misses_nothing_meanwhile() {
    let world = crate::world();
    world.config("pacing.bundle = '100ms'");
    let [lead, api] = agents(&world, ["lead", "api"]);
    let options = "api --events turn_end,error --heartbeat 5m --once";
    let told = said(lead.hailer(["subscribe"]).args(options.split(' ')));
    assert!(told.contains("is pending") && told.contains("woken with the verdict"), "{told}");
    let id = ask(&lead, options).unwrap();
    assert!(said(world.hailer([""; 0])).contains(&format!("hailer approve {id}")));
    let card = format!(
        "Approval needed: lead wants to be woken by the events of api. Events: error, turn_end. \
         Options: once, heartbeat every 5m.\nhailer approve {id}, or: hailer deny {id}"
    );
    assert_eq!(mail(&world, "human"), [card]);

    turn(&api, "early");
    for command in [&["approve", &id][..], &["deny", &id], &["approvals"]] {
        for run in [lead.hailer(command), lead.hailer(command).env_remove("CLAUDE_CODE_SESSION_ID")]
        {
            assert!(said(run).contains("only the human can"));
        }
    }
    assert!(lead.rings().is_empty());
    approve(&world, &id);
    let mut text = lead.answer_ring().text();
    assert!(text.contains(&format!("Request {id} was approved")), "{text}");
    until("the early event", || {
        text += &lead.tool_call().text();
        text.contains("api: turn_end \"early\"")
    });
    assert!(said(world.hailer(["approve", &id])).contains("no request with the id"));
}

#[test]
fn all_asks_again_a_take_over_always_asks_and_leave_ends_with_the_name() {
    let world = crate::world();
    let [lead, heir, _api] = agents(&world, ["lead", "heir", "api"]);
    let (first, second) = (ask(&lead, "api heir").unwrap(), ask(&lead, "heir"));
    assert!(second.is_some());
    approve(&world, &first);
    assert_eq!(waiting(&world), 0, "one approval covers the other request");
    assert_eq!(ask(&lead, "api --once"), None);
    let all = ask(&lead, "--all --exclude heir").unwrap();
    assert!(mail(&world, "human")[0].contains("ALL agents, later ones included, except heir"));
    approve(&world, &all);
    approve(&world, &ask(&lead, "--all").unwrap());

    let id = ask(&heir, "--take-over lead").unwrap();
    assert!(mail(&world, "human")[0].contains("heir wants to take over 5 subscriptions from lead"));
    assert!(subscriptions(&world).iter().all(|it| it["watcher"] == "lead"));
    approve(&world, &id);
    assert!(subscriptions(&world).iter().all(|it| it["watcher"] == "heir"));
    assert_eq!(ask(&heir, "--all --once"), None);
    assert!(ask(&lead, "--take-over heir").is_some());

    heir.hailer(["unregister"]).ok();
    assert_eq!(waiting(&world), 0);
    heir.hailer(["register", "heir"]).ok();
    assert!(ask(&heir, "api").is_some());
}

#[test]
fn a_denial_wakes_the_agent_and_leaves_nothing() {
    let world = crate::world();
    let [lead, _api] = agents(&world, ["lead", "api"]);
    let id = ask(&lead, "api").unwrap();
    world.hailer(["deny", &id]).on_terminal().ok();
    assert!(lead.answer_ring().text().contains(&format!("Request {id} was denied")));
    assert!(subscriptions(&world).is_empty() && mail(&world, "human").is_empty());
}

#[test]
fn the_config_allows_each_kind_in_advance() {
    let world = crate::world();
    world.config("approve.subscribe = true");
    let [lead, api] = agents(&world, ["lead", "api"]);
    assert_eq!(ask(&lead, "api"), None);
    assert!(ask(&lead, "--all").is_some() && ask(&api, "--take-over lead").is_some());
}

#[test]
fn an_approval_written_straight_into_the_store_counts_for_nothing() {
    let world = crate::world();
    let [lead, api] = agents(&world, ["lead", "api"]);
    let id = ask(&lead, "api").unwrap();
    let store = rusqlite::Connection::open(world.hailer_home().join("mail/store.db")).unwrap();
    let forgery =
        "BEGIN; INSERT INTO grants (agent, approval) SELECT agent, id FROM approvals; DELETE FROM approvals;
        UPDATE subscriptions SET pending = 0; COMMIT";
    store.execute_batch(forgery).unwrap();
    api.prompt("go");
    api.ask_permission();
    until("the request to be put to the human again", || waiting(&world) == 1);
    assert_eq!(subscriptions(&world)[0]["state"], "pending");
    assert!(lead.rings().is_empty());
    approve(&world, &id);
    assert!(world.hailer_home().join("grants").is_dir());
}
