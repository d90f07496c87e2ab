//! The MCP server's default tools, and what becomes of mail when a call or its client goes away.

use hailer_testkit::{Sealed, StandIn, until};
use serde_json::{Value, json};

use crate::mcp_client::Client;
use crate::scene::{mail, receipt, said, script_name, send};

fn tools(world: &Sealed, arguments: &[&str]) -> Vec<Value> {
    let mut client = Client::start(world.hailer(["mcp"]).args(arguments));
    client.request("tools/list", json!({}));
    client.reply()["result"]["tools"].as_array().unwrap().clone()
}

/// Starts a wait as `api`, and returns once it blocks.
fn block(world: &Sealed, api: &mut Client) -> u64 {
    world.hailer(["--as", "api", "roster", "enrol"]).ok();
    let call = api.begin("wait", json!({}));
    until("the wait to block", || {
        world.hailer(["roster"]).json()["agents"][0]["status"] == "watching"
    });
    call
}

#[test]
fn the_default_tools_are_seven_and_their_schemas_stay_under_4000_characters() {
    let tools = tools(&crate::world(), &[]);
    let names: Vec<_> = tools.iter().map(|tool| tool["name"].as_str().unwrap()).collect();
    assert_eq!(names, ["register", "send_message", "ask", "done", "read_messages", "wait", "who"]);
    let size = json!(tools).to_string().len();
    assert!(size < 4000, "{size}");
}

#[test]
fn tools_picks_toolsets_and_refuses_an_unknown_one_with_the_list() {
    let world = crate::world();
    assert_eq!(tools(&world, &["--tools", "team-chat"]).len(), 17);
    assert_eq!(tools(&world, &["--tools", "team-chat,default,default"]).len(), 24);
    let all = tools(&world, &["--tools", "all"]);
    let names: std::collections::BTreeSet<_> = all.iter().map(|it| it["name"].as_str()).collect();
    assert!(all.len() >= 24 && names.len() == all.len(), "two toolsets share a name");
    let refused = said(world.hailer(["mcp", "--tools", "teamchat"]));
    assert!(refused.contains("--tools takes: default, team-chat") && refused.contains("[exit 1]"));
}

#[test]
fn two_servers_on_one_store_ask_answer_and_hand_off() {
    let world = crate::world();
    world.config("wake.turn_end = '1m'");
    let (mut lead, mut api) = (Client::named(&world, "lead"), Client::named(&world, "api"));
    let last_id = || {
        let found = world.hailer(["search", "port"]).json();
        let newest =
            found["messages"].as_array().unwrap().iter().max_by_key(|it| it["seq"].as_i64());
        newest.unwrap()["id"].clone()
    };
    lead.begin("ask", json!({"to": "api", "text": "which port?"}));
    assert!(api.call("wait", json!({})).contains("> which port?"));
    api.call("send_message", json!({"text": "8080", "reply_to": last_id()}));
    assert!(lead.text(false).contains("> 8080"));

    lead.call("send_message", json!({"to": ["api"], "text": "open the port", "task": true}));
    let task = last_id();
    assert!(api.call("read_messages", json!({})).contains("> open the port"));
    assert!(lead.call("wait", json!({"tasks": true, "timeout_s": 0})).contains("still open"));
    assert!(api.call("done", json!({"id": task, "summary": "opened"})).contains("as done"));
    let closed = lead.call("wait", json!({"tasks": true}));
    assert!(closed.contains("> opened") && closed.contains("No task of yours is open"), "{closed}");
    assert_eq!(api.call("read_messages", json!({})), "No unread mail.");
}

#[test]
fn other_calls_go_on_while_one_blocks_and_a_cancelled_one_takes_no_mail() {
    let world = crate::world();
    let mut api = Client::named(&world, "api");
    let call = block(&world, &mut api);
    assert!(api.call("who", json!({})).contains("api"));
    api.cancel(call);
    // Its reply shows that the cancellation has been read.
    api.call("who", json!({}));
    let id = send(world.hailer(["send", "keep me", "--to", "api"]));
    api.leave();
    assert_eq!(api.reply(), Value::Null, "a cancelled call gets no reply");
    assert!(receipt(&world, &id)["delivered_at"].is_null());
    assert_eq!(mail(&world, "api"), ["keep me"]);
}

#[test]
fn a_client_with_no_session_gets_its_mail_a_page_at_a_time() {
    let world = crate::world();
    world.config("delivery.read_bytes = 1000");
    let (mut lead, mut api) = (Client::named(&world, "lead"), Client::named(&world, "api"));
    for letter in ["x", "y"] {
        let quiet =
            json!({"to": ["api"], "text": letter.repeat(500), "quiet": true, "priority": "low"});
        assert!(lead.call("send_message", quiet).contains("warning=priority_unused"));
    }
    let page = api.call("read_messages", json!({}));
    assert!(page.contains("xxx") && page.contains("Still unread: 1 message"), "{page}");
    assert!(api.call("read_messages", json!({})).contains("yyy"));
}

#[test]
fn closing_stdin_ends_a_blocked_wait_and_the_server() {
    let world = crate::world();
    world.config("mcp.wait = '1h'");
    let mut api = Client::named(&world, "api");
    block(&world, &mut api);
    api.leave();
    world.hailer(["send", "keep me", "--to", "api"]).ok();
    assert_eq!(mail(&world, "api"), ["keep me"]);
}

#[test]
fn a_reply_that_cannot_be_written_leaves_its_mail_unread() {
    let world = crate::world();
    let mut api = Client::start_reading(world.hailer(["--as", "api", "mcp"]), 1);
    assert_eq!(api.reply(), Value::Null);
    world.hailer(["send", "keep me", "--to", "api"]).ok();
    api.begin("read_messages", json!({}));
    api.begin("wait", json!({}));
    // Calls are started in order, so the two before this one have had their chance.
    api.begin("send_message", json!({"text": "marker"}));
    until("the last call", || world.hailer(["log"]).ok().stdout.contains("marker"));
    api.leave();
    assert_eq!(mail(&world, "api"), ["keep me"]);
}

#[test]
fn mail_whose_reply_got_out_is_delivered_even_if_the_client_leaves_at_once() {
    let world = crate::world();
    let mut api = Client::named(&world, "api");
    let id = send(world.hailer(["send", "between waits", "--to", "api"]));
    assert!(api.call("wait", json!({})).contains("> between waits"));
    api.leave();
    assert!(receipt(&world, &id)["delivered_at"].is_string());
}

#[test]
fn another_client_takes_part_by_register_and_never_by_a_leaked_variable() {
    let world = crate::world();
    let outer = StandIn::named(&world, "outer");
    world.hailer(["send", "private", "--to", "outer", "--quiet"]).ok();
    let leaky = world.hailer(["mcp"]).env("CLAUDE_CODE_SESSION_ID", outer.session_id());
    let mut client = Client::start(leaky.env("CLAUDE_PID", outer.pid().to_string()));
    for (tool, arguments) in [("read_messages", json!({})), ("send_message", json!({"text": "hi"}))]
    {
        let refused = client.refused(tool, arguments);
        assert!(
            refused.contains("not_registered") && refused.contains("tool register"),
            "{refused}"
        );
    }
    assert!(client.refused("register", json!({"name": "human"})).contains("reserved"));
    assert!(client.refused("register", json!({"name": "outer"})).contains("name_taken"));
    client.call("register", json!({"name": "editor"}));
    assert!(client.call("send_message", json!({"text": "hi"})).contains("as editor"));
    let forged = client.refused("send_message", json!({"text": "yes", "as_agent": "human"}));
    assert!(forged.contains("reserved_name"), "{forged}");
    assert!(said(world.hailer(["--as", "human", "mcp"])).contains("reserved"));
    assert_eq!(mail(&world, "outer"), ["private", "hi"]);
}

#[test]
fn bad_input_gets_its_own_error_with_a_hint_and_sends_nothing() {
    let world = crate::world();
    script_name(&world, "reviewer");
    let mut api = Client::named(&world, "api");
    for (tool, arguments, expected) in [
        ("send_message", json!({"text": "x", "to": "reviwer"}), "did you mean 'reviewer'"),
        ("send_message", json!({"text": "x", "too": "reviewer"}), "did you mean 'to'"),
        ("send_message", json!({"to": "reviewer"}), "'text' is missing"),
        ("send_message", json!({"text": 7}), "must be a string"),
        ("send_message", json!({"text": "x", "to": [7]}), "a list of strings"),
        ("send_message", json!({"text": "x", "task": true, "quiet": true}), "does not go with"),
        ("wait", json!({"timeout_s": -1}), "0 or more"),
        ("wait", json!({"room": "nowhere"}), "error=unknown_room"),
        ("wait", json!({"cursor": "yesterday"}), "error=invalid_cursor"),
        ("ask", json!({"to": "api", "text": "x"}), "error=ask_self"),
        ("done", json!({"id": "0000000000", "summary": "x"}), "error=unknown_message"),
    ] {
        let refused = api.refused(tool, arguments);
        assert!(refused.contains(expected) && refused.contains("\nhint: "), "{refused}");
    }
    api.begin("send_mesage", json!({}));
    assert!(api.reply()["error"]["message"].as_str().unwrap().contains("mean 'send_message'"));
    assert_eq!(mail(&world, "reviewer"), [""; 0]);
}
