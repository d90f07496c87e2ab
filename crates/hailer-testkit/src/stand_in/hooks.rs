//! Running `hailer hook` as Claude Code does, and reading the answer as it does.

use serde_json::{Value, json};

use super::{MODEL, StandIn, VERSION};
use crate::claude::record::new_id;
use crate::sealed::lock;
use crate::{Outcome, Run};

/// Past this many characters the client gives the model only a preview.
const OUTPUT_LIMIT: usize = 10_000;

/// What a hook's answer does to the session.
#[derive(Clone, Debug, Default)]
pub struct Given {
    /// Text added to the model's next request.
    pub context: Option<String>,
    /// The reason for a block. At Stop the model gets it; at a prompt the model gets nothing.
    pub block: Option<String>,
    /// The whole answer, or null.
    pub answer: Value,
    event: String,
}

impl Given {
    /// All that the model is given, which may be nothing.
    pub fn text(&self) -> String {
        if self.block.is_some() && self.event != "Stop" {
            return String::new();
        }
        self.context.iter().chain(&self.block).cloned().collect::<Vec<_>>().join("\n")
    }

    pub fn is_empty(&self) -> bool {
        self.text().is_empty()
    }

    /// Panics at an answer that the real client would show as an error, drop or cut.
    #[track_caller]
    fn read(event: &str, outcome: &Outcome) -> Self {
        let mut given = Self { event: event.into(), ..Self::default() };
        let printed = outcome.stdout.trim();
        if printed.starts_with('{') {
            given.answer = outcome.json();
            let specific = &given.answer["hookSpecificOutput"];
            assert!(
                specific.is_null() || specific["hookEventName"] == event,
                "the answer does not name the event {event}: {outcome}"
            );
            given.context = specific["additionalContext"].as_str().map(Into::into);
            if event == "Stop" {
                // Context keeps the turn going just as a block does.
                given.block = given.context.take();
            }
            if given.answer["decision"] == "block" {
                given.block = Some(given.answer["reason"].as_str().unwrap_or_default().into());
            }
        } else if !printed.is_empty() {
            given.context = Some(printed.into());
            let takes_plain_text = matches!(event, "SessionStart" | "UserPromptSubmit");
            assert!(takes_plain_text, "plain text from {event} reaches no model: {outcome}");
        }
        let is_deaf = matches!(event, "SessionEnd" | "StopFailure" | "PermissionRequest");
        assert!(!is_deaf || given.context.is_none(), "{event} reaches no model: {outcome}");
        let length = given.text().encode_utf16().count();
        assert!(
            length <= OUTPUT_LIMIT,
            "the client would cut these {length} characters: {outcome}"
        );
        given
    }
}

impl StandIn {
    /// Runs one hook, requires exit code 0, and notes its answer in the transcript. `fields` are
    /// laid over the event's usual input. The status does not change.
    #[track_caller]
    pub fn hook(&self, event: &str, fields: Value) -> Given {
        let given = self.unrecorded_hook(event, fields.clone());
        // A sub-agent has a transcript of its own.
        if fields["agent_id"].is_null() {
            self.transcript.hook_answer(event, &given);
        }
        given
    }

    #[track_caller]
    pub(super) fn unrecorded_hook(&self, event: &str, fields: Value) -> Given {
        Given::read(event, &self.hook_command(event, fields).ok())
    }

    /// The command of [`hook`](Self::hook), to run in parallel or with other streams.
    pub fn hook_command(&self, event: &str, fields: Value) -> Run {
        Run { conversation: None, ..self.hailer(["hook", event]) }
            .env("AI_AGENT", format!("claude-code_{}_harness", VERSION.replace('.', "-")))
            .env("CLAUDE_PROJECT_DIR", &self.options.launch.cwd)
            .stdin(format!("{}\n", self.hook_input(event, fields)))
    }

    /// What the client writes to this event's hook, with `fields` laid over it.
    pub fn hook_input(&self, event: &str, fields: Value) -> Value {
        let turn = lock(&self.turn).clone();
        let mut input = json!({
            "session_id": self.session_id(), "transcript_path": self.transcript.path(),
            "cwd": self.options.launch.cwd, "hook_event_name": event,
        });
        if let Some(prompt_id) = turn.prompt_id {
            input["prompt_id"] = prompt_id.into();
        }
        if !matches!(event, "SessionStart" | "SessionEnd" | "StopFailure") {
            input["permission_mode"] = self.options.permission_mode.into();
        }
        let (command, call) = (json!({"command": "true"}), format!("toolu_{}", new_id()));
        let usual = match event {
            "SessionStart" => json!({"source": "startup", "model": MODEL}),
            "UserPromptSubmit" => json!({"prompt": "go on"}),
            "PostToolUse" => json!({
                "tool_name": "Bash", "tool_input": command, "tool_use_id": call, "duration_ms": 5,
                "tool_response": {"stdout": "", "stderr": "", "interrupted": false, "isImage": false},
            }),
            "PostToolUseFailure" => json!({
                "tool_name": "Bash", "tool_input": command, "tool_use_id": call, "duration_ms": 5,
                "error": "Exit code 1", "is_interrupt": false,
            }),
            "PermissionRequest" => {
                json!({"tool_name": "Bash", "tool_input": command, "permission_suggestions": []})
            }
            "Stop" => json!({
                "stop_hook_active": turn.continued, "last_assistant_message": "ok",
                "background_tasks": [], "session_crons": [],
            }),
            "StopFailure" => json!({"error": "unknown", "last_assistant_message": "API Error"}),
            "SessionEnd" => json!({"reason": "other"}),
            _ => Value::Null,
        };
        for (key, value) in [usual, fields].iter().filter_map(Value::as_object).flatten() {
            input[key] = value.clone();
        }
        input
    }
}
