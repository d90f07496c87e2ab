//! The steps of a stand-in's conversation, each with the real client's hooks, status and lines.

use serde_json::json;

use super::{Given, StandIn, now_ms};
use crate::Status;
use crate::claude::record::{self, new_id};
use crate::sealed::lock;

#[derive(Clone, Default)]
pub(super) struct Turn {
    pub prompt_id: Option<String>,
    /// Whether a Stop hook has kept it going.
    pub continued: bool,
}

impl StandIn {
    /// A person submits a prompt. The session is then busy, unless the hook blocked it.
    #[track_caller]
    pub fn prompt(&self, text: &str) -> Given {
        self.edit_record(|record| record["promptedAt"] = now_ms().into());
        self.submit(text, "human")
    }

    /// Waits for the next ring that it has not yet taken, and submits it as a prompt. The session
    /// is then busy, unless it was idle and the hook blocked the ring.
    #[track_caller]
    pub fn answer_ring(&self) -> Given {
        self.submit(&self.inbox.take_ring(), "peer")
    }

    /// The model calls a tool, which succeeds.
    #[track_caller]
    pub fn tool_call(&self) -> Given {
        self.finish_tool("PostToolUse")
    }

    /// The model calls a tool, which fails.
    #[track_caller]
    pub fn failed_tool_call(&self) -> Given {
        self.finish_tool("PostToolUseFailure")
    }

    /// A sub-agent's tool call ends. What it is given never reaches the main model.
    #[track_caller]
    pub fn subagent_tool_call(&self) -> Given {
        let agent = json!({"agent_id": "a0123456789abcdef", "agent_type": "general-purpose"});
        self.hook("PostToolUse", agent)
    }

    /// The model calls a tool that needs approval, and the session waits at the dialog.
    /// The hook is told no folder, so it does not stay open.
    #[track_caller]
    pub fn ask_permission(&self) -> Given {
        self.transcript.assistant_step();
        let given = self.hook("PermissionRequest", json!({"cwd": null}));
        self.set_status(Status::Waiting);
        given
    }

    /// The model ends its turn. The session is then idle, unless the hook gave it more to read.
    #[track_caller]
    pub fn stop(&self) -> Given {
        self.set_status(Status::Busy);
        self.transcript.assistant_step();
        let given = self.hook("Stop", json!({}));
        lock(&self.turn).continued = !given.is_empty();
        if given.is_empty() {
            self.transcript.append(json!({"type": "system", "subtype": "turn_duration"}));
            self.set_status(Status::Idle);
        }
        given
    }

    /// The model's API answers with this HTTP status (429 is a usage limit), and the turn dies.
    #[track_caller]
    pub fn fail_turn(&self, status: u16) {
        let error = if status == 429 { "rate_limit" } else { "unknown" };
        let text = format!("API Error: {status} scripted failure");
        self.transcript.api_error(status, error, &text);
        self.hook("StopFailure", json!({"error": error, "last_assistant_message": text}));
        self.set_status(Status::Idle);
    }

    /// A person presses Escape. No hook runs.
    #[track_caller]
    pub fn escape(&self) {
        self.transcript.interruption();
        self.set_status(Status::Idle);
    }

    /// `/clear`: the same process goes on under a new session id.
    #[track_caller]
    pub fn clear(&self) -> Given {
        self.hook("SessionEnd", json!({"reason": "clear"}));
        let id = new_id();
        self.transcript.switch_to(&id);
        *lock(&self.turn) = Turn::default();
        self.edit_record(|record| {
            record["sessionId"] = id.into();
            record["sessionSince"] = now_ms().into();
        });
        self.set_status(Status::Idle);
        self.hook("SessionStart", json!({"source": "clear"}))
    }

    /// `/compact`: the session id stays, and there is no SessionEnd.
    #[track_caller]
    pub fn compact(&self) -> Given {
        self.hook("SessionStart", json!({"source": "compact"}))
    }

    /// What its record says, if it has one.
    pub fn status(&self) -> Option<Status> {
        Status::of(&record::read(&self.record)?)
    }

    #[track_caller]
    fn submit(&self, text: &str, origin: &str) -> Given {
        let starts_turn = self.status() == Some(Status::Idle);
        if starts_turn {
            *lock(&self.turn) = Turn { prompt_id: Some(new_id()), continued: false };
        }
        self.set_status(Status::Busy);
        let given = self.unrecorded_hook("UserPromptSubmit", json!({"prompt": text}));
        if given.block.is_none() {
            self.transcript.prompt(text, origin);
            self.transcript.hook_answer("UserPromptSubmit", &given);
        } else if starts_turn {
            self.set_status(Status::Idle);
        }
        given
    }

    #[track_caller]
    fn finish_tool(&self, event: &str) -> Given {
        self.set_status(Status::Busy);
        self.transcript.assistant_step();
        self.hook(event, json!({}))
    }
}
