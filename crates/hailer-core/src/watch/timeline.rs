//! What each agent was doing over time, and how quickly mail was heard.

use std::time::Duration;

use serde::{Serialize, Serializer};

use crate::agent::status::{State, Status};
use crate::time::between;
use crate::{Config, Timestamp};

const MOMENT: Duration = Duration::from_millis(1);

words! {
    /// A status, as coarsely as a timeline shows it.
    pub enum Doing {
        Busy = "busy",
        Idle = "idle",
        Waiting = "waiting",
        Gone = "gone",
        Unknown = "unknown",
    }
}

impl From<State> for Doing {
    fn from(state: State) -> Self {
        match state {
            State::Busy => Self::Busy,
            State::Idle => Self::Idle,
            State::Waiting => Self::Waiting,
            _ if state.is_gone() => Self::Gone,
            _ => Self::Unknown,
        }
    }
}

/// The moment from which an agent was doing something else.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct StateChange {
    pub doing: Doing,
    pub at: Timestamp,
}

impl StateChange {
    /// What a look adds to the `last` state change. One at the same moment as that takes its place.
    pub fn seen(status: &Status, last: Option<Self>, config: &Config, now: Timestamp) -> Self {
        let doing = Doing::from(status.state);
        let since = status.since.filter(|_| doing != Doing::Unknown).unwrap_or(now).min(now);
        match last.filter(|last| last.at > since || (last.at == since && doing == Doing::Gone)) {
            None => Self { doing, at: since },
            // That state change was its last sign of life, and stays on record.
            Some(last) if doing == Doing::Gone => Self { doing, at: (last.at + MOMENT).min(now) },
            // A hook tells of a turn's end or a dialog before the client's status does.
            Some(last) if between(last.at, now) < config.wake_turn_end => last,
            Some(last) => Self { doing, at: last.at },
        }
    }

    /// The state changes to record. `turn_began` fills in a turn that no look saw running.
    pub fn after(self, last: Option<Self>, turn_began: Option<Timestamp>) -> Vec<Self> {
        let was = last.map(|last| last.doing);
        let unseen = turn_began.filter(|&at| {
            was != Some(Doing::Busy) && at < self.at && last.is_none_or(|last| last.at < at)
        });
        match unseen {
            Some(at) if self.doing == Doing::Busy => vec![Self { at, ..self }],
            Some(at) => vec![Self { doing: Doing::Busy, at }, self],
            None if was == Some(self.doing) => Vec::new(),
            None => vec![self],
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
pub struct Span {
    pub doing: Doing,
    pub from: Timestamp,
    pub to: Timestamp,
}

/// The part of each state change that lies between `start` and `end`. The state changes are in order.
pub fn spans(state_changes: &[StateChange], start: Timestamp, end: Timestamp) -> Vec<Span> {
    let ends = state_changes.iter().skip(1).map(|next| next.at).chain([end]);
    let clip = |(state_change, to): (&StateChange, Timestamp)| Span {
        doing: state_change.doing,
        from: state_change.at.max(start),
        to: to.min(end),
    };
    state_changes.iter().zip(ends).map(clip).filter(|span| span.from < span.to).collect()
}

pub fn time_spent(spans: &[Span], doing: Doing) -> Duration {
    spans.iter().filter(|span| span.doing == doing).map(|span| between(span.from, span.to)).sum()
}

/// How long mail took from being stored to being handed over.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
pub struct TimeToHear {
    #[serde(rename = "median_ms", serialize_with = "millis")]
    pub median: Duration,
    #[serde(rename = "p95_ms", serialize_with = "millis")]
    pub p95: Duration,
    #[serde(rename = "longest_ms", serialize_with = "millis")]
    pub longest: Duration,
}

fn millis<S: Serializer>(duration: &Duration, to: S) -> Result<S::Ok, S::Error> {
    to.serialize_u64(duration.as_millis().try_into().unwrap_or(u64::MAX))
}

impl TimeToHear {
    /// By nearest rank, so each figure is a time that some message really took.
    pub fn of(mut times: Vec<Duration>) -> Option<Self> {
        times.sort_unstable();
        let longest = *times.last()?;
        let rank = |percent: usize| times[(times.len() * percent).div_ceil(100) - 1];
        Some(Self { median: rank(50), p95: rank(95), longest })
    }
}

#[cfg(test)]
mod tests {
    use super::Doing::{Busy, Gone, Idle};
    use super::*;
    use crate::agent::status::Source;
    use crate::time::at;

    fn state_change(doing: Doing, second: u64) -> StateChange {
        StateChange { doing, at: at(second) }
    }

    #[test]
    fn a_look_dates_a_state_change_by_its_evidence_and_never_before_the_last() {
        for (state, since, now, expected) in [
            (State::Busy, 130, 160, state_change(Busy, 130)),
            (State::Busy, 999, 160, state_change(Busy, 160)),
            (State::Busy, 50, 101, state_change(Idle, 100)),
            (State::Busy, 50, 160, state_change(Busy, 100)),
            (State::Dead, 130, 160, state_change(Gone, 130)),
            (State::Dead, 99, 160, StateChange { doing: Gone, at: at(100) + MOMENT }),
        ] {
            let status = Status::new(state, Source::SessionRecord, Some(at(since)));
            let seen = StateChange::seen(
                &status,
                Some(state_change(Idle, 100)),
                &Config::default(),
                at(now),
            );
            assert_eq!(seen, expected, "{state} since {since}");
        }
    }

    #[test]
    fn a_turn_between_two_looks_is_filled_in_once() {
        let ended = |last, began| state_change(Idle, 50).after(Some(last), Some(at(began)));
        assert_eq!(
            ended(state_change(Idle, 10), 40),
            [state_change(Busy, 40), state_change(Idle, 50)]
        );
        assert_eq!(ended(state_change(Busy, 30), 40), [state_change(Idle, 50)]);
        assert_eq!(ended(state_change(Idle, 45), 40), []);
    }

    #[test]
    fn spans_are_cut_to_the_window() {
        let cut = spans(
            &[state_change(Gone, 0), state_change(Busy, 5), state_change(Idle, 30)],
            at(10),
            at(100),
        );
        let seconds = |doing| time_spent(&cut, doing).as_secs();
        assert_eq!((cut.len(), seconds(Busy), seconds(Idle)), (2, 20, 70));
    }

    #[test]
    fn quantiles_are_times_that_were_taken() {
        let heard = TimeToHear::of((1..=40).rev().map(Duration::from_secs).collect()).unwrap();
        assert_eq!([heard.median, heard.p95, heard.longest].map(|it| it.as_secs()), [20, 38, 40]);
        assert_eq!(TimeToHear::of(Vec::new()), None);
    }
}
