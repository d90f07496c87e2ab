//! The run route: which mail may start a run, when, and what its sender is told of the end.

use std::fmt;
use std::time::Duration;

use jiff::Timestamp;
use serde::Serialize;

use crate::text::{count, prefix};
use crate::time::exact;
use crate::{Body, Config, Kind, MessageId};

/// A run's id has the form of a message's, so it is safe in a file's name.
pub type RunId = MessageId;

/// The window of `runs.hourly`.
pub const HOUR: Duration = Duration::from_secs(3600);

words! {
    pub enum RunState {
        Running = "running",
        Done = "done",
        Failed = "failed",
        /// It died before it could do anything, and its mail was queued again.
        Retried = "retried",
        TimedOut = "timed_out",
        Cancelled = "cancelled",
        /// Its runner died, so nobody knows how far it got.
        Interrupted = "interrupted",
    }
}

/// Where a message stands in a chain of runs.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Cue {
    /// The run that sent it.
    pub run: Option<RunId>,
    /// That run's depth; 0 if no run sent it.
    pub depth: u32,
    /// It is a run's answer, so it gets none itself.
    pub is_result: bool,
    /// The run that sent the message which this one answers.
    pub continues: Option<RunId>,
}

/// Why the message can never start a run, if it cannot. A command, unlike a client, has no conversation.
pub fn bar(kind: Kind, cue: &Cue, converses: bool, config: &Config) -> Option<String> {
    if matches!(kind, Kind::Notice | Kind::Charter) {
        Some("a notice starts no run".to_owned())
    } else if is_answer(kind, cue) && !converses {
        Some("it runs a command, which has no conversation for a result to resume".to_owned())
    } else if cue.depth >= config.runs_depth {
        let limit = count(config.runs_depth as usize, "run");
        Some(format!("this mail ends a chain of {limit}, which is the limit (runs.depth)"))
    } else {
        None
    }
}

/// True for mail that is owed no reply. Were results answered, two workers would trade them for ever.
pub fn is_answer(kind: Kind, cue: &Cue) -> bool {
    cue.is_result || matches!(kind, Kind::Done | Kind::Failed)
}

/// Why a run does not start yet.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(tag = "for", rename_all = "snake_case")]
pub enum Delay {
    /// More mail may be on its way to the same run.
    Gathering {
        until: Timestamp,
    },
    BackOff {
        until: Timestamp,
    },
    /// The name has as many runs as it may, or the conversation is in one.
    OwnRuns,
    AllRuns {
        limit: u32,
    },
    Hourly {
        limit: u32,
        until: Timestamp,
    },
    /// Some process may still have the conversation.
    StillOpen,
}

/// What stands between an agent's oldest mail and its run.
#[derive(Debug, Clone, Copy, Default)]
pub struct Load {
    pub own_runs: u32,
    pub own_limit: u32,
    pub all_runs: u32,
    /// When the run began that must leave the last hour before another may start.
    pub hour_full_since: Option<Timestamp>,
    /// How often that mail's run has died at its start, and when it last did.
    pub false_starts: Option<(u32, Timestamp)>,
    /// When that mail came, if one run takes all that waits.
    pub gathering_since: Option<Timestamp>,
    pub still_open: bool,
}

pub fn delay(load: &Load, config: &Config, now: Timestamp) -> Option<Delay> {
    // A start that lies ahead means that the clock was set back, which must not lengthen a wait.
    let ahead =
        |since: Timestamp, span| Some(since + span).filter(|&end| since <= now && now < end);
    let back_off =
        |(tries, at): (u32, _)| ahead(at, config.runs_back_off * (1 << tries.clamp(1, 8)) / 2);
    if let Some(until) = load.hour_full_since.and_then(|since| ahead(since, HOUR)) {
        Some(Delay::Hourly { limit: config.runs_hourly, until })
    } else if load.own_runs >= load.own_limit {
        Some(Delay::OwnRuns)
    } else if load.still_open {
        Some(Delay::StillOpen)
    } else if load.all_runs >= config.runs_concurrent {
        Some(Delay::AllRuns { limit: config.runs_concurrent })
    } else if let Some(until) = load.false_starts.and_then(back_off) {
        Some(Delay::BackOff { until })
    } else {
        let until = ahead(load.gathering_since?, config.runs_gather)?;
        Some(Delay::Gathering { until })
    }
}

impl Delay {
    /// When it ends, if the clock alone ends it.
    pub fn until(self) -> Option<Timestamp> {
        match self {
            Self::Gathering { until } | Self::BackOff { until } | Self::Hourly { until, .. } => {
                Some(until)
            }
            Self::OwnRuns | Self::AllRuns { .. } | Self::StillOpen => None,
        }
    }

    /// False if it may last so long that senders are told at once.
    pub fn is_brief(self) -> bool {
        !matches!(self, Self::Hourly { .. })
    }
}

impl fmt::Display for Delay {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Gathering { .. } => f.write_str("its run is about to start"),
            Self::BackOff { .. } => f.write_str("its run died at the start and is tried again"),
            Self::OwnRuns => f.write_str("it has as many runs going as it may"),
            Self::AllRuns { limit } => {
                write!(f, "the limit of {} at once is reached (runs.concurrent)", runs(*limit))
            }
            Self::Hourly { limit, .. } => {
                write!(f, "the limit of {} an hour is reached (runs.hourly)", runs(*limit))
            }
            Self::StillOpen => f.write_str("its conversation is still open somewhere"),
        }
    }
}

fn runs(n: u32) -> String {
    count(n as usize, "run")
}

/// How a run ended.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Ending {
    Answered(String),
    /// It ended before a step of the model, or its program was not found. Another try repeats nothing.
    DiedAtStart(String),
    Failed(String),
    TimedOut,
    Cancelled {
        by: String,
    },
    Interrupted,
}

impl Ending {
    /// The run's state, and what went wrong. `tries` counts this one.
    pub fn judge(&self, tries: u32, config: &Config) -> (RunState, Option<String>) {
        let (state, why) = match self {
            Self::Answered(_) => return (RunState::Done, None),
            Self::DiedAtStart(why) if tries < config.runs_tries => (RunState::Retried, why.clone()),
            Self::DiedAtStart(why) => {
                let times = count(tries as usize, "time");
                (RunState::Failed, format!("it died at its start {times}: {why}"))
            }
            Self::Failed(why) => (RunState::Failed, why.clone()),
            Self::TimedOut => (
                RunState::TimedOut,
                format!("it was ended at the limit of {} (runs.time)", exact(config.runs_time)),
            ),
            Self::Cancelled { by } => (RunState::Cancelled, format!("it was cancelled by {by}")),
            Self::Interrupted => (
                RunState::Interrupted,
                "it was interrupted, perhaps with part of the work done, and is not run again"
                    .to_owned(),
            ),
        };
        (state, Some(why))
    }
}

/// A run's answer, made fit to be a message.
pub fn result_text(answer: &str) -> String {
    const CUT: &str = "\n[cut at the limit of 1 MiB]";
    let answer = answer.strip_suffix('\n').unwrap_or(answer);
    match answer {
        _ if answer.trim().is_empty() => "(The run ended well, with no output.)".to_owned(),
        _ if answer.len() > Body::LIMIT => [prefix(answer, Body::LIMIT - CUT.len()), CUT].concat(),
        _ => answer.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::time::at;

    const FREE: Load = Load {
        own_runs: 0,
        own_limit: 1,
        all_runs: 0,
        hour_full_since: None,
        false_starts: None,
        gathering_since: None,
        still_open: false,
    };

    fn delayed(load: Load, now: u64) -> Option<Delay> {
        delay(&load, &Config::default(), at(now))
    }

    #[test]
    fn each_false_start_doubles_the_pause() {
        let after = |tries, now| delayed(Load { false_starts: Some((tries, at(10))), ..FREE }, now);
        assert_eq!(after(1, 10), Some(Delay::BackOff { until: at(12) }));
        assert_eq!(after(2, 13), Some(Delay::BackOff { until: at(14) }));
        assert_eq!(after(2, 14), None);
        assert_eq!(after(2, 5), None, "a clock that was set back lengthens no wait");
    }

    #[test]
    fn each_limit_holds_a_run_back() {
        assert_eq!(delayed(FREE, 0), None);
        assert_eq!(delayed(Load { own_runs: 1, ..FREE }, 0), Some(Delay::OwnRuns));
        assert_eq!(delayed(Load { all_runs: 8, ..FREE }, 0), Some(Delay::AllRuns { limit: 8 }));
        assert_eq!(delayed(Load { still_open: true, ..FREE }, 0), Some(Delay::StillOpen));
        let full = Load { hour_full_since: Some(at(0)), ..FREE };
        assert_eq!(delayed(full, 3599).and_then(Delay::until), Some(at(3600)));
        assert_eq!(delayed(full, 3600), None);
    }

    #[test]
    fn notices_and_the_end_of_a_chain_start_no_run() {
        let barred = |kind, depth, is_result, converses| {
            let cue = Cue { depth, is_result, ..Cue::default() };
            bar(kind, &cue, converses, &Config::default()).is_some()
        };
        assert!(barred(Kind::Notice, 0, false, true));
        assert!(!barred(Kind::Event, 0, false, true), "a schedule's mail starts one");
        assert!(!barred(Kind::Chat, 4, true, true));
        assert!(barred(Kind::Chat, 5, true, true));
        assert!(barred(Kind::Chat, 1, true, false));
    }

    #[test]
    fn any_answer_is_fit_to_send() {
        for answer in ["", " \n", "fine\n", &"é".repeat(Body::LIMIT)] {
            assert!(Body::new(result_text(answer).as_bytes()).is_ok());
        }
    }
}
