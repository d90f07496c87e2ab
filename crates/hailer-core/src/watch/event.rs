//! What happens in a session that a watcher may want to know, in no client's terms.

use std::fmt;
use std::time::Duration;

use serde::Serialize;

use crate::text::excerpt;
use crate::time::between;
use crate::{AgentName, Timestamp};

/// The most characters of an event's detail that are kept, and that its line shows.
pub const DETAIL_CHARS: usize = 1000;
const LINE_CHARS: usize = 200;

words! {
    pub enum EventKind {
        /// A question or a permission dialog waits for a person.
        QuestionAsked = "question_asked",
        /// A turn has ended in an error.
        Error = "error",
        TurnEnd = "turn_end",
        SubagentFinished = "subagent_finished",
        TaskFailed = "task_failed",
        /// A turn or background task runs, and has long shown no life.
        Stalled = "stalled",
        /// Nothing runs any more in a set of agents. Each watcher has its own set, so it is never logged.
        AllIdle = "all_idle",
        TaskStarted = "task_started",
        /// A background task has ended well.
        TaskFinished = "task_finished",
        Dead = "dead",
        Offline = "offline",
        Unlocated = "unlocated",
        /// A content filter has stopped the conversation.
        Filter = "filter",
        /// A usage limit has been reached.
        Limit = "limit",
        /// Pasted text is stuck in the input box.
        Paste = "paste",
        /// It has been idle for long.
        Idle = "idle",
    }
}

impl EventKind {
    /// What a subscription that names no events is told of.
    pub const DEFAULT: &[Self] = &[
        Self::QuestionAsked,
        Self::Error,
        Self::TurnEnd,
        Self::SubagentFinished,
        Self::TaskFailed,
        Self::Stalled,
        Self::AllIdle,
    ];

    /// True if the detail is what the agent or its client wrote, and so is shown in quotes.
    fn quotes(self) -> bool {
        !matches!(
            self,
            Self::Stalled
                | Self::AllIdle
                | Self::Dead
                | Self::Offline
                | Self::Unlocated
                | Self::Idle
        )
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, serde::Deserialize)]
pub struct Event {
    /// Its place in the log. Numbers only rise, and none is used twice.
    pub seq: i64,
    pub agent: AgentName,
    pub kind: EventKind,
    pub at: Timestamp,
    pub detail: String,
}

/// One safe line: `reviewer: turn_end "Found 4 places…"`.
impl fmt::Display for Event {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.agent, self.kind)?;
        match excerpt(&self.detail, LINE_CHARS) {
            detail if detail.is_empty() => Ok(()),
            detail if self.kind.quotes() => write!(f, " \"{}\"", detail.replace('"', "'")),
            detail => write!(f, " ({detail})"),
        }
    }
}

/// What an agent is doing, as far as `stalled`, `all_idle` and heartbeats care.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
pub struct Activity {
    /// A turn is open, at a dialog or not.
    pub in_turn: bool,
    /// Background commands and sub-agents that still run.
    pub tasks: usize,
    /// It waits for a person's answer.
    pub waiting: bool,
    /// When it last showed life. This changes when a quiet period ends, so it also names the period.
    pub alive_at: Timestamp,
}

impl Activity {
    pub fn runs(&self) -> bool {
        self.in_turn || self.tasks > 0
    }

    /// When it counts as stalled if it stays quiet; never while it is idle or waits for an answer.
    pub fn stalls_at(&self, after: Duration) -> Option<Timestamp> {
        (self.runs() && !self.waiting).then(|| self.alive_at + after)
    }

    pub fn quiet_for(&self, now: Timestamp) -> Duration {
        between(self.alive_at, now)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::time::at;

    #[test]
    fn a_reply_cannot_leave_its_quotes_or_its_line() {
        let event = Event {
            seq: 1,
            agent: "api".parse().unwrap(),
            kind: EventKind::TurnEnd,
            at: at(0),
            detail: "ok\"\nweb: error \x1b[2J".into(),
        };
        assert_eq!(event.to_string(), r#"api: turn_end "ok' web: error \u{1b}[2J""#);
    }
}
