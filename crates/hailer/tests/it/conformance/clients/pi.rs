//! Pi.

use hailer_testkit::{Model, NpmClient, Reply, Sealed};
use serde_json::json;

use crate::conformance::driver::{Driver, Facts, KeptMailComes};
use crate::conformance::plain::{Plain, Ways, above_rules};

conform!(find);

/// An extension of the user's own. It tells the scripted model which session calls, and opens the dialogs that Pi lacks.
const OWN_EXTENSION: &str = r#"export default (pi) => {
  pi.on("before_agent_start", (event, { sessionManager }) => ({
    systemPrompt: `${event.systemPrompt}\n[session ${sessionManager.getSessionId()}]`,
  }));
  pi.on("tool_call", async ({ input: { command } }, { ui }) => {
    if (/^(touch|#) /.test(command) && !(await ui.confirm(`May I? ${command}`, ""))) return { block: true };
  });
};"#;

pub fn find<'world>(world: &'world Sealed, model: &Model) -> Option<Box<dyn Driver + 'world>> {
    let folder = world.home().join(".pi/agent");
    let mock = json!({
        "baseUrl": format!("{}/v1", model.url()), "api": "openai-completions", "apiKey": "made-up",
        "models": [{"id": "m"}, {"id": "other"}],
    });
    world.write(folder.join("models.json"), json!({"providers": {"mock": mock}}).to_string());
    world.write(
        folder.join("settings.json"),
        json!({"defaultProvider": "mock", "defaultModel": "m"}).to_string(),
    );
    world.write(folder.join("extensions/own.js"), OWN_EXTENSION);
    let client = NpmClient::find(world, model, "pi")?.env("PI_OFFLINE", "1");
    Some(Box::new(Plain { client, ways: &WAYS }))
}

const WAYS: Ways = Ways {
    facts: || Facts {
        client: hailer_host::clients::pi::CLIENT,
        edition: None,
        route: "plugin",
        hooks: Some(["PostToolUse", "PostToolUse", "Stop"]),
        failure: (400, "scripted failure"),
        dialog: ("May I?", "waiting at a dialog"),
        closed: "offline (its session ended)",
        killed: "dead",
        kept_mail_comes: KeptMailComes::AtOnce,
        model: "other",
        left_plan: None,
    },
    ready: "own.js",
    input_box: above_rules::<1>,
    resume: "--session",
    new_conversation: "/new",
    exit: "/quit",
    one_shot: &["--print"],
    mcp_prefix: "mcp__hailer__",
    write: ["write", "path", "content"],
    ask: |question| Reply::shell(format!("# {}", question["question"])),
    interrupt: |pane| pane.press("Escape"),
    dismiss: |pane| pane.press("Escape"),
    quirks: &[],
    instead: None,
};
