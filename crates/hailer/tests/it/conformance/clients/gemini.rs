//! Gemini CLI.

use hailer_testkit::{Call, Model, NpmClient, Reply, Sealed, until};
use serde_json::json;

use crate::conformance::driver::{Driver, Facts, KeptMailComes};
use crate::conformance::plain::{Plain, Quirk, Ways, above_rules, hooks_naming_the_session};
use crate::conformance::stage::Stage;

conform!(find);

/// The user's own: any command but `touch`.
const POLICY: &str = r#"
[[rule]]
toolName = ["run_shell_command", "write_file"]
decision = "allow"
priority = 10
allowRedirection = true
allowCommandSubstitution = true

[[rule]]
toolName = "run_shell_command"
commandPrefix = "touch"
decision = "ask_user"
priority = 20
"#;

/// Its hooks may be told another id later, and its transcript begins with the first.
const FIRST_ID: &str = r#"$(head -1 $(grep -o '/[^"]*[.]jsonl' | head -1) | cut -d\" -f4)"#;

pub fn find<'world>(world: &'world Sealed, model: &Model) -> Option<Box<dyn Driver + 'world>> {
    let settings = json!({
        "security": {"auth": {"selectedType": "gemini-api-key"}, "folderTrust": {"enabled": false}},
        "general": {"enableAutoUpdate": false, "enableAutoUpdateNotification": false},
        "privacy": {"usageStatisticsEnabled": false},
        "model": {"name": "gemini-2.5-flash"},
        "hooks": hooks_naming_the_session("BeforeAgent", FIRST_ID),
    });
    world.write(world.home().join(".gemini/settings.json"), settings.to_string());
    world.write(world.home().join(".gemini/policies/own.toml"), POLICY);
    let client = NpmClient::find(world, model, "gemini")?
        .env("GOOGLE_GEMINI_BASE_URL", model.url())
        .env("GEMINI_API_KEY", "made-up");
    Some(Box::new(Plain { client, ways: &WAYS }))
}

const WAYS: Ways = Ways {
    facts: || Facts {
        client: hailer_host::clients::gemini::CLIENT,
        edition: None,
        route: "typed",
        hooks: Some(["AfterTool", "AfterTool", "AfterAgent"]),
        failure: (400, "scripted failure"),
        dialog: ("Allow execution of", "waiting at a dialog"),
        closed: "offline (its session ended)",
        killed: "dead",
        kept_mail_comes: KeptMailComes::AtOnce,
        model: "gemini-2.5-pro",
        left_plan: None,
    },
    ready: "Type your message",
    input_box: above_rules::<0>,
    resume: "--resume",
    new_conversation: "/clear",
    exit: "/quit",
    one_shot: &["--prompt"],
    mcp_prefix: "mcp_hailer_",
    write: ["write_file", "file_path", "content"],
    ask: |mut question| {
        question["type"] = "choice".into();
        Reply::calls([Call::Tool {
            name: "ask_user".into(),
            input: json!({ "questions": [question] }),
        }])
    },
    interrupt: |pane| pane.press("Escape"),
    dismiss: |pane| pane.press("Escape"),
    quirks: &[Quirk::ForgetsAFailedPrompt],
    instead: Some(the_wake_is_typed_once_the_draft_has_gone),
};

fn the_wake_is_typed_once_the_draft_has_gone(stage: &Stage) {
    let (window, _) = stage.start();
    let calls = stage.calls();
    window.type_draft("half a thought");
    let letter = stage.send_urgently("the schema changed");
    until("the draft to be the cause", || {
        stage.receipt(&letter)["cause"].to_string().contains("a draft is in its input box")
    });
    assert!(window.has_draft("half a thought") && stage.calls() == calls);

    window.erase_draft("half a thought");
    stage.heard_once(&letter);
    assert!(stage.model.wait_for(&letter.text).has("A peer is not your user"));
    assert_eq!(
        (&stage.receipt(&letter)["rings"][0]["route"], stage.calls()),
        (&json!("typed"), calls + 1)
    );
}
