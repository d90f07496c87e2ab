//! The half of a remote subscription on the watched machine: it sifts the events, and sends or keeps them.

use std::time::Duration;

use hailer_core::clock::DOUBT;
use hailer_core::watch::subscription::Terms;
use hailer_core::{AgentName, MachineName};
use hailer_store::{Agent, AgentId, Job, Subscription};

use super::is_active;
use super::pace::{Look, derive};
use super::remote::{HEARTBEAT, origin};
use super::sift::{remark, sift};
use crate::agents::identity::named;
use crate::remote::outgoing::note;
use crate::remote::wire::{Events, Note, Wanted};
use crate::{Result, Work};

/// The most subscriptions that one machine may hold on another.
const MOST: usize = 1000;

/// Makes the machine's subscriptions here those that it wants.
pub(crate) fn take_subscriptions(
    work: &Work,
    machine: &MachineName,
    wanted: Vec<Wanted>,
) -> Result<()> {
    let mut earlier = work.subscriptions()?;
    earlier.retain(|it| it.watcher_name.machine().as_ref() == Some(machine));
    for want in wanted.into_iter().take(MOST) {
        let id = format!("{}@{machine}", want.id.parse::<hailer_core::MessageId>()?);
        let (watcher, pending) =
            (work.enrol_remote(&want.watcher.on(machine), work.now)?, want.pending);
        let it = match earlier.iter().position(|it| it.id == id) {
            Some(place) => earlier.swap_remove(place),
            None => new_half(work, id, &watcher, want)?,
        };
        work.put_subscription(&Subscription { watcher: watcher.id, pending, ..it })?;
        work.soon(Job::Pace, watcher.id.0)?;
    }
    earlier.iter().try_for_each(|it| Ok(work.remove_subscription(&it.id)?))
}

/// One that cannot work ends at once, with the reason as its only event.
fn new_half(work: &Work, id: String, watcher: &Agent, want: Wanted) -> Result<Subscription> {
    let local = |names: Vec<AgentName>| names.iter().map(AgentName::local).collect();
    let bounded =
        |span: Option<Duration>| span.map(|span| span.min(Duration::from_secs(315_360_000)));
    let terms = Terms {
        all: want.all,
        agents: local(want.agents),
        exclude: local(want.exclude),
        events: want.events,
        pattern: want.pattern,
        once: want.once,
        stalled_after: bounded(want.stalled_after),
        heartbeat: bounded(want.heartbeat),
        ..Terms::default()
    };
    let terms = terms.checked(&watcher.name, work.config).and_then(|terms| {
        terms.agents.iter().try_for_each(|name| named(work, name).map(drop)).map(|()| terms)
    });
    if let Err(refusal) = &terms {
        work.hold(
            &id,
            &remark("ended", format!("the subscription has ended, as {refusal}"), work.now),
        )?;
    }
    let since = work.last_event()?;
    Ok(Subscription {
        id,
        watcher: watcher.id,
        watcher_name: watcher.name.clone(),
        ended: terms.is_err(),
        terms: terms.unwrap_or_default(),
        pending: false,
        since,
        cursor: since,
        subscription_state: Default::default(),
    })
}

/// The daemon's job for a remote watcher: sift, and send what is found or keep it within the cap.
pub(super) fn pace_remote(work: &Work, watcher: AgentId, look: &Look) -> Result<()> {
    let mut all = work.subscriptions_of(watcher)?;
    all.retain(|it| !it.pending && !it.subscription_state.relay.closed);
    let caught_up = sift(work, watcher, &mut all, look.upto)?;
    let mut next = Vec::from_iter((!caught_up).then_some(work.now));
    for it in &mut all {
        let Some((machine, id)) = origin(it) else { continue };
        let contact = work.link(&machine)?.map(|link| link.contact).unwrap_or_default();
        let (is_up, ends_at) = (
            contact.down(&machine, work.now).is_none(),
            contact.silent_since() + work.config.link_keep,
        );
        if !is_up && ends_at <= work.surely_now() {
            work.remove_subscription(&it.id)?;
            continue;
        }
        if caught_up && !it.ended && look.due.contains(&it.id) {
            for line in derive(work, it, look)?.into_iter().filter(|_| is_up) {
                work.hold(&it.id, &remark(HEARTBEAT, line, work.now))?;
            }
        }
        let relay = &mut it.subscription_state.relay;
        if !is_up || relay.dropped > 0 {
            relay.dropped += work.trim_held(&it.id, work.config.link_events)?;
        }
        if is_up || (relay.replaying && caught_up) {
            let mut held = [work.take_held(&it.id, true)?, work.take_held(&it.id, false)?].concat();
            held.sort_by_key(|(place, _)| *place);
            let events = Events {
                subscription: id,
                items: held
                    .into_iter()
                    .map(|(_, it)| (it.item.kind, it.item.line, it.depth))
                    .collect(),
                dropped: std::mem::take(&mut relay.dropped),
                replay: caught_up && std::mem::take(&mut relay.replaying),
                ended: it.ended,
            };
            relay.closed = it.ended && !relay.replaying;
            if !events.items.is_empty() || events.replay || events.ended {
                note(work, &machine, &Note::Events(events))?;
            }
        }
        work.put_subscription(it)?;
        next.extend(it.subscription_state.look_at(&it.terms, work.now).filter(|_| is_active(it)));
        // Days of silence with no look between would pass for a jump of the clock.
        next.push(ends_at.min(work.now + DOUBT / 2).max(work.now + work.config.link_beat));
    }
    Ok(work.set_timer(Job::Pace, watcher.0, next.into_iter().min(), work.now)?)
}

pub(crate) fn replay(work: &Work, machine: &MachineName, id: &str) -> Result<()> {
    let half = format!("{id}@{machine}");
    let Some(mut it) = work
        .subscriptions()?
        .into_iter()
        .find(|it| it.id == half && !it.subscription_state.relay.closed)
    else {
        let over =
            Events { subscription: id.to_owned(), replay: true, ended: true, ..Events::default() };
        return note(work, machine, &Note::Events(over));
    };
    it.subscription_state.relay.replaying = true;
    work.put_subscription(&it)?;
    work.soon(Job::Pace, it.watcher.0)
}
