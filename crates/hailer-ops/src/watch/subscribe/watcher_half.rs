//! The half of a remote subscription on the watcher's machine: it takes the events, and tells of a lost link.

use std::collections::BTreeMap;

use hailer_core::text::{count, excerpt};
use hailer_core::time::{between, rough};
use hailer_core::watch::pacing::{Item, is_urgent};
use hailer_core::watch::subscription::Terms;
use hailer_core::{AgentName, MachineName, Timestamp, refusal};
use hailer_store::{Agent, Held, Job, Subscription};

use super::remote::HEARTBEAT;
use super::sift::remark;
use super::{Subscribed, quiet, subscribe};
use crate::agents::identity::named;
use crate::agents::remote::unknown_machine;
use crate::remote::outgoing::note;
use crate::remote::wire::{Events, Note};
use crate::{Result, Work};

/// Where events wait that come between the loss of a link and its replay.
fn staged(it: &Subscription) -> String {
    format!("{} replay", it.id)
}

/// Makes one subscription for each machine that is named.
pub(super) fn subscribe_everywhere(work: &Work, me: &Agent, terms: Terms) -> Result<Subscribed> {
    let machine =
        terms.machine.clone().filter(|it| work.own_machine().ok().flatten().as_ref() != Some(it));
    if let Some(machine) = &machine
        && work.link(machine)?.is_none()
    {
        return Err(unknown_machine(work, machine)?);
    }
    let resolve = |name: &AgentName| match &machine {
        Some(machine) if !name.is_remote() => Ok(named(work, &name.on(machine))?.name),
        _ if name.is_remote() => Ok(named(work, name)?.name),
        _ => Ok(name.clone()),
    };
    let all = |names: &[AgentName]| names.iter().map(resolve).collect::<Result<Vec<_>>>();
    let (agents, exclude) = (all(&terms.agents)?, all(&terms.exclude)?);
    let terms = Terms { agents, exclude, machine, ..terms }.checked(&me.name, work.config)?;
    if let Some(odd) = terms.exclude.iter().find(|name| name.machine() != terms.machine) {
        return Err(refusal!(BadSubscription, "{odd} is not on the machine that is watched")
            .hint("--all means one machine: this one, or that of --machine"));
    }
    let mut parts = BTreeMap::from_iter(terms.all.then(|| (terms.machine.clone(), Vec::new())));
    for name in &terms.agents {
        parts.entry(name.machine()).or_default().push(name.clone());
    }
    let mut done = Subscribed { approval: None, subscriptions: Vec::new(), summary: String::new() };
    for (machine, agents) in parts {
        let part = subscribe(work, me, Terms { machine, agents, ..terms.clone() })?;
        done.approval = done.approval.or(part.approval);
        done.subscriptions.extend(part.subscriptions);
        done.summary = format!("{}\n{}", done.summary, part.summary).trim_start().to_owned();
    }
    Ok(done)
}

/// Tells of links that are lost, asks for the replay of those that are back, and returns when to look again.
pub(super) fn follow_links(work: &Work, all: &mut [Subscription]) -> Result<Option<Timestamp>> {
    let mut next = Vec::new();
    for it in all.iter_mut().filter(|it| !it.ended || it.subscription_state.relay.lost) {
        let Some(link) = it.terms.machine.as_ref().map(|it| work.link(it)).transpose()?.flatten()
        else {
            continue;
        };
        let (machine, since) = (&link.machine, link.contact.silent_since());
        let (silence, relay) = (between(since, work.now), &mut it.subscription_state.relay);
        match link.contact.down(machine, work.now) {
            Some(_) if between(since, work.surely_now()) >= work.config.link_keep => {
                let line = format!(
                    "subscription {} has ended: {machine} has been silent for {}",
                    it.id,
                    rough(silence)
                );
                work.hold(&it.id, &remark("ended", line, work.now))?;
                (it.ended, relay.lost) = (true, false);
            }
            Some(why) if !relay.lost && silence >= work.config.link_lost_after => {
                let line = format!("link_lost ({why}; {machine} keeps its events)");
                work.hold(&it.id, &remark("link_lost", line, work.now))?;
                relay.lost = true;
            }
            None if relay.lost && !relay.replaying => {
                note(work, machine, &Note::Replay(it.id.clone()))?;
                relay.replaying = true;
            }
            _ => {}
        }
        let limit = if relay.lost { work.config.link_keep } else { work.config.link_lost_after };
        next.push((since + limit).max(work.now + work.config.link_beat));
    }
    Ok(next.into_iter().min())
}

pub(crate) fn take_events(work: &Work, machine: &MachineName, events: Events) -> Result<()> {
    let is_meant = |it: &Subscription| {
        it.id == events.subscription && it.terms.machine.as_ref() == Some(machine)
    };
    let Some(mut it) = work.subscriptions()?.into_iter().find(is_meant) else {
        return Ok(());
    };
    let (is_lost, is_empty) = (it.subscription_state.relay.lost, events.items.is_empty());
    let queue = if is_lost { staged(&it) } else { it.id.clone() };
    for (kind, line, depth) in events.items {
        if kind == HEARTBEAT {
            work.drop_held_findings(&queue, HEARTBEAT)?;
        }
        let line = match excerpt(&line, 400).split_once(": ") {
            Some((name, rest)) if name.parse::<AgentName>().is_ok_and(|name| !name.is_remote()) => {
                format!("{name}@{machine}: {rest}")
            }
            _ => format!("{machine}: {}", excerpt(&line, 400)),
        };
        let item =
            Item { urgent: kind.parse().is_ok_and(is_urgent), kind: excerpt(&kind, 30), line };
        work.hold(&queue, &Held { event: None, at: work.now, depth, item })?;
    }
    it.subscription_state.relay.dropped =
        it.subscription_state.relay.dropped.saturating_add(events.dropped);
    if is_lost && events.replay {
        hold_replay(work, &mut it, machine)?;
    } else if !is_lost && it.subscription_state.relay.dropped > 0 {
        let dropped = count(std::mem::take(&mut it.subscription_state.relay.dropped), "event");
        work.hold(
            &it.id,
            &remark(
                "gap",
                format!("{machine}: {dropped} dropped while the link was down"),
                work.now,
            ),
        )?;
    }
    if events.ended && !std::mem::replace(&mut it.ended, true) && is_empty {
        work.hold(
            &it.id,
            &remark("ended", format!("subscription {} was ended on {machine}", it.id), work.now),
        )?;
    }
    work.put_subscription(&it)?;
    work.soon(Job::Pace, it.watcher.0)
}

/// Holds what was kept, questions and errors first, and then the line that ends the replay.
fn hold_replay(work: &Work, it: &mut Subscription, machine: &MachineName) -> Result<()> {
    let mut kept =
        [work.take_held(&staged(it), true)?, work.take_held(&staged(it), false)?].concat();
    kept.sort_by_key(|(place, held)| (!held.item.urgent, *place));
    let urgent = kept.iter().filter(|(_, held)| held.item.urgent).count();
    let is_quiet = quiet(&it.terms).is_some_and(|quiet| quiet.until(work.now).is_some());
    let later = match kept.len() - urgent {
        later if urgent > 0 && later > 0 && (is_quiet || it.terms.digest.is_some()) => {
            format!(", of which {later} come later")
        }
        _ => String::new(),
    };
    let (replayed, dropped) = (count(kept.len(), "event"), it.subscription_state.relay.dropped);
    let line = format!("link_restored ({machine}; replayed {replayed}{later}; {dropped} dropped)");
    let mut last = remark("link_restored", line, work.now);
    last.item.urgent = urgent > 0;
    if last.item.urgent {
        // It would come later, and leave the watcher believing that the link is lost.
        work.drop_held_findings(&it.id, "link_lost")?;
    }
    for held in kept.into_iter().map(|(_, held)| held).chain([last]) {
        work.hold(&it.id, &Held { at: work.now, ..held })?;
    }
    it.subscription_state.relay = Default::default();
    Ok(())
}
