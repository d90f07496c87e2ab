//! What one look at an agent shows: whether it is at work, and which conditions have begun or ended.

use std::time::Duration;

use super::{EventDetector, Facts, Logged};
use crate::agent::session::Phase;
use crate::agent::status::{Source, State, Status};
use crate::time::{between, rough};
use crate::watch::event::{Activity, EventKind};
use crate::{Config, Timestamp};

impl EventDetector {
    /// Dates each sign of life that lies in the future from when it was first seen, or else it would hide a stall.
    /// The clock may have been set back, or a file may be on a disk that has another.
    pub fn date_signs<const N: usize>(
        &mut self,
        signs: [Option<Timestamp>; N],
        now: Timestamp,
    ) -> [Option<Timestamp>; N] {
        let known = std::mem::take(&mut self.ahead);
        signs.map(|sign| {
            let sign = sign?;
            let seen_at = known.iter().find(|(it, _)| *it == sign).map_or(sign, |it| it.1).min(now);
            self.ahead.extend((seen_at != sign).then_some((sign, seen_at)));
            Some(seen_at)
        })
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

    /// Begins and ends periods. What is unknown begins none.
    pub fn see(&mut self, facts: &Facts, config: &Config, now: Timestamp) -> Logged {
        // After the clock has been set back, nothing has begun later than now.
        let starts = self.periods.values_mut().map(|period| &mut period.since);
        for since in starts.chain(&mut self.idle_since).chain(&mut self.lost_since) {
            *since = now.min(*since);
        }
        let (status, activity) = (facts.status, self.activity(facts));
        let mut logged = self.see_presence(facts, config, now);
        let why = || status.detail.clone().unwrap_or_default();

        // A hook tells of a dialog before the client's status does.
        let asked = self.period(EventKind::QuestionAsked).map(|period| period.since);
        if activity.waiting {
            let new = self.hold(EventKind::QuestionAsked, Some(why()), now);
            let by_hook = facts.stamp.is_some_and(|stamp| stamp.phase == Phase::AtDialog);
            logged.extend(new.into_iter().filter(|_| !by_hook));
        } else if asked.is_some_and(|since| between(since, now) > config.wake_turn_end) {
            self.end(EventKind::QuestionAsked);
        }
        let failed_at = self.period(EventKind::Error).map(|period| period.since);
        // A menu that opens after a failed turn, as about a usage limit, is no new turn.
        let at_menu =
            activity.waiting && facts.stamp.is_some_and(|stamp| stamp.phase == Phase::Failed);
        let began = status.since.filter(|_| activity.in_turn && !at_menu);
        if failed_at.is_some_and(|at| began > Some(at)) {
            self.end(EventKind::Error);
        }
        for ending in [&mut self.question, &mut self.plan] {
            ending.take_if(|it| began > Some(it.since) || it.since > now);
        }

        // A period that is older than the last sign of life is over, though no look saw it end.
        let quiet_since = activity.alive_at.max(facts.awake_since.unwrap_or_default());
        if self.period(EventKind::Stalled).is_some_and(|period| period.since < activity.alive_at) {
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
