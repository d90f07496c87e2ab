//! The daemon's job for one watcher: sift, look at its agents, mail what is due, and set its timer.

use std::time::Duration;

use hailer_core::watch::event::{Activity, EventKind};
use hailer_core::watch::pacing;
use hailer_core::watch::pacing::Queue;
use hailer_core::watch::subscription::Observation;
use hailer_core::{AgentName, Timestamp};
use hailer_store::{Agent, AgentId, Held, Job, Subscription, Tx};
use tracing::warn;

use super::grants::may_watch;
use super::mail::{mail_events, unread_event_mail};
use super::sift::{remark, sift};
use super::watched_half::pace_remote;
use super::watcher_half::follow_links;
use super::{is_active, queue, quiet};
use crate::human::requests::{ask_human, request};
use crate::watch::events::look;
use crate::watch::events::want::Want;
use crate::{Hailer, Result, Work};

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

/// Makes the timers due of those watchers that have events to sift.
pub(crate) fn stir_watchers(hailer: &mut Hailer) -> Result<()> {
    let (now, lag) = (hailer.now(), pacing::lag(&hailer.config));
    let behind = hailer.store.read()?.watchers_behind(&pacing::URGENT, lag, now)?;
    if behind.is_empty() {
        return Ok(());
    }
    hailer.write(|work| {
        let hasten = |(id, at): &(AgentId, _)| work.hasten_timer(Job::Pace, id.0, *at, work.now);
        Ok(behind.iter().try_for_each(hasten)?)
    })
}

/// Whom the daemon's rounds must look at often, for the events that no hook tells of.
pub(crate) fn subscribed_wants(hailer: &mut Hailer) -> Result<Vec<Want>> {
    let tx = hailer.store.read()?;
    let mut active = tx.subscriptions()?;
    active.retain(is_active);
    let agents = if active.is_empty() { Vec::new() } else { tx.agents()? };
    let want = |it: &Subscription| {
        let watched = agents.iter().filter(|agent| it.terms.covers(&it.watcher_name, &agent.name));
        let on_screen = [EventKind::Filter, EventKind::Limit, EventKind::Paste];
        let screens = on_screen.into_iter().any(|kind| it.terms.wants(kind));
        Want {
            agents: watched.map(|agent| agent.id).collect(),
            screens: screens.then_some(hailer.config.events_screens),
        }
    };
    Ok(active.iter().map(want).filter(|want| !want.agents.is_empty()).collect())
}

pub(crate) fn pace_watcher(hailer: &mut Hailer, watcher: AgentId) -> Result<()> {
    let look = look_for(hailer, watcher)?;
    if watcher.is_remote() {
        return hailer.write(|work| pace_remote(work, watcher, &look));
    }
    let home = hailer.home.clone();
    // The lock is kept until the commit, so that no hook picks a mail that is being replaced.
    let _lock = hailer.write(|work| {
        let watcher = work.agent(watcher)?;
        let mut all = permitted(work, &watcher)?;
        let caught_up = sift(work, watcher.id, &mut all, look.upto)?;
        let mut heartbeats = Vec::new();
        for it in all.iter_mut().filter(|it| caught_up && !it.ended && look.due.contains(&it.id)) {
            heartbeats.extend(derive(work, it, &look)?);
        }
        let link_look = follow_links(work, &mut all)?;
        let mut mailing = work.mailing(watcher.id)?.unwrap_or_default();
        mailing.rewind(work.now);
        let waiting = unread_event_mail(work, watcher.id, &mailing)?.and(mailing.rung_from);
        let (queues, wakes) = (self::queues(work, &all)?, &mailing.wakes);
        let release = pacing::release(&queues, wakes, waiting.is_some(), work.config, work.now);
        let mut next = (!caught_up).then_some(work.now);
        let mut lock = None;
        if release.is_some() || !heartbeats.is_empty() {
            lock = home.lock_agent(watcher.id.0, Duration::ZERO)?;
            if lock.is_some() || waiting.is_none() {
                let may_merge = lock.is_some();
                mail_events(work, &watcher, &all, release, &heartbeats, &mut mailing, may_merge)?;
            } else {
                next = Some(work.now + LOCKED);
            }
        }
        let planned = plan_next(work, &mut all, &mailing.wakes)?.into_iter().chain(link_look).min();
        work.set_timer(Job::Pace, watcher.id.0, next.or(planned), work.now)?;
        Ok(lock)
    })?;
    Ok(())
}

fn look_for(hailer: &mut Hailer, watcher: AgentId) -> Result<Look> {
    let (now, tx) = (hailer.world.now(), hailer.store.read()?);
    let mut due = tx.subscriptions_of(watcher)?;
    due.retain(|it| {
        is_active(it) && it.subscription_state.look_at(&it.terms, now).is_some_and(|at| at <= now)
    });
    let mut watched = if due.is_empty() { Vec::new() } else { tx.agents()? };
    drop(tx);
    watched.retain(|agent| due.iter().any(|it| it.terms.covers(&it.watcher_name, &agent.name)));
    let mut agents = Vec::new();
    for agent in watched {
        // One agent that cannot be looked at must not keep the others' events from the watcher.
        match look::activity(hailer, &agent) {
            Ok(activity) => agents.push((agent.name, activity)),
            Err(error) => warn!(target: "pace", "{}: {error}", agent.name),
        }
    }
    let upto = hailer.store.read()?.last_event()?;
    Ok(Look { upto, due: due.into_iter().map(|it| it.id).collect(), agents })
}

/// The watcher's subscriptions that may run. The store's word is no proof, so any other goes to the human.
fn permitted(work: &Work, watcher: &Agent) -> Result<Vec<Subscription>> {
    let mut permitted = Vec::new();
    for it in work.subscriptions_of(watcher.id)?.into_iter().filter(|it| !it.pending) {
        if may_watch(work, (work.home, work.config), watcher, &it.id, &it.terms)? {
            work.rewind_held(&it.id, work.now)?;
            permitted.push(it);
        } else {
            work.put_subscription(&Subscription { pending: true, ..it.clone() })?;
            ask_human(work, request(work, watcher, &it.id))?;
            let text = format!("Your subscription {} now waits for your user's approval.", it.id);
            work.tell(watcher, &text, true)?;
        }
    }
    Ok(permitted)
}

/// Holds what the look shows to this subscription, and returns its heartbeat if one is due.
pub(super) fn derive(work: &Work, it: &mut Subscription, look: &Look) -> Result<Option<String>> {
    let watched = look.agents.iter().filter(|(name, _)| it.terms.covers(&it.watcher_name, name));
    let watched: Vec<_> = watched.map(|(name, activity)| (name, *activity)).collect();
    let mut heartbeat = None;
    for finding in it.subscription_state.look(&it.terms, &watched, work.config, work.now) {
        if it.ended {
            break;
        }
        if matches!(finding, Observation::Running | Observation::AllIdle { .. }) {
            work.drop_held_findings(&it.id, EventKind::AllIdle.as_str())?;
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
        work.hold(&it.id, &Held { depth, ..remark(kind.as_str(), line, work.now) })?;
    }
    Ok(heartbeat.filter(|_| quiet(&it.terms).is_none_or(|it| it.until(work.now).is_none())))
}

fn queues(tx: &Tx, all: &[Subscription]) -> Result<Vec<Queue>> {
    all.iter().map(|it| queue(tx, it)).collect()
}

/// Stores the subscriptions, drops those that are spent, and returns when to come back.
fn plan_next(
    work: &Work,
    all: &mut [Subscription],
    wakes: &[Timestamp],
) -> Result<Option<Timestamp>> {
    let (queues, mut times) = (self::queues(work, all)?, Vec::new());
    for (it, queue) in all.iter_mut().zip(queues) {
        let due = queue.due(wakes, work.config, work.now);
        if it.ended && due.is_none() && !it.subscription_state.relay.lost {
            work.remove_subscription(&it.id)?;
            continue;
        }
        due.into_iter().for_each(|due| it.subscription_state.look_before_mail(due));
        work.put_subscription(it)?;
        let look = it.subscription_state.look_at(&it.terms, work.now).filter(|_| !it.ended);
        // Even with nothing planned it has a timer, which is what keeps the daemon there.
        times.extend([due, look, Some(work.now + work.config.pacing_window)]);
    }
    Ok(times.into_iter().flatten().min())
}
