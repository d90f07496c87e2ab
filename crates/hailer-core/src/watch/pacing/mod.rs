//! When a watcher is told of the events that are held for it. Every mail costs it a turn.

mod letter;
mod quiet;

use std::time::Duration;

use jiff::Timestamp;
pub use letter::{Item, Letter};
pub use quiet::{Hours, Quiet};
use serde::{Deserialize, Serialize};

use crate::Config;
use crate::watch::event::EventKind;

pub const URGENT: [EventKind; 2] = [EventKind::QuestionAsked, EventKind::Error];

/// Events that are not urgent wait for their bundle anyway, so those of this long are sifted together.
pub fn lag(config: &Config) -> Duration {
    (config.pacing_bundle / 2).min(Duration::from_secs(15))
}

/// True for an event that nothing holds back.
pub fn is_urgent(kind: EventKind) -> bool {
    URGENT.contains(&kind)
}

/// Why events came later than a bundle does.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Delay {
    Digest,
    QuietHours,
}

/// What one subscription holds, and how it wants to be paced.
#[derive(Debug, Clone, Default)]
pub struct Queue {
    pub digest: Option<Duration>,
    pub quiet: Option<Quiet>,
    /// When the oldest of its events that may be held happened.
    pub first: Option<Timestamp>,
    pub urgent: bool,
}

/// What goes out now. Urgent events always do.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Release {
    /// For each queue, whether the rest of its events go too.
    pub queues: Vec<bool>,
    pub delay: Option<Delay>,
}

impl Queue {
    /// When its events earn a wake of their own, given the times of the watcher's past ones, oldest first.
    pub fn due(&self, wakes: &[Timestamp], config: &Config, now: Timestamp) -> Option<Timestamp> {
        if self.urgent {
            return Some(now);
        }
        let ready = self.first? + self.digest.unwrap_or(config.pacing_bundle);
        let at = under_cap_at(wakes, config).map_or(ready, |free| {
            let digest = wakes.last().map_or(free, |&last| last + config.pacing_digest);
            ready.max(free.min(digest))
        });
        let at = at.max(now);
        Some(self.quiet_until(at).unwrap_or(at))
    }

    fn quiet_until(&self, at: Timestamp) -> Option<Timestamp> {
        self.quiet.as_ref()?.until(at)
    }

    /// True if its events may join a mail that goes out anyway.
    fn rides(&self, now: Timestamp) -> bool {
        self.first.is_some_and(|first| self.digest.is_none_or(|digest| first + digest <= now))
            && self.quiet_until(now).is_none()
    }

    fn delay(&self) -> Option<Delay> {
        match self.quiet_until(self.first?) {
            Some(_) => Some(Delay::QuietHours),
            None => self.digest.map(|_| Delay::Digest),
        }
    }
}

/// When fewer wakes than the cap lie within the window, if there ever were that many.
fn under_cap_at(wakes: &[Timestamp], config: &Config) -> Option<Timestamp> {
    Some(*wakes.get(wakes.len().checked_sub(config.pacing_cap as usize)?)? + config.pacing_window)
}

/// Decides whether mail goes out now. While an earlier one is `waiting`, adding to it costs no wake.
pub fn release(
    queues: &[Queue],
    wakes: &[Timestamp],
    waiting: bool,
    config: &Config,
    now: Timestamp,
) -> Option<Release> {
    let calls = |queue: &Queue| {
        queue.due(wakes, config, now).is_some_and(|due| due <= now) || (waiting && queue.rides(now))
    };
    if !queues.iter().any(calls) {
        return None;
    }
    let riders = || queues.iter().filter(|queue| queue.rides(now));
    let capped = !waiting
        && !queues.iter().any(|queue| queue.urgent)
        && under_cap_at(wakes, config).is_some_and(|free| now < free);
    Some(Release {
        queues: queues.iter().map(|queue| queue.rides(now)).collect(),
        delay: riders().filter_map(Queue::delay).chain(capped.then_some(Delay::Digest)).max(),
    })
}

/// What pacing remembers of one watcher.
///
/// An event's *depth* is how many event mails in a row led to it, each starting the turn that the next
/// one tells of. Past `pacing.chain` it wakes nobody, so agents that watch each other fall silent.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Mailing {
    /// The newest wakes that count toward the cap, oldest first.
    pub wakes: Vec<Timestamp>,
    /// The seq of its newest event mail, and what that says.
    pub mail: Option<i64>,
    pub letter: Letter,
    /// When that mail was given its rings; absent if it wakes nobody.
    pub rung_from: Option<Timestamp>,
    /// The depth that its turn takes on once it is handed that mail.
    pub mail_depth: Option<u32>,
    pub turn_depth: u32,
}

impl Mailing {
    pub fn count_wake(&mut self, config: &Config, now: Timestamp) {
        self.wakes.push(now);
        self.wakes.drain(..self.wakes.len().saturating_sub(config.pacing_cap as usize));
    }

    /// Notes that the newest mail has been handed over.
    pub fn handed_over(&mut self) {
        self.turn_depth = self.mail_depth.take().unwrap_or(self.turn_depth);
    }

    /// After the clock has been set back, no time lies in the future.
    pub fn rewind(&mut self, now: Timestamp) {
        self.wakes.iter_mut().chain(&mut self.rung_from).for_each(|at| *at = now.min(*at));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::time::at;

    fn held(first: u64) -> Queue {
        Queue { first: Some(at(first)), ..Queue::default() }
    }

    fn wakes(count: u64, every: u64) -> Vec<Timestamp> {
        (0..count).map(|n| at(n * every)).collect()
    }

    fn due(queue: &Queue, wakes: &[Timestamp], now: u64) -> Timestamp {
        queue.due(wakes, &Config::default(), at(now)).unwrap()
    }

    #[test]
    fn events_are_bundled_for_thirty_seconds_from_the_first() {
        assert_eq!(due(&held(700), &wakes(19, 30), 710), at(730));
        assert_eq!(release(&[held(0)], &[], false, &Config::default(), at(29)), None);
    }

    #[test]
    fn past_the_cap_a_digest_comes_every_ten_minutes_until_the_hour_has_room() {
        let twenty = wakes(20, 30);
        assert_eq!(due(&held(600), &twenty, 600), at(570 + 600));
        let sent = release(&[held(600)], &twenty, false, &Config::default(), at(1170));
        assert_eq!(sent.unwrap().delay, Some(Delay::Digest));
        assert_eq!(due(&held(3500), &wakes(20, 180), 3500), at(3600));
    }

    #[test]
    fn an_urgent_event_passes_the_cap_and_leaves_a_digest_where_it_is() {
        let digest = Queue { digest: Some(Duration::from_secs(900)), urgent: true, ..held(600) };
        let sent =
            release(&[digest, held(600)], &wakes(20, 30), false, &Config::default(), at(601));
        assert_eq!(sent, Some(Release { queues: vec![false, true], delay: None }));
    }

    #[test]
    fn events_join_a_mail_that_still_waits_even_past_the_cap() {
        let sent = release(&[held(600)], &wakes(20, 30), true, &Config::default(), at(600));
        assert_eq!(sent, Some(Release { queues: vec![true], delay: None }));
    }
}
