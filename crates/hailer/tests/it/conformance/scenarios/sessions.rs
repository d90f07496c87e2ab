//! How a session gets its name and keeps it.

use std::fs;

use hailer_testkit::{Call, Reply, USAGE, eventually, until};
use serde_json::json;

use crate::conformance::driver::KeptMailComes;
use crate::conformance::stage::{BRIEFING, GREETING, Stage};
use crate::opencode::{view, wait_for_state};
use crate::scene::wait_for_notice;

pub fn naming(stage: &Stage) {
    let Stage { world, model, .. } = stage;
    stage.set_up(&[]);
    let window = stage.driver.open(Some("web"), None);
    if stage.adapter().profile().named_at_start {
        wait_for_state(world, "web", "idle");
        assert_eq!(stage.calls(), 0, "HAILER_NAME costs no turn");
        world.hailer(["--as", "lead", "send", GREETING, "--to", "web"]).ok();
    } else {
        window.prompt(GREETING);
    }
    assert!(model.wait_for(GREETING).has("You are agent 'web'"));
    wait_for_state(world, "web", "idle");
    if stage.driver.shows_its_name() {
        window.pane().wait_for("this session is 'web'");
    }

    model.on("take a name", Reply::shell("hailer rename api && hailer send --to lead renamed"));
    window.prompt("take a name");
    model.wait_for("'web' is now 'api'");
    let read = world.hailer(["--as", "lead", "read"]).json();
    let said = read["messages"].as_array().unwrap().iter().find(|it| it["text"] == "renamed");
    assert_eq!(said.unwrap()["from"], "api");
    stage.wait_until("idle");
    stage.heard_once(&stage.send("welcome aboard"));
    assert!(view(world, "web").is_null(), "no row of the old name stays");
    stage
        .driver
        .mcp_prefix()
        .into_iter()
        .for_each(|prefix| its_tools_act_under_its_name(stage, prefix));
    its_conversation_is_read(stage);
    stage.keep(window.into(), &model.wait_for(GREETING).session);
}

fn its_tools_act_under_its_name(stage: &Stage, prefix: &str) {
    let input = json!({"to": ["lead"], "text": "by a tool"});
    stage.model.on(
        "> use a tool",
        Reply::calls([Call::Tool { name: format!("{prefix}send_message"), input }]),
    );
    let letter = stage.send("use a tool");
    let read = || {
        stage.world.hailer(["--as", "lead", "read"]).json()["messages"]
            .as_array()?
            .iter()
            .find(|it| it["text"] == "by a tool")
            .cloned()
    };
    assert_eq!(eventually("the tool's message", read)["from"], "api");
    stage.heard_once(&letter);
}

/// A prompt, a command, its output, mail and the tokens are found in the client's own record.
fn its_conversation_is_read(stage: &Stage) {
    let text = || stage.world.hailer(["transcript", "api", "--json"]).on_terminal().ok().stdout;
    until("the transcript to be whole", || {
        let text = text();
        ["take a name", "hailer rename api", "is now 'api'", "welcome aboard"]
            .iter()
            .all(|it| text.contains(it))
    });
    let expected =
        json!([USAGE.input, USAGE.cached, USAGE.output].map(|each| each * stage.calls() as u64));
    until("the tokens of each call to be counted", || {
        let total = stage.world.hailer(["stats"]).json()["tokens"]["total"].take();
        json!([total["input"], total["cache_read"], total["output"]]) == expected
    });
}

pub fn new_conversation(stage: &Stage) {
    let model = stage.model;
    let (window, old) = stage.start();
    window.new_conversation(stage);
    if !stage.adapter().profile().named_at_start {
        window.prompt("a fresh start");
        assert!(model.wait_for("a fresh start").has(BRIEFING));
        stage.wait_until("idle");
    }
    let letter = stage.send("are you still there");
    let request = model.wait_for(&letter.text);
    assert_ne!(request.session, old);
    assert!(request.conversation.contains(BRIEFING) && !request.conversation.contains(GREETING));
    stage.heard_once(&letter);
    stage.heard_once(&stage.send(GREETING));
    stage.keep(window, &request.session);
}

pub fn resume(stage: &Stage) {
    let Stage { world, model, facts, .. } = stage;
    let (window, session) = stage.start();
    window.exit();
    stage.wait_until("offline");
    let calls = stage.calls();
    let kept = stage.send_urgently("while you were out");
    assert_eq!(kept.recipient["plan"]["action"], "gone");
    assert!(kept.outlook().starts_with("gone, offline"), "{}", kept.outlook());
    let notice = wait_for_notice(world, "lead");
    assert!(notice.contains(facts.closed), "{notice}");
    let receipt = stage.receipt(&kept);
    assert_eq!((&receipt["state"], &receipt["rings"]), (&json!("queued"), &json!([])));
    assert_eq!(stage.calls(), calls, "no turn runs behind a closed window");

    let window = stage.driver.open(None, Some(&session));
    match facts.kept_mail_comes {
        KeptMailComes::AtOnce => {}
        KeptMailComes::WithNextMail => {
            stage.wait_until("idle");
            stage.send("welcome back");
        }
        KeptMailComes::WithNextPrompt => window.prompt("I am back"),
    }
    assert!(model.session(&session).wait_for(&kept.text).conversation.contains(GREETING));
    stage.heard_once(&kept);
    window.kill();
    stage.wait_until(facts.killed);
}

/// That a client gets its mail once it is set up is what every other scenario starts with.
pub fn set_up(stage: &Stage) {
    let Stage { world, model, facts, .. } = stage;
    let setup = || world.hailer(["setup", "--client", facts.client.as_str()]);
    let asks_for_set_up = || world.hailer(["doctor"]).run().stdout.contains("run `hailer setup");
    assert!(asks_for_set_up());
    let done = stage.set_up(&[]);
    let changes = done["changes"].as_array().unwrap();
    assert!(!changes.is_empty() && !asks_for_set_up());
    world.hailer(["doctor"]).ok();
    assert!(setup().ok().stdout.contains("nothing to change"));

    setup().arg("--remove").ok();
    for change in changes {
        let left = fs::read_to_string(change["path"].as_str().unwrap());
        assert!(left.is_ok() || change["backup"].is_null(), "the user's file is gone: {change}");
        let left = left.unwrap_or_default();
        assert!(!left.contains("hailer"), "{}: {left}", change["path"]);
    }
    assert!(asks_for_set_up());
    let window = stage.driver.open(Some("api"), None);
    window.prompt(GREETING);
    assert!(!model.wait_for(GREETING).conversation.contains("[hailer]"));
    assert!(view(world, "api").is_null());
}
