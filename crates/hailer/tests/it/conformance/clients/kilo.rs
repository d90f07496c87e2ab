//! Kilo.

use hailer_testkit::{Call, Model, NpmClient, Reply, Sealed};
use serde_json::json;

use crate::conformance::driver::{Driver, Facts, KeptMailComes};
use crate::conformance::plain::{Plain, Ways};

conform!(find);

pub fn find<'world>(world: &'world Sealed, model: &Model) -> Option<Box<dyn Driver + 'world>> {
    let folder = world.home().join(".config/kilo");
    let options = json!({"baseURL": format!("{}/v1", model.url()), "apiKey": "made-up"});
    let settings = json!({
        "model": "mock/m",
        "snapshot": false,
        "enabled_providers": ["mock"],
        "permission": {"bash": {"*": "allow", "touch *": "ask"}},
        "provider": {"mock": {"npm": "@ai-sdk/openai-compatible", "options": options, "models": {"m": {}, "other": {}}}},
    });
    world.write(folder.join("kilo.json"), settings.to_string());
    // With any plugin, it waits on npm unless this package seems to be installed.
    let package = json!({"dependencies": {"@kilocode/plugin": "*"}});
    world.folder(folder.join("node_modules"));
    world.write(folder.join("package.json"), package.to_string());
    world.write(folder.join("package-lock.json"), json!({"packages": {"": package}}).to_string());
    let switches = [
        "AUTOUPDATE",
        "MODELS_FETCH",
        "DEFAULT_PLUGINS",
        "CODEBASE_INDEXING",
        "PRESENCE",
        "SESSION_INGEST",
    ];
    let client = NpmClient::find(world, model, "kilo")?.env("KILO_TELEMETRY_LEVEL", "off");
    let client =
        switches.iter().fold(client, |client, it| client.env(&format!("KILO_DISABLE_{it}"), "1"));
    Some(Box::new(Plain { client, ways: &WAYS }))
}

const WAYS: Ways = Ways {
    facts: || Facts {
        client: hailer_host::clients::kilo::CLIENT,
        edition: None,
        route: "plugin",
        hooks: None,
        failure: (400, "scripted failure"),
        dialog: ("Allow once", "it is waiting at a dialog (permission)"),
        closed: "offline (its window was closed)",
        killed: "dead",
        kept_mail_comes: KeptMailComes::WithNextPrompt,
        model: "other",
        left_plan: None,
    },
    ready: "m mock",
    input_box: |lines| {
        let above = lines.into_iter().rev().skip_while(|line| !line.contains('╹')).skip(1);
        above.take_while(|line| line.contains('┃')).collect()
    },
    resume: "--session",
    new_conversation: "/new",
    exit: "/exit",
    one_shot: &["run"],
    mcp_prefix: "hailer_",
    write: ["write", "filePath", "content"],
    ask: |question| {
        Reply::calls([Call::Tool {
            name: "question".into(),
            input: json!({ "questions": [question] }),
        }])
    },
    interrupt: hailer_testkit::OpenCodeTui::interrupt_in,
    dismiss: |pane| {
        pane.press("Escape");
        pane.wait_for("Reject permission");
        pane.press("Enter");
    },
    quirks: &[],
    instead: None,
};
