//! Whether the human is at a keyboard. Only input counts, and what cannot be read is never taken for absence.

use std::cmp::Reverse;
use std::fmt;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::time::{between, rough};
use crate::{Config, Timestamp};

words! {
    /// In the order in which one source outweighs another.
    pub enum State {
        Active = "active",
        Borderline = "borderline",
        /// It counts as present.
        Unknown = "unknown",
        Away = "away",
    }
}

words! {
    /// An answer that takes the place of a measurement.
    pub enum Forced {
        Present = "present",
        Absent = "absent",
    }
}

/// What one source tells.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Sign {
    /// The time of the last key or movement.
    Input(Timestamp),
    /// A verdict with no time.
    Stated(Forced),
    /// There is a desktop, and its idle time cannot be read.
    Unreadable,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Reading {
    pub source: String,
    pub sign: Sign,
}

impl Reading {
    pub fn new(source: impl Into<String>, sign: Sign) -> Self {
        Self { source: source.into(), sign }
    }
}

/// The human's latest `away` or `back`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Said {
    Away { until: Option<Timestamp> },
    Back { at: Timestamp },
}

/// A linked machine's latest word on the human.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Relayed {
    pub heard_at: Timestamp,
    pub sign: Sign,
}

impl Relayed {
    /// `None` if the machine knows nothing. It sends an age, as two clocks need not agree.
    pub fn new(state: State, idle: Option<Duration>, now: Timestamp) -> Option<Self> {
        let sign = match (state, idle.and_then(|idle| now.checked_sub(idle).ok())) {
            (State::Unknown, _) => return None,
            (_, Some(input)) => Sign::Input(input),
            (State::Away, None) => Sign::Stated(Forced::Absent),
            (_, None) => Sign::Stated(Forced::Present),
        };
        Some(Self { heard_at: now, sign })
    }

    pub fn is_silent(&self, config: &Config, now: Timestamp) -> bool {
        between(self.heard_at, now).max(between(now, self.heard_at)) >= config.presence_link_silence
    }

    /// A desktop that has gone silent has had its lid closed.
    pub fn reading(&self, machine: &str, config: &Config, now: Timestamp) -> Reading {
        match self.is_silent(config, now) {
            true => Reading::new(format!("{machine}, gone silent"), Sign::Stated(Forced::Absent)),
            false => Reading::new(machine, self.sign),
        }
    }
}

#[derive(Debug, Clone, Default)]
pub struct Evidence {
    pub readings: Vec<Reading>,
    pub said: Option<Said>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Presence {
    pub state: State,
    pub source: String,
    pub idle_seconds: Option<u64>,
    /// The latest input that any source saw.
    pub last_input: Option<Timestamp>,
    /// When an `away` with a duration ends.
    pub until: Option<Timestamp>,
}

impl Presence {
    fn stated(forced: Forced, source: &str) -> Self {
        let state = if forced == Forced::Absent { State::Away } else { State::Active };
        Self { state, source: source.to_owned(), idle_seconds: None, last_input: None, until: None }
    }

    pub fn is_away(&self) -> bool {
        self.state == State::Away
    }
}

/// "away (X11, idle 7m)".
impl fmt::Display for Presence {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({}", self.state, self.source)?;
        match self.idle_seconds {
            Some(0) => f.write_str(", idle <1s)"),
            Some(seconds) => write!(f, ", idle {})", rough(Duration::from_secs(seconds))),
            None => f.write_str(")"),
        }
    }
}

impl Evidence {
    /// `away` outweighs the environment's override, which outweighs the config's and any reading.
    pub fn judge(&self, forced: Option<Forced>, config: &Config, now: Timestamp) -> Presence {
        let back = match self.said {
            Some(Said::Away { until }) if until.is_none_or(|until| until > now) => {
                return Presence { until, ..Presence::stated(Forced::Absent, "`hailer away`") };
            }
            // It is input like any other, but its growing old does not show that the human has left.
            Some(Said::Back { at }) if at <= now && between(at, now) < config.presence_away => {
                Some(Reading::new("`hailer back`", Sign::Input(at)))
            }
            _ => None,
        };
        match (forced, config.presence_assume) {
            (Some(forced), _) => return Presence::stated(forced, "HAILER_PRESENCE"),
            (None, Some(forced)) => return Presence::stated(forced, "presence.assume"),
            (None, None) => {}
        }
        let input = |reading: &Reading| match reading.sign {
            Sign::Input(at) => Some(at.min(now)),
            _ => None,
        };
        let state = |reading: &Reading| match reading.sign {
            Sign::Input(at) if between(at, now) >= config.presence_away => State::Away,
            Sign::Input(at) if between(at, now) >= config.presence_active => State::Borderline,
            Sign::Input(_) | Sign::Stated(Forced::Present) => State::Active,
            Sign::Stated(Forced::Absent) => State::Away,
            Sign::Unreadable => State::Unknown,
        };
        let all = || self.readings.iter().chain(&back);
        let best = all().min_by_key(|reading| (state(reading), Reverse(input(reading))));
        Presence {
            state: best.map_or(State::Unknown, state),
            source: best.map_or("no desktop or tmux client", |best| &best.source).to_owned(),
            idle_seconds: best.and_then(input).map(|at| between(at, now).as_secs()),
            last_input: all().filter_map(input).max(),
            until: None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::time::at;

    fn state(signs: &[Sign], said: Option<Said>, forced: Option<Forced>) -> State {
        let readings = signs.iter().map(|&sign| Reading::new("a source", sign)).collect();
        Evidence { readings, said }.judge(forced, &Config::default(), at(1000)).state
    }

    fn idle(seconds: u64) -> Sign {
        Sign::Input(at(1000 - seconds))
    }

    #[test]
    fn the_latest_input_decides_and_an_unreadable_desktop_is_never_left() {
        for (signs, expected) in [
            (&[][..], State::Unknown),
            (&[idle(119)], State::Active),
            (&[idle(120)], State::Borderline),
            (&[idle(299)], State::Borderline),
            (&[idle(300)], State::Away),
            (&[idle(900), idle(3)], State::Active),
            (&[idle(900), Sign::Unreadable], State::Unknown),
            (&[idle(3), Sign::Unreadable], State::Active),
            (&[Sign::Input(at(5000))], State::Active),
        ] {
            assert_eq!(state(signs, None, None), expected, "{signs:?}");
        }
    }

    #[test]
    fn away_holds_for_its_time_and_back_proves_only_presence() {
        let away = |until: Option<u64>| Some(Said::Away { until: until.map(at) });
        assert_eq!(state(&[idle(1)], away(None), Some(Forced::Present)), State::Away);
        assert_eq!(state(&[idle(1)], away(Some(1001)), None), State::Away);
        assert_eq!(state(&[idle(1)], away(Some(1000)), None), State::Active);
        assert_eq!(state(&[idle(1)], None, Some(Forced::Absent)), State::Away);
        assert_eq!(state(&[idle(900)], Some(Said::Back { at: at(990) }), None), State::Active);
        assert_eq!(state(&[], Some(Said::Back { at: at(0) }), None), State::Unknown);
    }

    #[test]
    fn a_linked_desktop_that_goes_silent_counts_as_left() {
        let word = Relayed::new(State::Active, Some(Duration::from_secs(2)), at(10)).unwrap();
        let sign = |now| word.reading("laptop", &Config::default(), at(now)).sign;
        assert_eq!(sign(69), Sign::Input(at(8)));
        assert_eq!(sign(70), Sign::Stated(Forced::Absent));
        assert_eq!(Relayed::new(State::Unknown, None, at(10)), None);
    }
}
