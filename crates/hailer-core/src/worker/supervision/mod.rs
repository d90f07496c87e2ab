//! When an agent that has died, tripped, failed a turn or run into a usage limit is brought back, and when that is given up.

mod passing;
mod reset;
#[cfg(test)]
mod tests;

use std::time::Duration;

pub use passing::may_pass;
pub use reset::reset_time;
use serde::{Deserialize, Serialize};

use crate::agent::session::ProcessId;
use crate::time::between;
use crate::{AgentName, Client, Config, Timestamp};

/// How often in a row a turn that fails on a passing error is tried again.
pub const RETRIES: u32 = 5;

/// The restarts of one name.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Restarts {
    /// The latest of any kind.
    pub last: Option<Timestamp>,
    /// The recent ones that nobody asked for, oldest first.
    pub automatic: Vec<Timestamp>,
    /// The dead client after which nothing more was tried.
    pub given_up_on: Option<ProcessId>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Revival {
    Now,
    At(Timestamp),
    /// This many restarts in a short time have not held.
    CrashLoop(usize),
}

impl Restarts {
    fn recent(&self, config: &Config, now: Timestamp) -> Vec<Timestamp> {
        let is_recent =
            |at: &Timestamp| *at <= now && between(*at, now) < config.respawn_loop_window;
        self.automatic.iter().copied().filter(is_recent).collect()
    }

    /// What is left of the pause between two respawns by hand.
    pub fn cooldown(&self, config: &Config, now: Timestamp) -> Option<Duration> {
        let since = between(self.last.filter(|last| *last <= now)?, now);
        config.respawn_cooldown.checked_sub(since).filter(|left| !left.is_zero())
    }

    /// The first automatic restart comes at once; each later one waits twice as long as the one before.
    pub fn revival(&self, config: &Config, now: Timestamp) -> Revival {
        let recent = self.recent(config, now);
        if recent.len() >= config.respawn_loop_limit as usize {
            return Revival::CrashLoop(recent.len());
        }
        let pause = |tries: usize| config.respawn_backoff * (1 << (tries - 1).min(8));
        let at = recent.last().map(|&last| last + pause(recent.len()));
        at.filter(|&at| at > now).map_or(Revival::Now, Revival::At)
    }

    /// A restart by hand ends a crash loop.
    pub fn record(&mut self, automatic: bool, config: &Config, now: Timestamp) {
        self.automatic = if automatic { self.recent(config, now) } else { Vec::new() };
        self.automatic.extend(automatic.then_some(now));
        (self.last, self.given_up_on) = (Some(now), None);
    }
}

words! {
    /// What calls for a new process.
    pub enum Trouble {
        /// Its conversation is resumed.
        Crash = "crash",
        /// Its conversation is spoilt, so it gets a fresh one.
        Filter = "filter",
    }
}

/// A usage limit or a passing error that is being waited out.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Limit {
    /// When the turn failed, which tells one occasion from the next.
    pub hit_at: Timestamp,
    pub wake_at: Timestamp,
    pub woken: bool,
}

/// The order to keep one agent going.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Supervision {
    pub by: AgentName,
    pub since: Timestamp,
    pub until: Timestamp,
    pub max_restarts: u32,
    /// The zone in which its client writes times.
    pub zone: String,
    pub restarts: u32,
    pub limit: Option<Limit>,
    /// Nobody asked for it: it began with trouble while the agent had an open task, and ends with its last.
    #[serde(default)]
    pub for_tasks: bool,
    /// The client that takes over at a usage limit.
    pub fallback: Option<Client>,
    /// The latest turn that failed on a passing error, and how many have in a row.
    pub failures: Option<(Limit, u32)>,
}

/// The agent, as its supervisor sees it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Condition {
    /// Also for one that cannot be seen.
    Fine,
    /// It was quit or stopped, or its pane was closed.
    Ended,
    Troubled(Trouble),
    /// It is gone with its terminal, as after a reboot. Only a respawn by hand opens a new one.
    Stranded,
    /// Its turn failed at that time, on an error that may pass.
    Failed(Timestamp),
    Limited {
        hit_at: Timestamp,
        resets_at: Option<Timestamp>,
    },
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Step {
    Nothing,
    Expire,
    /// Nothing is left to supervise.
    Leave,
    Restart(Trouble),
    /// It is down, and has had all of its restarts.
    OutOfRestarts,
    CrashLoop(usize),
    HoldRings(Timestamp),
    Wake,
    /// It is woken after this many failed turns in a row.
    Retry(u32),
    HandOver(Client),
}

impl Supervision {
    pub fn new(by: AgentName, zone: String, config: &Config, now: Timestamp) -> Self {
        Self {
            by,
            since: now,
            until: now + config.supervise_lasts,
            max_restarts: config.supervise_max_restarts,
            zone,
            restarts: 0,
            limit: None,
            for_tasks: false,
            fallback: None,
            failures: None,
        }
    }

    /// True until the turn that failed then has been tried again, or has been found to be one too many.
    pub fn will_retry(&self, failed_at: Timestamp) -> bool {
        self.failures.is_none_or(|(last, _)| last.hit_at != failed_at || !last.woken)
    }

    /// Each retry waits three times as long as the one before.
    fn retry(&mut self, failed_at: Timestamp, config: &Config, now: Timestamp) -> Step {
        match &mut self.failures {
            Some((last, count)) if last.hit_at == failed_at => {
                if last.woken || now < last.wake_at {
                    return Step::Nothing;
                }
                last.woken = true;
                Step::Retry(*count)
            }
            earlier => {
                let is_recent = |(last, _): &(Limit, u32)| {
                    between(last.wake_at, failed_at) < config.respawn_loop_window
                };
                let before = earlier.filter(is_recent).map_or(0, |(_, count)| count.min(RETRIES));
                let woken = before == RETRIES;
                let pause =
                    if woken { Duration::ZERO } else { config.respawn_backoff * 3u32.pow(before) };
                *earlier = Some((
                    Limit { hit_at: failed_at, wake_at: failed_at.min(now) + pause, woken },
                    before + 1,
                ));
                Step::Nothing
            }
        }
    }

    /// Until when nothing rings it.
    pub fn held_until(&self, now: Timestamp) -> Option<Timestamp> {
        let limit = self.limit.filter(|limit| !limit.woken && now < self.until)?;
        Some(limit.wake_at).filter(|&at| at > now)
    }

    /// Decides on the next step, and counts it as taken.
    pub fn step(
        &mut self,
        condition: Condition,
        restarts: &Restarts,
        config: &Config,
        now: Timestamp,
    ) -> Step {
        if now >= self.until {
            return Step::Expire;
        }
        match (condition, &mut self.limit) {
            (Condition::Ended, _) => Step::Leave,
            (Condition::Stranded, _) => Step::Nothing,
            (Condition::Failed(at), limit) => {
                *limit = None;
                self.retry(at, config, now)
            }
            (Condition::Fine, limit) => {
                *limit = None;
                Step::Nothing
            }
            (Condition::Troubled(_), _) if self.restarts >= self.max_restarts => {
                Step::OutOfRestarts
            }
            (Condition::Troubled(trouble), limit) => match restarts.revival(config, now) {
                Revival::CrashLoop(tries) => Step::CrashLoop(tries),
                Revival::At(_) => Step::Nothing,
                Revival::Now => {
                    *limit = None;
                    self.restarts += 1;
                    Step::Restart(trouble)
                }
            },
            (Condition::Limited { hit_at, .. }, Some(limit)) if limit.hit_at == hit_at => {
                if limit.woken || now < limit.wake_at {
                    return Step::Nothing;
                }
                limit.woken = true;
                Step::Wake
            }
            (Condition::Limited { hit_at, resets_at }, limit) => {
                let wake_at = match resets_at {
                    Some(at) => at.max(hit_at) + config.supervise_margin,
                    None => hit_at + config.supervise_limit_retry,
                };
                *limit = Some(Limit { hit_at, wake_at, woken: false });
                self.fallback.take().map_or(Step::HoldRings(wake_at), Step::HandOver)
            }
        }
    }
}
