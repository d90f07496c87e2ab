//! When an agent that has died, tripped or run into a usage limit is brought back, and when that is given up.

mod reset;
#[cfg(test)]
mod tests;

use std::time::Duration;

pub use reset::reset_time;
use serde::{Deserialize, Serialize};

use crate::time::between;
use crate::{AgentName, Config, Timestamp};

/// The restarts of one name.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Restarts {
    /// The latest of any kind.
    pub last: Option<Timestamp>,
    /// The recent ones that nobody asked for, oldest first.
    pub automatic: Vec<Timestamp>,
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
        self.last = Some(now);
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

/// A usage limit that is being waited out.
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
}

/// The agent, as its supervisor sees it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Condition {
    /// Also for one that cannot be seen.
    Fine,
    /// It was quit or stopped, or its pane was closed.
    Ended,
    Troubled(Trouble),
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
}

impl Supervision {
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
                Step::HoldRings(wake_at)
            }
        }
    }
}
