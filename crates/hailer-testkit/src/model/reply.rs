//! What a script can answer, in no vendor's terms.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use serde_json::Value;

use crate::until;
use crate::wait::poll;

/// The model's answer to one request.
#[derive(Clone, Debug)]
pub struct Reply {
    pub(super) step: Step,
    pub(super) gate: Option<Gate>,
}

#[derive(Clone, Debug)]
pub(super) enum Step {
    Text(String),
    Calls(Vec<Call>),
    Error(u16),
}

/// A tool call.
#[derive(Clone, Debug)]
pub enum Call {
    /// A command for the client's shell tool.
    Shell(String),
    /// The prompt of a new sub-agent. Claude Code 2.1.358 runs it in the background.
    Subagent(String),
    /// Any tool, by the client's name for it.
    Tool { name: String, input: Value },
}

impl Reply {
    /// Ends the turn with these words.
    pub fn text(text: impl Into<String>) -> Self {
        Self { step: Step::Text(text.into()), gate: None }
    }

    /// Runs one shell command.
    pub fn shell(command: impl Into<String>) -> Self {
        Self::calls([Call::Shell(command.into())])
    }

    /// Starts one sub-agent.
    pub fn subagent(prompt: impl Into<String>) -> Self {
        Self::calls([Call::Subagent(prompt.into())])
    }

    /// Makes several tool calls in one step.
    pub fn calls(calls: impl IntoIterator<Item = Call>) -> Self {
        Self { step: Step::Calls(calls.into_iter().collect()), gate: None }
    }

    /// Fails with an HTTP status. One 429 fails a turn; after a 400, Claude Code 2.1.358 asks three
    /// more times with fewer features, so that takes a script.
    pub fn error(status: u16) -> Self {
        Self { step: Step::Error(status), gate: None }
    }

    /// Keeps the client waiting for this reply until the gate is released.
    #[must_use]
    pub fn held(self, gate: &Gate) -> Self {
        Self { gate: Some(gate.clone()), ..self }
    }
}

/// Holds replies back, so that a test can act in the middle of a turn.
#[derive(Clone, Debug, Default)]
pub struct Gate {
    reached: Arc<AtomicBool>,
    released: Arc<AtomicBool>,
}

impl Gate {
    pub fn new() -> Self {
        Self::default()
    }

    /// Waits until a client is waiting here.
    #[track_caller]
    pub fn wait_until_reached(&self) {
        until("a request to reach the gate", || self.reached.load(Ordering::SeqCst));
    }

    /// Lets every reply through, now and later.
    pub fn release(&self) {
        self.released.store(true, Ordering::SeqCst);
    }

    pub(super) fn pass(&self, abandoned: impl Fn() -> bool) {
        self.reached.store(true, Ordering::SeqCst);
        poll(Duration::MAX, || (self.released.load(Ordering::SeqCst) || abandoned()).then_some(()));
    }
}
