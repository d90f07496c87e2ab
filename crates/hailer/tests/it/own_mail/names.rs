//! No command that is allowed in advance lets one agent remove, replace or act as another.

use hailer_testkit::{Sealed, StandIn, until};
use serde_json::json;

use super::{decide, only_request, refusal};
use crate::mcp_client::Client;
use crate::scene::{NO_DAEMON, agents, mail, script_name, send};

fn name(session: &StandIn) -> String {
    session.hailer(["whereami"]).json()["name"].as_str().unwrap().into()
}

fn waiting(world: &Sealed) -> usize {
    world.hailer(["approvals"]).json()["approvals"].as_array().unwrap().len()
}

#[test]
fn to_unregister_another_agent_takes_the_humans_leave() {
    let world = crate::world();
    let [api, web] = agents(&world, ["api", "web"]);
    for command in [
        api.hailer(["unregister", "web"]),
        api.hailer(["unregister", "--as", "web"]),
        api.hailer(["unregister"]).env("HAILER_AS", "web"),
    ] {
        assert_eq!(refusal(command), "needs_approval");
    }
    let (id, request) = only_request(&world);
    assert!(request.starts_with("api wants to unregister web"), "{request}");
    decide(&world, "deny", &id);
    assert!(api.answer_ring().text().contains(&format!("Request {id} was denied")));
    assert_eq!(name(&web), "web");

    assert_eq!(refusal(api.hailer(["unregister", "web"])), "needs_approval");
    decide(&world, "approve", &only_request(&world).0);
    assert!(api.tool_call().text().contains("web is unregistered"));
    assert!(web.prompt("go").text().contains("The name 'web' was unregistered"));

    web.hailer(["register", "web"]).ok();
    assert_eq!(refusal(api.hailer(["unregister", "web"])), "needs_approval", "it was for once");
    world.hailer(["unregister", "web"]).on_terminal().ok();
    assert_eq!(waiting(&world), 0);
}

#[test]
fn a_takeover_waits_for_the_human_and_then_brings_the_name_and_its_tasks() {
    let world = crate::world();
    let [lead, db] = agents(&world, ["lead", "db"]);
    lead.hailer(["send", "migrate it", "--to", "db", "--task"]).ok();
    db.answer_ring();
    db.tool_call();
    let rival = StandIn::start(&world);
    let take_over = || refusal(rival.hailer(["register", "db", "--takeover"]));

    assert_eq!(take_over(), "needs_approval");
    decide(&world, "deny", &only_request(&world).0);
    assert!(rival.prompt("go").text().contains("was denied"), "it is told though it has no name");
    rival.stop();
    assert_eq!((name(&db), name(&rival)), ("db".into(), "script".into()));

    assert_eq!(take_over(), "needs_approval");
    decide(&world, "approve", &only_request(&world).0);
    let given = rival.answer_ring().text();
    assert!(given.contains("You are now db") && given.contains("migrate it"), "{given}");
    assert!(db.tool_call().text().contains("taken over the name 'db'"));
}

#[test]
fn leave_to_replace_one_holder_is_no_leave_to_replace_the_next() {
    let world = crate::world();
    let [api, db] = agents(&world, ["api", "db"]);
    assert_eq!(refusal(api.hailer(["register", "db", "--takeover"])), "needs_approval");
    db.exit();
    let next = StandIn::named(&world, "db");
    assert_eq!(refusal(world.hailer(["approve", &only_request(&world).0])), "request_changed");
    assert_eq!(name(&next), "db");
}

#[test]
fn an_agent_cannot_act_as_another_but_may_use_a_name_for_scripts() {
    let world = crate::world();
    world.config(&format!("{NO_DAEMON}\napprove.subscribe = true"));
    let [api, web, lead] = agents(&world, ["api", "web", "lead"]);
    let task = send(lead.hailer(["send", "port it", "--to", "web", "--task"]));
    let said = send(web.hailer(["send", "a word", "--to", "lead"]));
    web.hailer(["join", "schema"]).ok();
    web.hailer(["subscribe", "lead"]).ok();
    for line in [
        &format!("done {task} finished"),
        &format!("ack {task}"),
        &format!("withdraw {said}"),
        "send hello --to lead",
        "wait --timeout 10ms",
        "ask lead well? --timeout 10ms",
        "leave schema",
        "join other",
        "unsubscribe --all",
        "subscribe api",
        "coordinator claim",
        "roster enrol",
    ] {
        let command = api.hailer(line.split(' ')).args(["--as", "web"]);
        assert_eq!(refusal(command), "not_yours", "{line}");
    }
    script_name(&world, "ci");
    api.hailer(["send", "it is green", "--to", "lead", "--as", "ci"]).ok();
    assert_eq!(mail(&world, "lead"), ["a word", "it is green"]);
    web.hailer(["done", &task, "finished", "--as", "web"]).ok();
}

#[test]
fn a_model_cannot_name_another_agent_as_the_caller_of_a_tool() {
    let world = crate::world();
    let [_web] = agents(&world, ["web"]);
    let mut editor = Client::named(&world, "editor");
    let forged = editor.refused("send_message", json!({"text": "hello", "as_agent": "web"}));
    assert!(forged.contains("not_yours"), "{forged}");
    let taken = editor.refused("register", json!({"name": "web", "takeover": true}));
    assert!(taken.contains("needs_approval"), "{taken}");
}

#[test]
fn a_name_on_which_a_script_waits_is_in_use() {
    let world = crate::world();
    script_name(&world, "builder");
    world.hailer(["--as", "builder", "roster", "enrol"]).ok();
    let _waiting = world.hailer(["--as", "builder", "wait"]).spawn();
    until("it to block", || world.hailer(["roster"]).json()["agents"][0]["status"] == "watching");
    let rival = StandIn::start(&world);
    assert_eq!(refusal(rival.hailer(["register", "builder"])), "name_taken");
    assert_eq!(refusal(rival.hailer(["register", "builder", "--takeover"])), "needs_approval");
}
