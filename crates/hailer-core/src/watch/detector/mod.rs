//! Turns what a client tells and what the daemon sees into events, each logged once.

mod see;
mod tell;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::Timestamp;
use crate::agent::session::{Binding, Stamp};
use crate::agent::status::Status;
use crate::text::excerpt;
use crate::time::between;
use crate::watch::event::{DETAIL_CHARS, EventKind};

/// What a hook or a client's own record tells.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Happening {
    /// A hook says that a dialog is opening.
    Asked(String),
    /// The record holds an open dialog, which stays open until the same id is [`Answered`](Self::Answered).
    Asking {
        id: String,
        what: String,
    },
    /// An empty id closes whichever is open.
    Answered(String),
    /// A server lists an open dialog, perhaps not for the first time.
    Dialog {
        id: String,
        what: String,
    },
    Replied(String),
    Failed(String),
    /// A turn has failed on an error whose type or status says that a usage limit was reached.
    Limited(String),
    /// A turn has ended on a plan, of which its client asks the person.
    Proposed(String),
    /// The session has said goodbye, and no other takes its place.
    Left,
    TaskStarted {
        id: String,
        what: String,
    },
    /// A command was called. A later record may say that it went to the background, but not what it is.
    Called {
        call: String,
        what: String,
    },
    /// That call goes on as this task. With no id of its own, it counts only if the call was told of.
    Backgrounded {
        call: String,
        id: Option<String>,
    },
    /// `kind` is `None` for a task that was stopped on purpose.
    TaskEnded {
        id: String,
        kind: Option<EventKind>,
        what: String,
    },
    /// A command has ended, which is news only if it turns out to have run in the background.
    CommandEnded {
        id: String,
        ok: bool,
        what: String,
    },
    /// These tasks run, each with what it does, and no others.
    Running(BTreeMap<String, String>),
}

/// What a client's record has gained.
#[derive(Debug, Clone, Default)]
pub struct TranscriptUpdate {
    pub told: Vec<Happening>,
    /// Where to read on from; `None` leaves that as it is.
    pub cursor: Option<i64>,
    /// When the session or one of its sub-agents last wrote to its record.
    pub written_at: Option<Timestamp>,
}

/// One look at an agent.
#[derive(Debug, Clone)]
pub struct Facts<'a> {
    pub status: &'a Status,
    pub stamp: Option<Stamp>,
    /// When its session got the name; `None` if it has no session.
    pub bound_at: Option<Timestamp>,
    pub written_at: Option<Timestamp>,
    /// The patterns that match, if they were tried.
    pub shown: Option<&'a [(EventKind, String)]>,
    /// When the machine last woke. Time asleep makes nobody stalled or idle.
    pub awake_since: Option<Timestamp>,
}

/// A condition, for as long as it holds.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Period {
    pub since: Timestamp,
    pub detail: String,
}

/// What is remembered of one agent between looks.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct EventDetector {
    session: String,
    /// Tells a resumed session from its earlier run.
    process: String,
    pub cursor: Option<i64>,
    /// Since when nothing has run.
    pub idle_since: Option<Timestamp>,
    /// Since when it has looked unlocated.
    lost_since: Option<Timestamp>,
    tasks: BTreeMap<String, String>,
    /// Ids that are done with. A command's outcome is kept until its start is told, which may be later.
    past: VecDeque<(String, Option<(bool, String)>)>,
    calls: VecDeque<(String, String)>,
    asking: Option<String>,
    /// The error of its latest turn was a usage limit, by its type.
    pub is_limited: bool,
    /// The question or the plan on which its latest turn ended.
    pub question: Option<Period>,
    pub plan: Option<Period>,
    #[serde(rename = "spells")]
    periods: BTreeMap<String, Period>,
    /// The latest hook that was logged, since one that is set up twice runs twice.
    last_hook: Option<Period>,
    /// The signs of life that are dated in the future, each with when it was first seen.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    ahead: Vec<(Timestamp, Timestamp)>,
}

pub type Logged = Vec<(EventKind, String)>;

impl EventDetector {
    /// What still holds now that the agent has this session. Its last one is remembered while it has none.
    #[must_use]
    pub fn of(self, binding: Option<&Binding>) -> Self {
        let Some(Binding { session, .. }) = binding else {
            return self;
        };
        let process = session.process.as_ref().map(|id| format!("{} {}", id.pid, id.start));
        let process = process.unwrap_or_default();
        match (self.session == session.key.id, self.process.is_empty() || self.process == process) {
            (true, true) => Self { process, ..self },
            (same, _) => {
                let cursor = self.cursor.filter(|_| same);
                Self { session: session.key.id.clone(), process, cursor, ..Self::default() }
            }
        }
    }

    /// Names this run of this session.
    pub fn run(&self) -> String {
        format!("{} {}", self.session, self.process)
    }

    pub fn period(&self, kind: EventKind) -> Option<&Period> {
        self.periods.get(kind.as_str())
    }

    /// The latest command that it called.
    pub fn last_call(&self) -> Option<&str> {
        self.calls.front().map(|(_, what)| what.as_str())
    }

    /// True for the second of two like hooks in one turn that run together.
    pub fn repeats_hook(&mut self, mark: String, now: Timestamp) -> bool {
        let earlier = self.last_hook.replace(Period { since: now, detail: mark.clone() });
        earlier
            .is_some_and(|it| it.detail == mark && between(it.since, now) < Duration::from_secs(2))
    }

    fn begin(&mut self, kind: EventKind, detail: String, now: Timestamp) -> Logged {
        let period = Period { since: now, detail: excerpt(&detail, DETAIL_CHARS) };
        self.periods.insert(kind.to_string(), period);
        vec![(kind, detail)]
    }

    fn end(&mut self, kind: EventKind) {
        self.periods.remove(kind.as_str());
    }

    /// Begins the period unless it is running, or with no `detail` ends it.
    fn hold(&mut self, kind: EventKind, detail: Option<String>, now: Timestamp) -> Logged {
        match detail {
            Some(detail) if self.period(kind).is_none() => return self.begin(kind, detail, now),
            Some(_) => {}
            None => self.end(kind),
        }
        Vec::new()
    }
}
