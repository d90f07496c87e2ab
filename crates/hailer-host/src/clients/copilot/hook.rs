//! Copilot CLI's hooks, in terms of the shared format. Their input does not name its event, so each hook's command does.

use super::profile::PROFILE;
use hailer_core::agent::conversation::Role;
use hailer_core::agent::hook::{HookEvent, Reply};
use hailer_core::need::Kind;
use hailer_core::need::dialog::{Dialog, Question};
use hailer_core::{Refusal, refusal};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{CLIENT, Copilot};
use crate::clients::hook_format::{self, Lossy};
use crate::clients::hooked::transcript::latest;
use crate::clients::hooked::{HookClient, of_tool};
use crate::journal::text;
use crate::setup::{Variables, mcp};

#[derive(Deserialize)]
struct Input {
    #[serde(rename = "sessionId")]
    session_id: String,
    cwd: Option<String>,
    prompt: Option<Lossy>,
    message: Option<Lossy>,
    notification_type: Option<String>,
    stop_hook_active: Option<bool>,
    asked: Option<Value>,
    #[serde(rename = "toolName")]
    tool: Option<String>,
    #[serde(rename = "toolArgs")]
    arguments: Option<Value>,
}

pub fn parse(event: &str, input: &[u8]) -> Result<Option<HookEvent>, Refusal> {
    let input: Input =
        serde_json::from_slice(input).map_err(|error| refusal!(BadHook, "bad input: {error}"))?;
    if event == PROFILE.tools.hook {
        return tool_use(event, input);
    }
    let like = match (event, input.notification_type.as_deref()) {
        ("Notification", Some("permission_prompt" | "elicitation_dialog")) => "PermissionRequest",
        ("Notification", _) => "Changed",
        (same, _) => same,
    };
    let folder = Copilot::config_dir(&Variables::own()).join("session-state");
    let transcript = folder.join(&input.session_id).join("events.jsonl");
    let last_words = || {
        latest::<Copilot>(Some(&transcript)).into_iter().next().filter(|it| it.role == Role::Model)
    };
    let asks = input.asked.map(|it| text(&it["message"])).or(input.message.map(|it| it.0));
    let shared = json!({
        "session_id": input.session_id, "cwd": input.cwd, "transcript_path": transcript.to_str(),
        "prompt": input.prompt.map(|it| it.0), "stop_hook_active": input.stop_hook_active,
        "last_assistant_message": (event == "Stop").then(last_words).flatten().map(|it| it.text),
        "tool_input": { "description": asks },
    });
    hook_format::parse_as(CLIENT, event, like, shared.to_string().as_bytes())
}

/// A tool's arguments are an object, the text of one, or a patch.
fn tool_use(event: &str, input: Input) -> Result<Option<HookEvent>, Refusal> {
    let arguments = match input.arguments {
        Some(Value::String(text)) => {
            serde_json::from_str(&text).unwrap_or(json!({ "patch": text }))
        }
        other => other.unwrap_or_default(),
    };
    let shared = json!({ "session_id": input.session_id, "cwd": input.cwd, "tool_name": input.tool, "tool_input": arguments });
    hook_format::parse(CLIENT, event, shared.to_string().as_bytes())
}

/// It shows its user nothing that a hook says, so the extension shows a starting session's name.
pub fn output(event: &str, reply: Reply) -> String {
    match reply {
        Reply::Context(text) => format!("{}\n", json!({ "additionalContext": text })),
        Reply::Start { context, notice } => {
            format!("{}\n", json!({ "additionalContext": context, "systemMessage": notice }))
        }
        Reply::Deny(text) => format!(
            "{}\n",
            json!({ "permissionDecision": "deny", "permissionDecisionReason": text })
        ),
        Reply::Continue(_) => hook_format::output(event, reply),
        Reply::Notice(_) | Reply::DropPrompt(_) => String::new(),
    }
}

/// The extension tells of a question, as a form, and a hook of a request for permission.
pub fn dialog(event: &HookEvent, input: &Value) -> Option<Dialog> {
    let asked = &input["asked"];
    let Some(fields) = asked["requestedSchema"]["properties"].as_object() else {
        let is_permission = input["notification_type"] == "permission_prompt";
        return of_tool(event, input["message"].as_str().filter(|_| is_permission)?, &json!({}));
    };
    let question = |(key, field): (&String, &Value)| {
        let choices = field.get("items").unwrap_or(field);
        let titled =
            choices.get("oneOf").unwrap_or(&choices["anyOf"]).as_array().into_iter().flatten();
        let mut options: Vec<_> =
            titled.map(|it| (text(&it["const"]), text(&it["title"]))).collect();
        let plain = if field["type"] == "boolean" {
            vec!["Yes".into(), "No".into()]
        } else {
            mcp::words(&choices["enum"])
        };
        options.extend(plain.into_iter().map(|label| (label, String::new())));
        let text =
            field["title"].as_str().or(field["description"].as_str()).unwrap_or(key).to_owned();
        Question { text, options, takes_several: field["type"] == "array" }
    };
    let dialog = Dialog::asking(text(&asked["requestId"]), fields.iter().map(question).collect());
    let words = format!("{}\n{}", text(&asked["message"]), dialog.text);
    Some(Dialog { text: Dialog::new(String::new(), Kind::Choice, &words).text, ..dialog })
}
