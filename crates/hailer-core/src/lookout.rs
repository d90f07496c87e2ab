//! Turns what a client tells and what the daemon sees into events, each logged once.

#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::event::{Activity, DETAIL_CHARS, EventKind};
use crate::session::{Binding, Phase, Stamp};
use crate::status::{Source, State, Status};
use crate::text::excerpt;
use crate::time::{between, rough};
use crate::{Config, Timestamp};

/// How many calls, ended tasks and dialogs are remembered.
const REMEMBERED: usize = 32;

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
pub struct News {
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
pub struct Spell {
    pub since: Timestamp,
    pub detail: String,
}

/// What is remembered of one agent between looks.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Lookout {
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
    spells: BTreeMap<String, Spell>,
    /// The latest hook that was logged, since one that is set up twice runs twice.
    last_hook: Option<Spell>,
}

pub type Logged = Vec<(EventKind, String)>;

impl Lookout {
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

    pub fn spell(&self, kind: EventKind) -> Option<&Spell> {
        self.spells.get(kind.as_str())
    }

    /// True for the second of two like hooks in one turn that run together.
    pub fn repeats_hook(&mut self, mark: String, now: Timestamp) -> bool {
        let earlier = self.last_hook.replace(Spell { since: now, detail: mark.clone() });
        earlier
            .is_some_and(|it| it.detail == mark && between(it.since, now) < Duration::from_secs(2))
    }

    pub fn tell(&mut self, happening: Happening, now: Timestamp) -> Logged {
        match happening {
            Happening::Asked(what) => self.begin(EventKind::QuestionAsked, what, now),
            Happening::Asking { id, what } => {
                self.asking = Some(id);
                self.begin(EventKind::QuestionAsked, what, now)
            }
            Happening::Answered(id) => {
                self.asking.take_if(|asking| *asking == id || id.is_empty());
                Vec::new()
            }
            Happening::Dialog { id, .. } if self.is_past(&id) => Vec::new(),
            Happening::Dialog { id, what } => {
                self.remember(id, None);
                self.begin(EventKind::QuestionAsked, what, now)
            }
            Happening::Replied(text) => {
                self.end(EventKind::Error);
                self.idle_since = None;
                vec![(EventKind::TurnEnd, text)]
            }
            Happening::Failed(why) => {
                self.idle_since = None;
                self.begin(EventKind::Error, why, now)
            }
            Happening::Left => self.hold(EventKind::Offline, Some("its session ended".into()), now),
            Happening::TaskStarted { id, what } => self.start_task(id, what),
            Happening::Called { call, what } => {
                self.calls.push_front((call, excerpt(&what, 200)));
                self.calls.truncate(REMEMBERED);
                Vec::new()
            }
            Happening::Backgrounded { call, id } => {
                let told = self.calls.iter().find(|(known, _)| *known == call);
                let what = told.map(|(_, what)| what.clone());
                let id = id.or(what.is_some().then_some(call));
                let what = what.unwrap_or_else(|| "a command".to_owned());
                id.map_or_else(Vec::new, |id| self.start_task(id, what))
            }
            Happening::TaskEnded { id, kind, what } => {
                self.tasks.remove(&id);
                self.remember(id, None);
                kind.map(|kind| (kind, what)).into_iter().collect()
            }
            Happening::CommandEnded { id, ok, what } => {
                let known = self.tasks.remove(&id).is_some();
                self.remember(id, (!known).then(|| (ok, excerpt(&what, 120))));
                known.then(|| (outcome(ok), what)).into_iter().collect()
            }
            Happening::Running(tasks) => {
                self.tasks.retain(|id, _| tasks.contains_key(id));
                tasks.into_iter().flat_map(|(id, what)| self.start_task(id, what)).collect()
            }
        }
    }

    fn start_task(&mut self, id: String, what: String) -> Logged {
        let started = (EventKind::TaskStarted, what.clone());
        match self.past.iter_mut().find(|(past, _)| *past == id) {
            Some((_, end)) => {
                end.take().map_or_else(Vec::new, |(ok, end)| vec![started, (outcome(ok), end)])
            }
            None if self.tasks.insert(id, excerpt(&what, 120)).is_none() => vec![started],
            None => Vec::new(),
        }
    }

    fn is_past(&self, id: &str) -> bool {
        self.past.iter().any(|(past, _)| past == id)
    }

    fn remember(&mut self, id: String, end: Option<(bool, String)>) {
        self.past.push_front((id, end));
        self.past.truncate(REMEMBERED);
    }

    fn begin(&mut self, kind: EventKind, detail: String, now: Timestamp) -> Logged {
        let spell = Spell { since: now, detail: excerpt(&detail, DETAIL_CHARS) };
        self.spells.insert(kind.to_string(), spell);
        vec![(kind, detail)]
    }

    fn end(&mut self, kind: EventKind) {
        self.spells.remove(kind.as_str());
    }

    /// Begins the spell unless it is running, or with no `detail` ends it.
    fn hold(&mut self, kind: EventKind, detail: Option<String>, now: Timestamp) -> Logged {
        match detail {
            Some(detail) if self.spell(kind).is_none() => return self.begin(kind, detail, now),
            Some(_) => {}
            None => self.end(kind),
        }
        Vec::new()
    }

    pub fn activity(&self, facts: &Facts) -> Activity {
        let (state, phase) = (facts.status.state, facts.stamp.map(|stamp| stamp.phase));
        // A stamp goes stale during a long silent command, and the turn is open all the same.
        let unsure = matches!(state, State::Unknown | State::Unlocated);
        let waiting = state == State::Waiting
            || (unsure && phase == Some(Phase::AtDialog))
            || (self.asking.is_some() && state != State::Idle && !state.is_gone());
        let working = unsure && matches!(phase, Some(Phase::Prompted | Phase::Working));
        let signs = [facts.stamp.map(|stamp| stamp.at), facts.written_at, facts.begun_at()];
        Activity {
            in_turn: state == State::Busy || working || waiting,
            tasks: if state.is_gone() { 0 } else { self.tasks.len() },
            waiting,
            alive_at: signs.into_iter().flatten().max().unwrap_or_default(),
        }
    }

    /// Begins and ends spells. What is unknown begins none.
    pub fn see(&mut self, facts: &Facts, config: &Config, now: Timestamp) -> Logged {
        let (status, activity) = (facts.status, self.activity(facts));
        let mut logged = self.see_presence(facts, config, now);
        let why = || status.detail.clone().unwrap_or_default();

        // A hook tells of a dialog before the client's status does.
        let asked = self.spell(EventKind::QuestionAsked).map(|spell| spell.since);
        if activity.waiting {
            let new = self.hold(EventKind::QuestionAsked, Some(why()), now);
            let by_hook = facts.stamp.is_some_and(|stamp| stamp.phase == Phase::AtDialog);
            logged.extend(new.into_iter().filter(|_| !by_hook));
        } else if asked.is_some_and(|since| between(since, now) > config.wake_turn_end) {
            self.end(EventKind::QuestionAsked);
        }
        let failed_at = self.spell(EventKind::Error).map(|spell| spell.since);
        if activity.in_turn && failed_at.is_some_and(|at| status.since > Some(at)) {
            self.end(EventKind::Error);
        }

        // A spell that is older than the last sign of life is over, though no look saw it end.
        let quiet_since = activity.alive_at.max(facts.awake_since.unwrap_or_default());
        if self.spell(EventKind::Stalled).is_some_and(|spell| spell.since < activity.alive_at) {
            self.end(EventKind::Stalled);
        }
        if activity.stalls_at(Duration::ZERO).is_none() {
            self.end(EventKind::Stalled);
        } else if between(quiet_since, now) >= config.events_stalled_after {
            let detail = format!("no sign of life for {}", rough(activity.quiet_for(now)));
            logged.extend(self.hold(EventKind::Stalled, Some(detail), now));
        }

        if activity.runs() || status.state.is_gone() {
            self.idle_since = None;
        } else if status.state == State::Idle {
            let last_turn = facts.stamp.map(|stamp| stamp.at).max(facts.begun_at());
            let first_seen = || activity.alive_at.min(now);
            let since = Some(self.idle_since.unwrap_or_else(first_seen));
            self.idle_since = since.max(last_turn).max(facts.awake_since);
        }
        let long_idle = self.idle_since.map(|since| between(since, now));
        let long_idle = long_idle.filter(|idle| *idle >= config.events_idle_after);
        let detail = long_idle.map(|idle| format!("for {}", rough(idle)));
        logged.extend(self.hold(EventKind::Idle, detail, now));

        for kind in [EventKind::Filter, EventKind::Limit, EventKind::Paste] {
            if activity.in_turn || status.state.is_gone() {
                self.end(kind);
            } else if let Some(shown) = facts.shown {
                let line = shown.iter().find(|(found, _)| *found == kind);
                logged.extend(self.hold(kind, line.map(|(_, line)| line.clone()), now));
            }
        }
        logged
    }

    fn see_presence(&mut self, facts: &Facts, config: &Config, now: Timestamp) -> Logged {
        let Status { state, source, since, detail } = facts.status;
        // On `/clear` a session ends a moment before the next one takes its name.
        let just_ended = *source == Source::Hook
            && since.is_some_and(|since| between(since, now) < config.wake_turn_end);
        // One look may catch a client as it starts, or as it rewrites its record.
        self.lost_since = (*state == State::Unlocated).then(|| self.lost_since.unwrap_or(now));
        let just_lost = self.lost_since.is_some_and(|at| between(at, now) < config.wake_turn_end);
        if *state == State::Unknown || just_lost || (*state == State::Offline && just_ended) {
            return Vec::new();
        }
        let mut logged = Vec::new();
        for (kind, holds) in [
            (EventKind::Dead, *state == State::Dead),
            (EventKind::Offline, matches!(state, State::Offline | State::Stopped)),
            (EventKind::Unlocated, *state == State::Unlocated),
        ] {
            logged.extend(self.hold(kind, holds.then(|| detail.clone().unwrap_or_default()), now));
        }
        // A script's name has never been online. A teammate's has, though it has no session either.
        logged.retain(|_| !self.session.is_empty() || *source != Source::Registry);
        logged
    }
}

impl Facts<'_> {
    /// When its session began or, for an agent that runs hold, when the latest began or ended.
    fn begun_at(&self) -> Option<Timestamp> {
        let by_runs = matches!(self.status.source, Source::Heartbeat | Source::Run);
        self.bound_at.max(self.status.since.filter(|_| by_runs))
    }
}

fn outcome(ok: bool) -> EventKind {
    if ok { EventKind::TaskFinished } else { EventKind::TaskFailed }
}
