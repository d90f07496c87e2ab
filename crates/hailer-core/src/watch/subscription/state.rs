//! The events that depend on who is watching: `stalled`, `all_idle` and the heartbeat.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Terms, is_result};
use crate::text::list;
use crate::time::{between, rough};
use crate::watch::event::{Activity, EventKind};
use crate::{AgentName, Config};

/// What one subscription remembers between its looks at the agents.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct SubscriptionState {
    looked_at: Option<Timestamp>,
    look_at: Option<Timestamp>,
    /// When work was first seen, or last seen to end, since the last `all_idle`.
    stirred_at: Option<Timestamp>,
    /// The least depth among the endings since then.
    depth: Option<u32>,
    beaten_at: Option<Timestamp>,
    /// The start of each quiet period that has been reported.
    stalled: BTreeMap<String, Timestamp>,
    /// When each agent was last seen waiting for an answer, which is no part of a quiet period.
    waited: BTreeMap<String, Timestamp>,
    pub relay: Relay,
}

/// Where a subscription that spans two machines stands with their link.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Relay {
    /// Its watcher has been told of `link_lost`, and not yet of `link_restored`.
    pub lost: bool,
    /// A replay has been asked for, and is yet to come or to be sent.
    pub replaying: bool,
    /// Events that the cap has dropped, and that the watcher has not been told of.
    pub dropped: usize,
    /// The watcher's machine knows that it has ended.
    pub closed: bool,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Observation {
    Stalled {
        line: String,
    },
    AllIdle {
        line: String,
        depth: u32,
    },
    /// Something runs, so an `all_idle` that is still held is no longer true.
    Running,
    Heartbeat {
        line: String,
    },
}

impl SubscriptionState {
    /// When to look at the agents next. The first look is at once, as is one after the clock was set back.
    pub fn look_at(&self, terms: &Terms, now: Timestamp) -> Option<Timestamp> {
        let looks = terms.wants(EventKind::Stalled)
            || terms.wants(EventKind::AllIdle)
            || terms.heartbeat.is_some();
        let planned = self.look_at.filter(|_| self.looked_at.is_some_and(|at| at <= now));
        (looks && terms.machine.is_none()).then(|| planned.unwrap_or(now))
    }

    /// Takes in a watched agent's event, whether or not the subscription asks for it.
    pub fn note(&mut self, kind: EventKind, depth: u32, config: &Config, now: Timestamp) {
        if is_result(kind) || kind == EventKind::Error {
            self.stirred_at = Some(now);
            self.depth = Some(self.depth.map_or(depth, |least| least.min(depth)));
        }
        // A client still calls itself busy while its last hook runs.
        self.look_at = self.look_at.map(|at| at.min(now + config.wake_turn_end));
    }

    /// Has it look no later than mail goes out `at`, so that an `all_idle` goes with the last reply.
    pub fn look_before_mail(&mut self, at: Timestamp) {
        if self.stirred_at.is_some() {
            self.look_at = self.look_at.map(|planned| planned.min(at));
        }
    }

    pub fn look(
        &mut self,
        terms: &Terms,
        agents: &[(&AgentName, Activity)],
        config: &Config,
        now: Timestamp,
    ) -> Vec<Observation> {
        let after = terms.stalled_after.unwrap_or(config.events_stalled_after);
        // An agent that is idle now cannot have stalled before then.
        let (mut findings, mut next) = (Vec::new(), now + after);
        let (told, waited) = (std::mem::take(&mut self.stalled), std::mem::take(&mut self.waited));
        let running: Vec<_> = agents.iter().filter(|(_, activity)| activity.runs()).collect();
        for &&(name, activity) in running.iter().filter(|_| terms.wants(EventKind::Stalled)) {
            let waited = if activity.waiting { Some(&now) } else { waited.get(name.key()) };
            self.waited.extend(waited.map(|&at| (name.key().to_owned(), at)));
            let alive_at = activity.alive_at.max(waited.copied().unwrap_or(Timestamp::MIN));
            match (Activity { alive_at, ..activity }).stalls_at(after) {
                Some(at) if at > now => next = next.min(at),
                Some(_) => {
                    self.stalled.insert(name.key().to_owned(), alive_at);
                    if told.get(name.key()) != Some(&alive_at) {
                        let quiet = rough(between(alive_at, now));
                        let line = format!("{name}: stalled (running, and quiet for {quiet})");
                        findings.push(Observation::Stalled { line });
                    }
                }
                None => {}
            }
        }
        if !running.is_empty() {
            findings.push(Observation::Running);
            // No event tells of Escape or of an answered dialog, so those are looked for, ever more slowly.
            let pause = between(*self.stirred_at.get_or_insert(now), now);
            next = next.min(now + pause.min(config.pacing_bundle).max(config.wake_turn_end));
        } else if self.stirred_at.take().is_some() {
            let whom = if terms.all { "any agent".to_owned() } else { some(terms.agents.iter()) };
            let (line, depth) = (format!("all_idle (nothing runs in {whom})"), self.depth.take());
            let idle = Observation::AllIdle { line, depth: depth.unwrap_or(0) };
            findings.extend(terms.wants(EventKind::AllIdle).then_some(idle));
        }
        if let Some(every) = terms.heartbeat {
            let mut last = self.beaten_at.map_or(now, |at| at.min(now));
            if last + every <= now {
                last = now;
                let line = format!("heartbeat (running: {})", some(running.iter().map(|it| it.0)));
                findings.extend((!running.is_empty()).then_some(Observation::Heartbeat { line }));
            }
            (self.beaten_at, next) = (Some(last), next.min(last + every));
        }
        (self.looked_at, self.look_at) = (Some(now), Some(next));
        findings
    }
}

/// The first few names, and how many more there are.
fn some<'a>(names: impl ExactSizeIterator<Item = &'a AgentName>) -> String {
    const SHOWN: usize = 8;
    match (names.len().saturating_sub(SHOWN), list(names.take(SHOWN))) {
        (0, shown) => shown,
        (more, shown) => format!("{shown} and {more} more"),
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;
    use crate::time::at;

    /// Looks whenever it is asked to, for two hours, and returns the second and first words of each line.
    fn watch(terms: Terms, doing: impl Fn(u64) -> (bool, bool, u64)) -> Vec<String> {
        let api: AgentName = "api".parse().unwrap();
        let terms = Terms { agents: vec![api.clone()], ..terms };
        let (mut subscription_state, mut now, mut told) =
            (SubscriptionState::default(), at(0), Vec::new());
        while now < at(7200) {
            let second = between(at(0), now).as_secs();
            let (in_turn, waiting, alive) = doing(second);
            let activity = Activity { in_turn, tasks: 0, waiting, alive_at: at(alive) };
            for finding in
                subscription_state.look(&terms, &[(&api, activity)], &Config::default(), now)
            {
                match finding {
                    Observation::Stalled { .. } => told.push(format!("{second} stalled")),
                    Observation::AllIdle { .. } => told.push("all_idle".to_owned()),
                    Observation::Heartbeat { .. } => told.push(format!("{second} heartbeat")),
                    Observation::Running => {}
                }
            }
            now = subscription_state.look_at(&terms, now).unwrap();
        }
        told
    }

    #[test]
    fn a_silent_twenty_minute_build_is_stalled_once() {
        assert_eq!(watch(Terms::default(), |s| (s < 1200, false, 0)), ["900 stalled", "all_idle"]);
    }

    #[test]
    fn each_quiet_period_is_told_after_the_subscriptions_own_time() {
        let terms = Terms { stalled_after: Some(Duration::from_secs(300)), ..Terms::default() };
        let told = watch(terms, |s| (true, false, if s < 2000 { 0 } else { 2000 }));
        assert_eq!(told, ["300 stalled", "2300 stalled"]);
    }

    #[test]
    fn time_spent_waiting_for_an_answer_is_no_stall() {
        assert_eq!(watch(Terms::default(), |s| (s < 3300, s < 3000, 0)), ["all_idle"]);
    }

    #[test]
    fn a_heartbeat_comes_only_while_something_runs() {
        let terms = Terms { heartbeat: Some(Duration::from_secs(600)), ..Terms::default() };
        let told = watch(terms.clone(), |s| (s < 1500, false, s));
        assert_eq!(told, ["600 heartbeat", "1200 heartbeat", "all_idle"]);
        assert_eq!(watch(terms, |_| (false, false, 0)), [""; 0]);
    }
}
