//! GitHub Copilot CLI.

use hailer_testkit::{Call, Model, NpmClient, Reply, Sealed};
use serde_json::{Value, json};

use crate::conformance::driver::{Driver, Facts, KeptMailComes};
use crate::conformance::plain::{Plain, Ways, above_rules};

conform!(find);

/// A hook of the user's own, which allows any command but `touch`.
const ALLOW: &str = r#"grep -q '"command":"touch ' || echo '{"behavior":"allow"}'"#;
/// Another, which tells the scripted model which session calls.
const NAME: &str = r#"sed -E 's/.*"sessionId":"([^"]*)".*/{"additionalContext":"[session \1]"}/'"#;

pub fn find<'world>(world: &'world Sealed, model: &Model) -> Option<Box<dyn Driver + 'world>> {
    let (folder, hook) =
        (world.home().join(".copilot"), |bash| json!([{"type": "command", "bash": bash}]));
    let hooks = json!({"version": 1, "hooks": {"permissionRequest": hook(ALLOW), "sessionStart": hook(NAME)}});
    world.write(folder.join("hooks/own.json"), hooks.to_string());
    world.write(
        folder.join("config.json"),
        json!({"trustedFolders": [world.project()]}).to_string(),
    );
    let client = NpmClient::find(world, model, "copilot")?
        .env("COPILOT_OFFLINE", "true")
        .env("COPILOT_PROVIDER_BASE_URL", format!("{}/v1", model.url()))
        .env("COPILOT_PROVIDER_API_KEY", "made-up")
        .env("COPILOT_MODEL", "m");
    Some(Box::new(Plain { client, ways: &WAYS }))
}

const WAYS: Ways = Ways {
    facts: || Facts {
        client: hailer_host::clients::copilot::CLIENT,
        edition: None,
        route: "plugin",
        hooks: Some(["PostToolUse", "PostToolUse", "Stop"]),
        failure: (400, "scripted failure"),
        dialog: ("Do you want to run this command?", "waiting at a dialog"),
        closed: "offline (its session ended)",
        killed: "dead",
        kept_mail_comes: KeptMailComes::AtOnce,
        model: "other",
        left_plan: None,
    },
    ready: "/ commands",
    input_box: above_rules::<1>,
    resume: "--resume",
    new_conversation: "/clear",
    exit: "/exit",
    one_shot: &["--prompt"],
    mcp_prefix: "hailer-",
    write: ["create", "path", "file_text"],
    ask: |question| {
        let option = |it: &Value| json!({"const": it["label"], "title": it["description"]});
        let options: Vec<_> = question["options"].as_array().unwrap().iter().map(option).collect();
        let field = json!({"type": "string", "title": question["question"], "oneOf": options});
        let input = json!({"message": "One thing first.", "requestedSchema": {"properties": {"choice": field}}});
        Reply::calls([Call::Tool { name: "ask_user".into(), input }])
    },
    interrupt: |pane| {
        pane.wait_for("esc esc interrupt");
        pane.press("Escape");
        pane.wait_for("esc again");
        pane.press("Escape");
    },
    dismiss: |pane| pane.press("Escape"),
    quirks: &[],
    instead: None,
};
