//! An agent's status, judged from layers of evidence. What cannot be known is `unknown`, never `dead`.

use std::fmt;

use jiff::Timestamp;
use serde::Serialize;

use crate::Config;
use crate::agent::session::{Phase, Stamp};
use crate::time::between;

words! {
    pub enum State {
        Busy = "busy",
        Idle = "idle",
        /// At a dialog that needs a person.
        Waiting = "waiting",
        /// Its process is gone, and it never said goodbye.
        Dead = "dead",
        /// A background session with no worker. The client can resume it.
        Stopped = "stopped",
        /// No session holds the name, or the session has ended, or its window is closed.
        Offline = "offline",
        /// Nothing fresh is known of it, and no terminal can be proven to be its own.
        Unlocated = "unlocated",
        Unknown = "unknown",
    }
}

impl State {
    /// True if there is proof that no session will act for the name.
    pub fn is_gone(self) -> bool {
        matches!(self, Self::Dead | Self::Stopped | Self::Offline)
    }
}

words! {
    pub enum Source {
        /// hailer's own list of names and sessions.
        Registry = "registry",
        /// The record that the client keeps of its live session.
        SessionRecord = "session_record",
        /// The client's server.
        Api = "api",
        Process = "process",
        /// Its window, or the title that the client draws there.
        Terminal = "terminal",
        Hook = "hook",
        /// A standby teammate's signs of life.
        Heartbeat = "heartbeat",
        /// A headless run that hailer keeps.
        Run = "run",
        /// The link to its machine.
        Link = "link",
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, serde::Deserialize)]
pub struct Status {
    pub state: State,
    pub source: Source,
    /// When the state began, or was last seen.
    pub since: Option<Timestamp>,
    pub detail: Option<String>,
}

impl Status {
    /// The detail of a session that is at its prompt while a command of its own runs on.
    pub const BACKGROUND: &str = "a background command is running";

    pub fn new(state: State, source: Source, since: Option<Timestamp>) -> Self {
        Self { state, source, since, detail: None }
    }

    #[must_use]
    pub fn because(mut self, detail: impl Into<String>) -> Self {
        self.detail = Some(detail.into());
        self
    }
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.detail {
            Some(detail) => write!(f, "{} ({detail})", self.state),
            None => write!(f, "{}", self.state),
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Liveness {
    Alive,
    Gone,
    /// Its pid is not known, or cannot be looked up from here.
    Unseen,
}

/// What a session's terminal tells.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub enum Sight {
    /// It was not looked at, or tells nothing.
    #[default]
    Nothing,
    Closed,
    /// Why no terminal can be proven to be the session's.
    Unlocated(String),
    /// The state that the client draws in its title, which cannot go stale.
    Title(State),
}

/// Everything known of one bound session.
#[derive(Debug, Clone)]
pub struct Evidence {
    pub ended_at: Option<Timestamp>,
    pub process: Liveness,
    /// The client's own word, already proven to be about this session.
    pub report: Option<Status>,
    pub terminal: Sight,
    pub stamp: Option<Stamp>,
}

/// A client may still call itself idle while its prompt hook runs.
const REPORT_LAG: std::time::Duration = std::time::Duration::from_millis(500);

/// The client's word wins over hooks, because Escape and crashes fire no hook.
pub fn judge(evidence: &Evidence, config: &Config, now: Timestamp) -> Status {
    let last_seen = evidence.stamp.map(|stamp| stamp.at);
    // A stopped job has said goodbye too, but unlike other sessions it has a way back.
    let stopped = evidence.report.as_ref().is_some_and(|report| report.state == State::Stopped);
    if let Some(ended_at) = evidence.ended_at.filter(|_| !stopped) {
        return Status::new(State::Offline, Source::Hook, Some(ended_at))
            .because("its session ended");
    }
    if let Some(report) = &evidence.report {
        let just_prompted = evidence.stamp.is_some_and(|stamp| {
            let is_newer = report.since.is_some_and(|since| since < stamp.at);
            stamp.phase == Phase::Prompted && is_newer && between(stamp.at, now) < REPORT_LAG
        });
        if report.state != State::Idle || !just_prompted {
            return report.clone();
        }
    }
    if evidence.terminal == Sight::Closed {
        return Status::new(State::Offline, Source::Terminal, last_seen)
            .because("its window was closed");
    }
    if evidence.process == Liveness::Gone {
        return Status::new(State::Dead, Source::Process, last_seen).because("its process is gone");
    }
    let by_hooks = by_hooks(evidence.stamp, config, now);
    match &evidence.terminal {
        // A title may be the same at a dialog as when it is idle.
        Sight::Title(State::Idle) if by_hooks.state == State::Waiting => by_hooks,
        Sight::Title(state) => {
            let since = by_hooks.since.filter(|_| by_hooks.state == *state);
            Status::new(*state, Source::Terminal, since.or(Some(now)))
        }
        Sight::Unlocated(why) if by_hooks.state == State::Unknown => {
            Status::new(State::Unlocated, Source::Terminal, last_seen).because(why)
        }
        _ => by_hooks,
    }
}

fn by_hooks(stamp: Option<Stamp>, config: &Config, now: Timestamp) -> Status {
    let Some(stamp) = stamp else {
        return Status::new(State::Unknown, Source::Registry, None).because("no hook has run");
    };
    let fresh = between(stamp.at, now) < config.status_stamp_life;
    let state = match stamp.phase {
        Phase::Started | Phase::Finished | Phase::Failed => State::Idle,
        Phase::Prompted | Phase::Working if fresh => State::Busy,
        Phase::AtDialog if fresh => State::Waiting,
        Phase::Prompted | Phase::Working | Phase::AtDialog => State::Unknown,
    };
    Status::new(state, Source::Hook, Some(stamp.at))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::time::at;

    fn working() -> Evidence {
        let stamp = Stamp {
            phase: Phase::Working,
            at: at(0),
            prompted_at: None,
            bypasses_permissions: None,
        };
        let (process, terminal) = (Liveness::Alive, Sight::Nothing);
        Evidence { ended_at: None, process, report: None, terminal, stamp: Some(stamp) }
    }

    fn state(evidence: &Evidence, seconds: u64) -> State {
        judge(evidence, &Config::default(), at(seconds)).state
    }

    #[test]
    fn the_clients_word_beats_a_stamp_left_by_an_interrupted_turn() {
        let report = Some(Status::new(State::Idle, Source::SessionRecord, Some(at(1))));
        assert_eq!(state(&Evidence { report, ..working() }, 2), State::Idle);
    }

    #[test]
    fn a_terminal_outranks_hooks_and_its_absence_only_replaces_unknown() {
        let seen = |terminal| Evidence { terminal, ..working() };
        assert_eq!(state(&seen(Sight::Title(State::Idle)), 1), State::Idle);
        assert_eq!(state(&seen(Sight::Title(State::Busy)), 999), State::Busy);
        assert_eq!(state(&seen(Sight::Closed), 1), State::Offline);
        assert_eq!(state(&seen(Sight::Unlocated("no pane".into())), 1), State::Busy);
        assert_eq!(state(&seen(Sight::Unlocated("no pane".into())), 999), State::Unlocated);
    }

    #[test]
    fn a_busy_stamp_goes_stale() {
        assert_eq!(state(&working(), 179), State::Busy);
        assert_eq!(state(&working(), 180), State::Unknown);
    }

    #[test]
    fn only_a_process_seen_to_be_gone_is_dead() {
        assert_eq!(state(&Evidence { process: Liveness::Gone, ..working() }, 1), State::Dead);
        assert_eq!(
            state(&Evidence { process: Liveness::Unseen, ..working() }, 999),
            State::Unknown
        );
    }
}
