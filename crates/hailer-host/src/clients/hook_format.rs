//! Hook input and output in Claude Code's format, which most other clients speak too.

use std::path::{Path, PathBuf};

use hailer_core::agent::hook::{HookEvent, Moment, Prompt, Reply, Start};
use hailer_core::agent::session::SessionKey;
use hailer_core::text::excerpt;
use hailer_core::watch::detector::Happening;
use hailer_core::{Client, Refusal, refusal};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::journal::{questions, text};

#[derive(Deserialize)]
struct Input {
    session_id: String,
    cwd: Option<PathBuf>,
    transcript_path: Option<PathBuf>,
    permission_mode: Option<String>,
    agent_id: Option<String>,
    source: Option<String>,
    reason: Option<String>,
    prompt: Option<Lossy>,
    stop_hook_active: Option<bool>,
    last_assistant_message: Option<Lossy>,
    error: Option<Lossy>,
}

/// Text that may hold half of a surrogate pair, which JavaScript writes when it cuts a string.
pub struct Lossy(pub String);

impl<'de> Deserialize<'de> for Lossy {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Text;
        impl serde::de::Visitor<'_> for Text {
            type Value = Lossy;

            fn expecting(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
                f.write_str("a string")
            }

            fn visit_bytes<E>(self, bytes: &[u8]) -> Result<Lossy, E> {
                Ok(Lossy(String::from_utf8_lossy(bytes).into_owned()))
            }
        }
        deserializer.deserialize_bytes(Text)
    }
}

/// For a client's `event` that means what the one called `like` does.
pub fn parse_as(
    client: Client,
    event: &str,
    like: &str,
    bytes: &[u8],
) -> Result<Option<HookEvent>, Refusal> {
    Ok(parse(client, like, bytes)?.map(|parsed| HookEvent { name: event.to_owned(), ..parsed }))
}

pub fn parse(client: Client, event: &str, bytes: &[u8]) -> Result<Option<HookEvent>, Refusal> {
    let input: Input =
        serde_json::from_slice(bytes).map_err(|error| refusal!(BadHook, "bad input: {error}"))?;
    let moment =
        match event {
            "SessionStart" => Moment::Start(match input.source.as_deref() {
                Some("clear") => Start::Cleared,
                Some("compact") => Start::Compacted,
                _ => Start::Opened,
            }),
            "UserPromptSubmit" => {
                Moment::Prompt(Prompt::of(input.prompt.as_ref().map_or("", |text| &text.0)))
            }
            "PreToolUse" => Moment::ToolStarting(super::tool_use::parse(
                client,
                input.cwd.as_deref().unwrap_or(Path::new("")),
                bytes,
            )),
            "PostToolUse" | "PostToolUseFailure" => Moment::ToolDone,
            "PermissionRequest" => Moment::Dialog,
            "Stop" => Moment::Stop { again: input.stop_hook_active.unwrap_or(false) },
            "StopFailure" => {
                let said = input.last_assistant_message.or(input.error);
                Moment::Failed(said.map_or_else(
                    || "the model call failed".to_owned(),
                    |text| excerpt(&text.0, 160),
                ))
            }
            "Interrupt" => Moment::Interrupted,
            "Changed" => Moment::Changed,
            "SessionEnd" => Moment::End,
            _ => return Ok(None),
        };
    let (told, turn) = match &moment {
        Moment::Dialog | Moment::Stop { .. } | Moment::Failed(_) => event_input(&moment, bytes),
        // A server also ends a session that it is resuming.
        Moment::End
            if !client.profile().hooks_run_in_server
                && input.reason.as_deref() != Some("clear") =>
        {
            (vec![Happening::Left], None)
        }
        _ => (Vec::new(), None),
    };
    Ok(Some(HookEvent {
        told,
        turn,
        name: event.to_owned(),
        key: SessionKey::new(client, &input.session_id)
            .ok_or_else(|| refusal!(BadHook, "bad input: an unusable session_id"))?,
        moment,
        in_subagent: input.agent_id.is_some_and(|id| !id.is_empty()),
        cwd: input.cwd,
        transcript: input.transcript_path.filter(|path| path.is_absolute()),
        bypasses_permissions: input
            .permission_mode
            .map(|mode| mode == "bypassPermissions" || mode == "yolo"),
    }))
}

/// What only the rarer hooks are read for, so that a tool call's hook parses no more than it must.
#[derive(Default, Deserialize)]
#[serde(default)]
struct EventInput {
    prompt_id: Option<String>,
    turn_id: Option<String>,
    last_assistant_message: Option<Lossy>,
    error: Value,
    tool_name: Value,
    tool_input: Value,
    background_tasks: Value,
}

/// What a hook adds to the event log, and its turn's id. Input that cannot be read costs only the details.
fn event_input(moment: &Moment, input: &[u8]) -> (Vec<Happening>, Option<String>) {
    let it: EventInput = serde_json::from_slice(input).unwrap_or_default();
    let told = match moment {
        Moment::Failed(why) if it.error == "rate_limit" || it.error == "billing_error" => {
            vec![Happening::Limited(why.clone())]
        }
        Moment::Failed(why) if it.error.is_null() => vec![failure(why.clone())],
        Moment::Failed(why) => vec![Happening::Failed(why.clone())],
        Moment::Dialog => vec![Happening::Asked(questions(&it.tool_input).unwrap_or_else(|| {
            let keys = ["command", "file_path", "url", "description", "plan"];
            let on = keys.iter().find_map(|key| it.tool_input[key].as_str()).unwrap_or_default();
            format!("may it use {}? {on}", it.tool_name.as_str().unwrap_or("a tool"))
        }))],
        _ => {
            let running = it.background_tasks.as_array().map(|tasks| {
                let running = tasks.iter().filter(|task| task["status"] == "running");
                Happening::Running(
                    running.map(|it| (text(&it["id"]), text(&it["description"]))).collect(),
                )
            });
            let reply = it.last_assistant_message.map(|text| text.0).unwrap_or_default();
            running.into_iter().chain([Happening::Replied(reply)]).collect()
        }
    };
    (told, it.prompt_id.or(it.turn_id))
}

/// An error of which only its words are known.
pub fn failure(why: String) -> Happening {
    let words = why.to_lowercase().replace('_', " ");
    let is_limit = ["rate limit", "usage limit", "quota", "resource exhausted"]
        .iter()
        .any(|it| words.contains(it))
        || words.split(|c: char| !c.is_ascii_digit()).any(|number| number == "429");
    if is_limit { Happening::Limited(why) } else { Happening::Failed(why) }
}

pub fn output(event: &str, reply: Reply) -> String {
    let output = match reply {
        Reply::Context(text) => {
            json!({ "hookSpecificOutput": { "hookEventName": event, "additionalContext": text } })
        }

        Reply::Continue(text) | Reply::DropPrompt(text) => {
            json!({ "decision": "block", "reason": text })
        }
        Reply::Start { context, notice } => json!({
        "systemMessage": notice,
        "hookSpecificOutput": { "hookEventName": event, "additionalContext": context },
        }),
        Reply::Deny(text) => {
            json!({ "hookSpecificOutput": { "hookEventName": event, "permissionDecision": "deny", "permissionDecisionReason": text } })
        }
        Reply::Notice(text) => json!({ "systemMessage": text }),
    };
    format!("{output}\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn half_a_surrogate_pair_does_not_cost_a_delivery() {
        let input = br#"{"session_id":"s","prompt":"a\ud83d","tool_response":{"stdout":"\ud83d"}}"#;
        assert_eq!(
            parse(crate::clients::claude::CLIENT, "UserPromptSubmit", input)
                .unwrap()
                .unwrap()
                .moment,
            Moment::Prompt(Prompt::Other)
        );
    }

    #[test]
    fn a_session_id_cannot_name_a_path() {
        assert!(parse(Client::usual(), "Stop", br#"{"session_id":"../x"}"#).is_err());
    }
}
