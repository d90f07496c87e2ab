//! Qwen Code.

use hailer_testkit::{Call, Model, NpmClient, Reply, Sealed};
use serde_json::json;

use crate::conformance::driver::{Driver, Facts, KeptMailComes};
use crate::conformance::plain::{Plain, Quirk, Ways, above_rules, hooks_naming_the_session};

conform!(find);

pub fn find<'world>(world: &'world Sealed, model: &Model) -> Option<Box<dyn Driver + 'world>> {
    let settings = json!({
        "security": {"auth": {"selectedType": "openai"}},
        "general": {"enableAutoUpdate": false, "preventSystemSleep": false},
        "privacy": {"usageStatisticsEnabled": false},
        // These make model calls of their own after a turn.
        "ui": {"enableFollowupSuggestions": false},
        "memory": {"enableManagedAutoMemory": false, "enableManagedAutoDream": false, "enableAutoSkill": false},
        "tools": {"approvalMode": "default", "useRipgrep": false},
        "permissions": {"allow": ["Bash", "Edit"], "ask": ["Bash(touch *)"]},
        "hooks": hooks_naming_the_session("SessionStart", "$QWEN_CODE_SESSION_ID"),
    });
    world.write(world.home().join(".qwen/settings.json"), settings.to_string());
    let client = NpmClient::find(world, model, "qwen")?
        .env("OPENAI_BASE_URL", format!("{}/v1", model.url()))
        .env("OPENAI_API_KEY", "made-up")
        .env("OPENAI_MODEL", "m");
    Some(Box::new(Plain { client, ways: &WAYS }))
}

const WAYS: Ways = Ways {
    facts: || Facts {
        client: hailer_host::clients::qwen::CLIENT,
        edition: None,
        route: "inbox",
        hooks: Some(["UserPromptSubmit", "UserPromptSubmit", "Stop"]),
        failure: (400, "scripted failure"),
        dialog: ("Allow execution of", "waiting at a dialog"),
        closed: "offline (its session ended)",
        killed: "dead",
        kept_mail_comes: KeptMailComes::AtOnce,
        model: "other",
        left_plan: None,
    },
    ready: "Type your message",
    input_box: above_rules::<1>,
    resume: "--resume",
    new_conversation: "/clear",
    exit: "/quit",
    one_shot: &["--prompt"],
    mcp_prefix: "mcp__hailer__",
    write: ["write_file", "file_path", "content"],
    ask: |mut question| {
        question["multiSelect"] = false.into();
        Reply::calls([Call::Tool {
            name: "ask_user_question".into(),
            input: json!({ "questions": [question] }),
        }])
    },
    interrupt: |pane| pane.press("Escape"),
    dismiss: |pane| pane.press("Escape"),
    quirks: &[Quirk::HidesItsName, Quirk::RepeatsAFailedWake],
    instead: None,
};
