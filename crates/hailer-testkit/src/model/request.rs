//! What the model received, in no vendor's terms.

use std::fmt;
use std::sync::{Arc, Mutex};
use std::time::Instant;

use serde_json::Value;

use crate::eventually;
use crate::sealed::lock;

/// One call of the model.
#[derive(Clone, Debug)]
pub struct Request {
    /// The client's id for the session. A sub-agent has its parent's.
    pub session: String,
    pub from_subagent: bool,
    /// All text since the model last spoke: prompts, tool results and what hooks added.
    pub newest: String,
    /// The tool results within `newest`.
    pub tool_results: Vec<String>,
    /// The text of every message, old and new.
    pub conversation: String,
    /// The request as the client sent it.
    pub body: Value,
    pub received: Instant,
}

impl Request {
    /// Whether the newest input holds `text`.
    pub fn has(&self, text: &str) -> bool {
        self.newest.contains(text)
    }
}

/// Some clients do not tell their model's server which session calls, so a test has them write `[session ID]`.
pub(super) fn session_named_in(body: &Value) -> String {
    let body = body.to_string();
    let id = body.rsplit_once("[session ").and_then(|(_, rest)| rest.split_once(']'));
    id.map(|(id, _)| id.to_owned()).unwrap_or_default()
}

/// Some clients write the angle brackets in a hook's text as entities.
pub(super) fn unescaped(text: &str) -> String {
    text.replace("&gt;", ">").replace("&lt;", "<")
}

/// A live view of the requests of all sessions, or of one. Side requests are left out.
#[derive(Clone, Default)]
pub struct Requests {
    log: Arc<Mutex<Vec<Arc<Request>>>>,
    session: Option<String>,
}

impl Requests {
    pub(super) fn record(&self, request: Request) {
        lock(&self.log).push(Arc::new(request));
    }

    /// Forgets the requests so far, so that the next part of a test sees only its own.
    pub fn forget(&self) {
        lock(&self.log).clear();
    }

    /// Only this session's, with those of its sub-agents.
    pub fn session(&self, id: &str) -> Self {
        Self { log: self.log.clone(), session: Some(id.into()) }
    }

    /// The requests so far, oldest first.
    pub fn requests(&self) -> Vec<Arc<Request>> {
        let wanted = |request: &&Arc<Request>| {
            self.session.as_ref().is_none_or(|session| *session == request.session)
        };
        lock(&self.log).iter().filter(wanted).cloned().collect()
    }

    /// Waits for the first request, past or future, whose newest input holds `text`.
    #[track_caller]
    pub fn wait_for(&self, text: &str) -> Arc<Request> {
        self.wait_for_request(&format!("the model to receive {text:?}"), |request| {
            request.has(text)
        })
    }

    /// Waits for the first request, past or future, that passes a test.
    #[track_caller]
    pub fn wait_for_request(&self, what: &str, wanted: impl Fn(&Request) -> bool) -> Arc<Request> {
        eventually(what, || self.requests().into_iter().find(|request| wanted(request)))
    }

    /// How many requests had `text` in their newest input.
    pub fn times_given(&self, text: &str) -> usize {
        self.requests().iter().filter(|request| request.has(text)).count()
    }

    /// How often a main agent was set going: its requests that bring no tool result. A turn that a
    /// Stop hook continues counts again, as it is paid for again.
    pub fn turns(&self) -> usize {
        let requests = self.requests();
        requests.iter().filter(|r| !r.from_subagent && r.tool_results.is_empty()).count()
    }
}

impl fmt::Display for Requests {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const EDGE: usize = 900;
        for request in self.requests() {
            let mut text: Vec<char> = request.newest.chars().collect();
            if text.len() > 2 * EDGE {
                text.splice(EDGE..text.len() - EDGE, " […] ".chars());
            }
            let part = if request.from_subagent { " (sub-agent)" } else { "" };
            writeln!(f, "{:.8}{part}: {:?}", request.session, String::from_iter(text))?;
        }
        Ok(())
    }
}
