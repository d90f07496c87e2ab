//! The daemon's job for one watcher: sift, look at its agents, mail what is due, and set its timer.

use std::time::Duration;

use hailer_core::event::{Activity, EventKind};
use hailer_core::pacing::{self, Queue};
use hailer_core::subscription::Observation;
use hailer_core::{AgentName, Timestamp};
use hailer_store::{Agent, AgentId, Held, Job, Subscription};
use tracing::warn;

use super::sift::remark;
use super::{is_active, queue, quiet};
use crate::base::work::Work;
use crate::watch::events::Want;
use crate::{Hailer, Result};

/// How long mail waits for a hook that is just handing over the earlier one.
const LOCKED: Duration = Duration::from_millis(50);

/// What was seen outside the write lock.
pub(super) struct Look {
    /// The newest event once the look was over, since looking logs whatever led to what it saw.
    pub upto: i64,
    /// The subscriptions for which it was made.
    pub due: Vec<String>,
    agents: Vec<(AgentName, Activity)>,
}

impl Hailer {
    /// Makes the timers due of those watchers that have events to sift.
    pub(crate) fn stir_watchers(&mut self) -> Result<()> {
        let behind = self.store.read()?.watchers_behind()?;
        if behind.is_empty() {
            return Ok(());
        }
        self.write(|work| {
            let hasten = |id: &AgentId| work.hasten_timer(Job::Pace, id.0, work.now, work.now);
            Ok(behind.iter().try_for_each(hasten)?)
        })
    }

    /// Whom the daemon's rounds must look at often, for the events that no hook tells of.
    pub(crate) fn subscribed_wants(&mut self) -> Result<Vec<Want>> {
        let tx = self.store.read()?;
        let mut active = tx.subscriptions()?;
        active.retain(is_active);
        let agents = if active.is_empty() { Vec::new() } else { tx.agents()? };
        let want = |it: &Subscription| {
            let watched =
                agents.iter().filter(|agent| it.terms.covers(&it.watcher_name, &agent.name));
            let on_screen = [EventKind::Filter, EventKind::Limit, EventKind::Paste];
            let screens = on_screen.into_iter().any(|kind| it.terms.wants(kind));
            Want {
                agents: watched.map(|agent| agent.id).collect(),
                screens: screens.then_some(self.config.events_screens),
            }
        };
        Ok(active.iter().map(want).filter(|want| !want.agents.is_empty()).collect())
    }

    pub(crate) fn pace_watcher(&mut self, watcher: AgentId) -> Result<()> {
        let look = self.look_for(watcher)?;
        if watcher.is_remote() {
            return self.write(|work| work.pace_remote(watcher, &look));
        }
        let home = self.home.clone();
        // The lock is kept until the commit, so that no hook picks a mail that is being replaced.
        let _lock = self.write(|work| {
            let watcher = work.agent(watcher)?;
            let mut all = work.permitted(&watcher)?;
            let caught_up = work.sift(watcher.id, &mut all, look.upto)?;
            let mut heartbeats = Vec::new();
            for it in
                all.iter_mut().filter(|it| caught_up && !it.ended && look.due.contains(&it.id))
            {
                heartbeats.extend(work.derive(it, &look)?);
            }
            let link_look = work.follow_links(&mut all)?;
            let mut mailing = work.mailing(watcher.id)?.unwrap_or_default();
            mailing.rewind(work.now);
            let waiting = work.unread_event_mail(watcher.id, &mailing)?.and(mailing.rung_from);
            let (queues, wakes) = (work.queues(&all)?, &mailing.wakes);
            let release = pacing::release(&queues, wakes, waiting.is_some(), work.config, work.now);
            let mut next = (!caught_up).then_some(work.now);
            let mut lock = None;
            if release.is_some() || !heartbeats.is_empty() {
                lock = home.lock_agent(watcher.id.0, Duration::ZERO)?;
                if lock.is_some() || waiting.is_none() {
                    let may_merge = lock.is_some();
                    work.mail_events(
                        &watcher,
                        &all,
                        release,
                        &heartbeats,
                        &mut mailing,
                        may_merge,
                    )?;
                } else {
                    next = Some(work.now + LOCKED);
                }
            }
            let planned =
                work.plan_next(&mut all, &mailing.wakes)?.into_iter().chain(link_look).min();
            work.set_timer(Job::Pace, watcher.id.0, next.or(planned), work.now)?;
            Ok(lock)
        })?;
        Ok(())
    }

    fn look_for(&mut self, watcher: AgentId) -> Result<Look> {
        let (now, tx) = (self.world.now(), self.store.read()?);
        let mut due = tx.subscriptions_of(watcher)?;
        due.retain(|it| {
            is_active(it)
                && it.subscription_state.look_at(&it.terms, now).is_some_and(|at| at <= now)
        });
        let mut watched = if due.is_empty() { Vec::new() } else { tx.agents()? };
        drop(tx);
        watched.retain(|agent| due.iter().any(|it| it.terms.covers(&it.watcher_name, &agent.name)));
        let mut agents = Vec::new();
        for agent in watched {
            // One agent that cannot be looked at must not keep the others' events from the watcher.
            match self.activity(&agent) {
                Ok(activity) => agents.push((agent.name, activity)),
                Err(error) => warn!(target: "pace", "{}: {error}", agent.name),
            }
        }
        let upto = self.store.read()?.last_event()?;
        Ok(Look { upto, due: due.into_iter().map(|it| it.id).collect(), agents })
    }
}

impl Work<'_> {
    /// The watcher's subscriptions that may run. The store's word is no proof, so any other goes to the human.
    fn permitted(&self, watcher: &Agent) -> Result<Vec<Subscription>> {
        let mut permitted = Vec::new();
        for it in self.subscriptions_of(watcher.id)?.into_iter().filter(|it| !it.pending) {
            if self.may_watch(watcher, &it.id, &it.terms)? {
                self.rewind_held(&it.id, self.now)?;
                permitted.push(it);
            } else {
                self.put_subscription(&Subscription { pending: true, ..it.clone() })?;
                self.ask_human(self.request(watcher, &it.id))?;
                let text =
                    format!("Your subscription {} now waits for your user's approval.", it.id);
                self.tell(watcher, &text, true)?;
            }
        }
        Ok(permitted)
    }

    /// Holds what the look shows to this subscription, and returns its heartbeat if one is due.
    pub(super) fn derive(&self, it: &mut Subscription, look: &Look) -> Result<Option<String>> {
        let watched =
            look.agents.iter().filter(|(name, _)| it.terms.covers(&it.watcher_name, name));
        let watched: Vec<_> = watched.map(|(name, activity)| (name, *activity)).collect();
        let mut heartbeat = None;
        for finding in it.subscription_state.look(&it.terms, &watched, self.config, self.now) {
            if it.ended {
                break;
            }
            if matches!(finding, Observation::Running | Observation::AllIdle { .. }) {
                self.drop_held_findings(&it.id, EventKind::AllIdle.as_str())?;
            }
            let (kind, line, depth) = match finding {
                Observation::Stalled { line } => (EventKind::Stalled, line, 0),
                Observation::AllIdle { line, depth } => (EventKind::AllIdle, line, depth),
                Observation::Heartbeat { line } => {
                    heartbeat = Some(line);
                    continue;
                }
                Observation::Running => continue,
            };
            // A subscription's only event wakes its watcher, whatever led to it.
            it.ended = it.terms.ends_with(kind);
            let depth = if it.ended { 0 } else { depth };
            self.hold(&it.id, &Held { depth, ..remark(kind.as_str(), line, self.now) })?;
        }
        Ok(heartbeat.filter(|_| quiet(&it.terms).is_none_or(|it| it.until(self.now).is_none())))
    }

    fn queues(&self, all: &[Subscription]) -> Result<Vec<Queue>> {
        all.iter().map(|it| queue(self, it)).collect()
    }

    /// Stores the subscriptions, drops those that are spent, and returns when to come back.
    fn plan_next(
        &self,
        all: &mut [Subscription],
        wakes: &[Timestamp],
    ) -> Result<Option<Timestamp>> {
        let (queues, mut times) = (self.queues(all)?, Vec::new());
        for (it, queue) in all.iter_mut().zip(queues) {
            let due = queue.due(wakes, self.config, self.now);
            if it.ended && due.is_none() && !it.subscription_state.relay.lost {
                self.remove_subscription(&it.id)?;
                continue;
            }
            due.into_iter().for_each(|due| it.subscription_state.look_before_mail(due));
            self.put_subscription(it)?;
            let look = it.subscription_state.look_at(&it.terms, self.now).filter(|_| !it.ended);
            // Even with nothing planned it has a timer, which is what keeps the daemon there.
            times.extend([due, look, Some(self.now + self.config.pacing_window)]);
        }
        Ok(times.into_iter().flatten().min())
    }
}
