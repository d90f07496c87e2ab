//! The human's ladder. An escalation is a message in their inbox that climbs it, one rung at a time.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::human::presence::{Forced, Presence};
use crate::time::between;
use crate::{AgentName, Config, Priority, Timestamp};

/// An escalation keeps its first steps and its latest.
const STEPS_KEPT: usize = 24;

words! {
    pub enum Rung {
        /// The inbox, a desktop notification and a tmux message.
        Chat = "chat",
        Warning = "warning",
        Push = "push",
        Call = "call",
    }
}

words! {
    /// What an escalation is about.
    pub enum Matter {
        Mail = "mail",
        Question = "question",
        /// It is pushed at once, whatever the presence.
        Alert = "alert",
        Watchdog = "watchdog",
        Unheard = "unheard",
        Approval = "approval",
        Absent = "absent",
        Dialog = "dialog",
        /// An agent's need that is neither a dialog nor a question.
        Stuck = "stuck",
    }
}

impl Matter {
    /// True if an agent is held up until the human acts, so that having seen it is not enough.
    pub fn awaits_answer(self) -> bool {
        matches!(self, Self::Question | Self::Approval | Self::Dialog | Self::Stuck)
    }

    /// The highest rung that it reaches at that priority.
    pub fn ceiling(self, priority: Priority) -> Rung {
        match priority {
            _ if self == Self::Alert => Rung::Push,
            Priority::Normal | Priority::Low => Rung::Chat,
            Priority::Medium => Rung::Push,
            Priority::Critical => Rung::Call,
        }
    }
}

words! {
    /// Why an escalation goes no further.
    pub enum Stop {
        Acknowledged = "acknowledged",
        Answered = "answered",
        /// The human was at the keyboard after it was shown.
        Returned = "returned",
        Read = "read",
        /// Its cause is gone.
        Settled = "settled",
        Expired = "expired",
    }
}

/// One line of an escalation's receipt.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Step {
    pub at: Timestamp,
    pub what: String,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Escalation {
    pub matter: Matter,
    pub priority: Priority,
    /// The agent that gets the human's words, and is told if they cannot be reached.
    pub agent: Option<AgentName>,
    pub title: Option<String>,
    pub watchdog: Option<i64>,
    /// It tells of its agent's need, and the first line of its message is its title.
    #[serde(default)]
    pub is_need: bool,
    /// The override of whoever raised it.
    pub forced: Option<Forced>,
    pub raised_at: Timestamp,
    /// The human can still answer it. It may have stopped climbing.
    pub open: bool,
    pub stopped: Option<Stop>,
    /// The highest rung taken. A return to the keyboard takes a warning back.
    pub rung: Option<Rung>,
    /// When the wait for the next rung began.
    pub since: Timestamp,
    /// Input after this shows that the human has seen it.
    pub seen_from: Timestamp,
    /// Only a desktop that may have dropped it was given it, so input shows nothing until it is pushed.
    #[serde(default)]
    pub may_be_unseen: bool,
    pub looked_at: Timestamp,
    /// When a push that failed is tried again.
    pub retry_at: Option<Timestamp>,
    pub failures: u32,
    /// Why no push has got through.
    pub failure: Option<String>,
    /// The notifiers that have refused it for good.
    pub refused_by: Vec<String>,
    /// When a call that had to wait is tried again.
    pub call_at: Option<Timestamp>,
    pub steps: Vec<Step>,
}

impl Escalation {
    pub fn new(matter: Matter, priority: Priority, now: Timestamp) -> Self {
        Self {
            matter,
            priority,
            agent: None,
            title: None,
            watchdog: None,
            is_need: false,
            forced: None,
            raised_at: now,
            open: true,
            stopped: None,
            rung: None,
            since: now,
            seen_from: now,
            may_be_unseen: false,
            looked_at: now,
            retry_at: None,
            failures: 0,
            failure: None,
            refused_by: Vec::new(),
            call_at: None,
            steps: Vec::new(),
        }
    }

    pub fn ceiling(&self) -> Rung {
        self.matter.ceiling(self.priority)
    }

    pub fn is_under_way(&self) -> bool {
        self.open
            && self.stopped.is_none()
            && (self.rung < Some(self.ceiling()) || self.retry_at.is_some())
    }

    /// Takes in what is seen now, and says which rung is due. It stays due until it is [`taken`](Self::take).
    pub fn look(&mut self, presence: &Presence, config: &Config, now: Timestamp) -> Option<Rung> {
        if !self.is_under_way() {
            return None;
        }
        if now < self.looked_at {
            self.rewind(between(now, self.looked_at));
        }
        // Nobody could have answered a warning while the machine slept.
        let slept = between(self.looked_at, now) > config.ladder_look + config.daemon_sleep;
        self.looked_at = now;
        let Some(rung) = self.rung else {
            // Whoever sits at the keyboard has most likely seen the need in its own window.
            let is_fresh = self.is_need && between(self.raised_at, now) < config.ladder_stuck;
            return (!is_fresh || presence.is_away()).then_some(Rung::Chat);
        };
        if between(self.raised_at, now) >= config.ladder_expire {
            self.stop(Stop::Expired, now);
            return None;
        }
        if self.matter == Matter::Alert && rung < Rung::Push {
            return Some(Rung::Push);
        }
        let was_shown = !self.may_be_unseen || rung >= Rung::Push;
        if was_shown && !self.matter.awaits_answer() && presence.last_input > Some(self.seen_from) {
            self.stop(Stop::Returned, now);
            return None;
        }
        if slept || !presence.is_away() {
            self.since = now;
        }
        if !presence.is_away() && self.matter != Matter::Alert {
            if rung == Rung::Warning {
                self.rung = Some(Rung::Chat);
                self.note("suspended: the human is back", now);
            }
            return None;
        }
        match self.next(config) {
            Some((next, due)) if due <= now => Some(next),
            _ => self.retry_at.filter(|&at| at <= now).map(|_| Rung::Push),
        }
    }

    /// The next rung, and when it is due if the human stays away.
    pub fn next(&self, config: &Config) -> Option<(Rung, Timestamp)> {
        let next = match self.rung {
            None => (Rung::Chat, self.raised_at),
            Some(Rung::Chat) => (Rung::Warning, self.since),
            Some(Rung::Warning) => (Rung::Push, self.since + config.ladder_confirm),
            Some(Rung::Push) => {
                let due = self.since + config.ladder_call;
                (Rung::Call, self.call_at.map_or(due, |at| at.max(due)))
            }
            Some(Rung::Call) => return None,
        };
        (next.0 <= self.ceiling()).then_some(next)
    }

    pub fn next_look(&self, config: &Config, now: Timestamp) -> Option<Timestamp> {
        match self.rung {
            None if !self.is_need => return self.is_under_way().then_some(now),
            // With no push to come, the daemon's rounds are soon enough to show it.
            None if self.ceiling() == Rung::Chat => return None,
            _ => {}
        }
        let due = self.next(config).map(|(_, due)| due).into_iter().chain(self.retry_at);
        let soonest = due.filter(|&at| at > now).fold(now + config.ladder_look, Timestamp::min);
        self.is_under_way().then_some(soonest)
    }

    /// Records that a rung was tried. A push that is tried again starts no new wait.
    pub fn take(&mut self, rung: Rung, config: &Config, now: Timestamp) {
        if self.rung >= Some(rung) {
            return;
        }
        (self.rung, self.since, self.looked_at) = (Some(rung), now, now);
        self.seen_from = match rung {
            // The last keys of someone who is just leaving show nothing.
            Rung::Chat => now + config.ladder_notice,
            _ => self.seen_from.min(now),
        };
    }

    /// Records that no notifier took it. With `retry`, it is tried again, no sooner than that.
    pub fn fail(&mut self, why: &str, retry: Option<Duration>, config: &Config, now: Timestamp) {
        let backoff = config.push_retry.saturating_mul(1 << self.failures.min(16));
        let pause = |least: Duration| backoff.min(config.push_retry_limit).max(least);
        self.retry_at = retry.map(|least| now + pause(least.min(config.ladder_expire)));
        self.failures = self.failures.saturating_add(1);
        self.failure = Some(why.to_owned());
    }

    pub fn stop(&mut self, stop: Stop, now: Timestamp) {
        if self.stopped == Some(stop) {
            return;
        }
        (self.stopped, self.retry_at) = (Some(stop), None);
        let why = match stop {
            Stop::Returned => "the human is at the keyboard",
            Stop::Settled => "its cause is gone",
            _ => stop.as_str(),
        };
        self.note(format!("is escalated no further: {why}"), now);
    }

    pub fn close(&mut self, stop: Stop, now: Timestamp) {
        self.stop(stop, now);
        self.open = false;
    }

    /// Adds a line to the receipt, unless it is there already as one of the latest.
    pub fn note(&mut self, what: impl Into<String>, now: Timestamp) {
        let what = what.into();
        if self.retry_at.is_some() && self.steps.iter().rev().take(4).any(|step| step.what == what)
        {
            return;
        }
        if self.steps.len() >= STEPS_KEPT {
            self.steps.remove(STEPS_KEPT / 2);
        }
        self.steps.push(Step { at: now, what });
    }

    /// The clock has been set back, which must lengthen no wait.
    fn rewind(&mut self, by: Duration) {
        let times = [&mut self.raised_at, &mut self.since, &mut self.seen_from];
        for time in times.into_iter().chain(&mut self.retry_at).chain(&mut self.call_at) {
            *time = time.checked_sub(by).unwrap_or(*time);
        }
    }
}

/// True if the pushes that fell due at `first` should wait for one of the `later` ones, to go out as one.
pub fn gathers(first: Timestamp, later: &[Timestamp], config: &Config, now: Timestamp) -> bool {
    later.iter().any(|&due| due > now && due <= first + config.push_gather)
}

/// The window of the push budget.
pub const DAY: Duration = Duration::from_secs(86_400);

/// How long until the budget allows a push, if it does not now. `pushes` are oldest first.
pub fn budget_wait(
    pushes: &[Timestamp],
    priority: Priority,
    config: &Config,
    now: Timestamp,
) -> Option<Duration> {
    let reserve = if priority == Priority::Critical { 0 } else { config.push_reserve };
    let allowed = config.push_daily.saturating_sub(reserve) as usize;
    // One that lies ahead went out before the clock was set back, and must not spend the days until then.
    let ages = pushes.iter().rev().filter(|&&at| at <= now).map(|&at| between(at, now));
    match allowed.checked_sub(1) {
        Some(last) => ages.take_while(|&age| age < DAY).nth(last).map(|age| DAY - age),
        None => Some(DAY),
    }
}

#[cfg(test)]
mod tests;
