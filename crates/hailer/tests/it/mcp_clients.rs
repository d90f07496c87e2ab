//! Real clients drive the MCP server: the official SDK, and each coding agent after a real `hailer setup`.

use hailer_testkit::{Call, Edition, Model, OpenCode, Reply, Status, mcp_sdk, until};
use serde_json::{Value, json};

use crate::codex_scene::set_up_codex;
use crate::scene::{mail, receipt, script_name, send, set_up_claude};

fn tool(name: &str, input: Value) -> Reply {
    Reply::calls([Call::Tool { name: name.into(), input }])
}

#[test]
fn the_official_sdk_registers_cancels_asks_and_answers() {
    let Some((node, modules)) = mcp_sdk() else { return };
    let world = crate::world();
    world.config("wake.turn_end = '1m'");
    let script = world.write("sdk/client.mjs", include_str!("mcp_sdk.mjs"));
    std::os::unix::fs::symlink(modules, script.with_file_name("node_modules")).unwrap();
    let said = world.program(node).arg(script).ok().json();
    assert_eq!(said["tools"], json!(hailer_host::setup::mcp::TOOLS), "setup allows just these");
    assert_eq!(said["cancelled"], "cancelled");
    for (field, text) in [
        (&said["nameless"], "refused: error=not_registered"),
        (&said["turn"]["mail"], "> which port?"),
        (&said["answer"], "> 8080"),
    ] {
        assert!(field.as_str().unwrap().contains(text), "{said:#}");
    }
}

#[test]
fn claude_code_is_the_same_agent_after_clear_and_its_model_gets_the_mail() {
    let world = crate::world();
    let model = Model::start(&world);
    let Some(claude) = set_up_claude(&world, &model) else { return };
    script_name(&world, "lead");
    // As if it had been started from inside another session.
    let Some(api) = claude.env("CLAUDE_PID", "1").tui() else { return };
    // Its first prompt may come before the server has connected.
    until("the model to be offered the tools", || {
        let cue = format!("hello {}.", model.requests().len());
        api.prompt(&cue);
        let request = model.wait_for(&cue);
        api.wait_until(Status::Idle);
        request.body.to_string().contains("mcp__hailer__register")
    });
    model.on("take a name", tool("mcp__hailer__register", json!({"name": "api"})));
    api.prompt("take a name");
    model.wait_for("You are agent 'api'");
    api.wait_until(Status::Idle);

    let session = api.clear();
    model
        .on("ask the lead", tool("mcp__hailer__ask", json!({"to": "lead", "text": "which port?"})));
    let waiting = world.hailer(["--as", "lead", "wait", "--json"]).spawn();
    api.prompt("ask the lead");
    let question = waiting.wait().ok().json()["messages"][0].take();
    assert_eq!(question["from"], "api");
    let answer = ["--as", "lead", "send", "8080", "--reply-to", question["id"].as_str().unwrap()];
    let id = send(world.hailer(answer));
    let request = model.session(&session).wait_for("> 8080");
    assert!(request.tool_results.concat().contains("> 8080"), "{}", request.newest);
    until("the model's step to be seen", || receipt(&world, &id)["confirmed_at"].is_string());
    api.wait_until(Status::Idle);

    model.on("Run `hailer rearm` now", Reply::shell("hailer rearm"));
    api.prompt("/rearm-watch");
    model.wait_for("You are 'api', and on no roster");
    assert_eq!(model.times_given("> 8080"), 1);
}

#[test]
fn codex_calls_a_tool_unasked_as_its_own_session() {
    let world = crate::world();
    let model = Model::start(&world);
    let Some(codex) = set_up_codex(&world, &model) else { return };
    let input = json!({"to": ["lead"], "text": "by MCP"});
    model.on("write to lead", tool("mcp__hailer.send_message", input));
    codex.name("api").headless("write to lead").wait().ok();
    assert!(model.wait_for("as api").tool_results.concat().contains("Sent "));
    assert_eq!(mail(&world, "lead"), ["by MCP"]);
}

fn opencode_calls_a_tool_as_its_own_session(edition: Edition) {
    let world = crate::world();
    let model = Model::start(&world);
    let Some(opencode) = OpenCode::find(&world, &model, edition) else { return };
    world.hailer(["setup", "--client", "opencode"]).ok();
    model.on("take a name", tool("hailer_register", json!({"name": "api"})));
    model.on("You are agent 'api'", tool("hailer_send_message", json!({"text": "by MCP"})));
    let api = opencode.tui();
    // Its first prompt may come before the server has connected.
    until("the model to be offered the tools", || {
        let cue = format!("hello {}.", model.requests().len());
        api.prompt(&cue);
        model.wait_for(&cue).body["tools"].to_string().contains("hailer_register")
    });
    api.prompt("take a name");
    let session = model.wait_for("as api; it wakes nobody").session.clone();
    world.hailer(["send", "wake up", "--to", "api"]).ok();
    model.session(&session).wait_for("> wake up");
}

#[test]
fn opencode_2_is_known_by_the_calls_meta() {
    opencode_calls_a_tool_as_its_own_session(Edition::Service);
}

#[test]
fn opencode_1_is_known_by_the_plugins_argument() {
    opencode_calls_a_tool_as_its_own_session(Edition::Version1);
}
