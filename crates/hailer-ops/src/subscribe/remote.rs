//! A subscription to another machine's agents has two halves. That machine sifts its own events and keeps them
//! while the link is down; the watcher's machine approves, paces and mails them.

use std::collections::BTreeMap;
use std::time::Duration;

use hailer_core::pacing::{Item, is_urgent};
use hailer_core::subscription::Terms;
use hailer_core::text::{count, excerpt};
use hailer_core::time::{between, rough};
use hailer_core::{AgentName, MachineName, Refusal, Timestamp};
use hailer_store::{Agent, AgentId, Held, Job, Subscription};

use super::pace::Look;
use super::sift::remark;
use super::{Subscribed, is_active};
use crate::Result;
use crate::identity::named;
use crate::link;
use crate::link::wire::{Events, Note, Wanted};
use crate::work::Work;

const HEARTBEAT: &str = "heartbeat";
/// The most subscriptions that one machine may hold on another.
const MOST: usize = 1000;

/// The other halves that the machine is to keep. An event reaches a watcher only if its own half is approved.
pub(crate) fn wanted(all: &[Subscription], machine: &MachineName) -> Vec<Wanted> {
    let local = |names: &[AgentName]| names.iter().map(AgentName::local).collect();
    let half = |it: &Subscription| Wanted {
        id: it.id.clone(),
        watcher: it.watcher_name.clone(),
        pending: it.pending,
        all: it.terms.all,
        agents: local(&it.terms.agents),
        exclude: local(&it.terms.exclude),
        events: it.terms.events.clone(),
        pattern: it.terms.pattern.clone(),
        once: it.terms.once,
        stalled_after: it.terms.stalled_after,
        heartbeat: it.terms.heartbeat,
    };
    all.iter()
        .filter(|it| it.terms.machine.as_ref() == Some(machine) && !it.ended)
        .map(half)
        .collect()
}

/// The watcher's machine and its id for the subscription, if this is the half on the watched machine.
fn origin(it: &Subscription) -> Option<(MachineName, String)> {
    Some((it.watcher_name.machine()?, it.id.split_once('@')?.0.to_owned()))
}

/// Where events wait that come between the loss of a link and its replay.
fn staged(it: &Subscription) -> String {
    format!("{} replay", it.id)
}

/// The watcher's half.
impl Work<'_> {
    /// Makes one subscription for each machine that is named.
    pub(super) fn subscribe_everywhere(&self, me: &Agent, terms: Terms) -> Result<Subscribed> {
        let machine = terms
            .machine
            .clone()
            .filter(|it| self.own_machine().ok().flatten().as_ref() != Some(it));
        if let Some(machine) = &machine
            && self.link(machine)?.is_none()
        {
            return Err(link::unknown_machine(self, machine)?);
        }
        let resolve = |name: &AgentName| match &machine {
            Some(machine) if !name.is_remote() => Ok(named(self, &name.on(machine))?.name),
            _ if name.is_remote() => Ok(named(self, name)?.name),
            _ => Ok(name.clone()),
        };
        let all = |names: &[AgentName]| names.iter().map(resolve).collect::<Result<Vec<_>>>();
        let (agents, exclude) = (all(&terms.agents)?, all(&terms.exclude)?);
        let terms = Terms { agents, exclude, machine, ..terms }.checked(&me.name, self.config)?;
        if let Some(odd) = terms.exclude.iter().find(|name| name.machine() != terms.machine) {
            return Err(Refusal::new(
                "bad_subscription",
                format!("{odd} is not on the machine that is watched"),
            )
            .hint("--all means one machine: this one, or that of --machine"));
        }
        let mut parts = BTreeMap::from_iter(terms.all.then(|| (terms.machine.clone(), Vec::new())));
        for name in &terms.agents {
            parts.entry(name.machine()).or_default().push(name.clone());
        }
        let mut done =
            Subscribed { approval: None, subscriptions: Vec::new(), summary: String::new() };
        for (machine, agents) in parts {
            let part = self.subscribe(me, Terms { machine, agents, ..terms.clone() })?;
            done.approval = done.approval.or(part.approval);
            done.subscriptions.extend(part.subscriptions);
            done.summary = format!("{}\n{}", done.summary, part.summary).trim_start().to_owned();
        }
        Ok(done)
    }

    /// Tells of links that are lost, asks for the replay of those that are back, and returns when to look again.
    pub(super) fn follow_links(&self, all: &mut [Subscription]) -> Result<Option<Timestamp>> {
        let mut next = Vec::new();
        for it in all.iter_mut().filter(|it| !it.ended || it.vigil.relay.lost) {
            let Some(link) =
                it.terms.machine.as_ref().map(|it| self.link(it)).transpose()?.flatten()
            else {
                continue;
            };
            let (machine, since) = (&link.machine, link.contact.silent_since());
            let (silence, relay) = (between(since, self.now), &mut it.vigil.relay);
            match link.contact.down(machine, self.now) {
                Some(_) if silence >= self.config.link_keep => {
                    let line = format!(
                        "subscription {} has ended: {machine} has been silent for {}",
                        it.id,
                        rough(silence)
                    );
                    self.hold(&it.id, &remark("ended", line, self.now))?;
                    (it.ended, relay.lost) = (true, false);
                }
                Some(why) if !relay.lost && silence >= self.config.link_lost_after => {
                    let line = format!("link_lost ({why}; {machine} keeps its events)");
                    self.hold(&it.id, &remark("link_lost", line, self.now))?;
                    relay.lost = true;
                }
                None if relay.lost && !relay.replaying => {
                    self.note(machine, &Note::Replay(it.id.clone()))?;
                    relay.replaying = true;
                }
                _ => {}
            }
            let limit =
                if relay.lost { self.config.link_keep } else { self.config.link_lost_after };
            next.push((since + limit).max(self.now + self.config.link_beat));
        }
        Ok(next.into_iter().min())
    }

    pub(crate) fn take_events(&self, machine: &MachineName, events: Events) -> Result<()> {
        let is_meant = |it: &Subscription| {
            it.id == events.subscription && it.terms.machine.as_ref() == Some(machine)
        };
        let Some(mut it) = self.subscriptions()?.into_iter().find(is_meant) else {
            return Ok(());
        };
        let (is_lost, is_empty) = (it.vigil.relay.lost, events.items.is_empty());
        let queue = if is_lost { staged(&it) } else { it.id.clone() };
        for (kind, line, depth) in events.items {
            if kind == HEARTBEAT {
                self.drop_held_findings(&queue, HEARTBEAT)?;
            }
            let line = match excerpt(&line, 400).split_once(": ") {
                Some((name, rest))
                    if name.parse::<AgentName>().is_ok_and(|name| !name.is_remote()) =>
                {
                    format!("{name}@{machine}: {rest}")
                }
                _ => format!("{machine}: {}", excerpt(&line, 400)),
            };
            let item =
                Item { urgent: kind.parse().is_ok_and(is_urgent), kind: excerpt(&kind, 30), line };
            self.hold(&queue, &Held { event: None, at: self.now, depth, item })?;
        }
        it.vigil.relay.dropped = it.vigil.relay.dropped.saturating_add(events.dropped);
        if is_lost && events.replay {
            self.hold_replay(&mut it, machine)?;
        } else if !is_lost && it.vigil.relay.dropped > 0 {
            let dropped = count(std::mem::take(&mut it.vigil.relay.dropped), "event");
            self.hold(
                &it.id,
                &remark(
                    "gap",
                    format!("{machine}: {dropped} dropped while the link was down"),
                    self.now,
                ),
            )?;
        }
        if events.ended && !std::mem::replace(&mut it.ended, true) && is_empty {
            self.hold(
                &it.id,
                &remark(
                    "ended",
                    format!("subscription {} was ended on {machine}", it.id),
                    self.now,
                ),
            )?;
        }
        self.put_subscription(&it)?;
        self.soon(Job::Pace, it.watcher.0)
    }

    /// Holds what was kept, questions and errors first, and then the line that ends the replay.
    fn hold_replay(&self, it: &mut Subscription, machine: &MachineName) -> Result<()> {
        let mut kept =
            [self.take_held(&staged(it), true)?, self.take_held(&staged(it), false)?].concat();
        kept.sort_by_key(|(place, held)| (!held.item.urgent, *place));
        let urgent = kept.iter().filter(|(_, held)| held.item.urgent).count();
        let is_quiet = super::quiet(&it.terms).is_some_and(|quiet| quiet.until(self.now).is_some());
        let later = match kept.len() - urgent {
            later if urgent > 0 && later > 0 && (is_quiet || it.terms.digest.is_some()) => {
                format!(", of which {later} come later")
            }
            _ => String::new(),
        };
        let (replayed, dropped) = (count(kept.len(), "event"), it.vigil.relay.dropped);
        let line =
            format!("link_restored ({machine}; replayed {replayed}{later}; {dropped} dropped)");
        let mut last = remark("link_restored", line, self.now);
        last.item.urgent = urgent > 0;
        for held in kept.into_iter().map(|(_, held)| held).chain([last]) {
            self.hold(&it.id, &Held { at: self.now, ..held })?;
        }
        it.vigil.relay = Default::default();
        Ok(())
    }
}

/// The half on the watched machine, and what concerns both.
impl Work<'_> {
    /// Makes the machine's subscriptions here those that it wants.
    pub(crate) fn take_subscriptions(
        &self,
        machine: &MachineName,
        wanted: Vec<Wanted>,
    ) -> Result<()> {
        let mut earlier = self.subscriptions()?;
        earlier.retain(|it| it.watcher_name.machine().as_ref() == Some(machine));
        for want in wanted.into_iter().take(MOST) {
            let id = format!("{}@{machine}", want.id.parse::<hailer_core::MessageId>()?);
            let (watcher, pending) =
                (self.enrol_remote(&want.watcher.on(machine), self.now)?, want.pending);
            let it = match earlier.iter().position(|it| it.id == id) {
                Some(place) => earlier.swap_remove(place),
                None => self.new_half(id, &watcher, want)?,
            };
            self.put_subscription(&Subscription { watcher: watcher.id, pending, ..it })?;
            self.soon(Job::Pace, watcher.id.0)?;
        }
        earlier.iter().try_for_each(|it| Ok(self.remove_subscription(&it.id)?))
    }

    /// One that cannot work ends at once, with the reason as its only event.
    fn new_half(&self, id: String, watcher: &Agent, want: Wanted) -> Result<Subscription> {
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
        let terms = terms.checked(&watcher.name, self.config).and_then(|terms| {
            terms.agents.iter().try_for_each(|name| named(self, name).map(drop)).map(|()| terms)
        });
        if let Err(refusal) = &terms {
            self.hold(
                &id,
                &remark("ended", format!("the subscription has ended, as {refusal}"), self.now),
            )?;
        }
        let since = self.last_event()?;
        Ok(Subscription {
            id,
            watcher: watcher.id,
            watcher_name: watcher.name.clone(),
            ended: terms.is_err(),
            terms: terms.unwrap_or_default(),
            pending: false,
            since,
            cursor: since,
            vigil: Default::default(),
        })
    }

    /// The daemon's job for a remote watcher: sift, and send what is found or keep it within the cap.
    pub(super) fn pace_remote(&self, watcher: AgentId, look: &Look) -> Result<()> {
        let mut all = self.subscriptions_of(watcher)?;
        all.retain(|it| !it.pending && !it.vigil.relay.closed);
        let caught_up = self.sift(watcher, &mut all, look.upto)?;
        let mut next = Vec::from_iter((!caught_up).then_some(self.now));
        for it in &mut all {
            let Some((machine, id)) = origin(it) else { continue };
            let contact = self.link(&machine)?.map(|link| link.contact).unwrap_or_default();
            let (is_up, ends_at) = (
                contact.down(&machine, self.now).is_none(),
                contact.silent_since() + self.config.link_keep,
            );
            if !is_up && ends_at <= self.now {
                self.remove_subscription(&it.id)?;
                continue;
            }
            if caught_up && !it.ended && look.due.contains(&it.id) {
                for line in self.derive(it, look)?.into_iter().filter(|_| is_up) {
                    self.hold(&it.id, &remark(HEARTBEAT, line, self.now))?;
                }
            }
            let relay = &mut it.vigil.relay;
            if !is_up || relay.dropped > 0 {
                relay.dropped += self.trim_held(&it.id, self.config.link_events)?;
            }
            if is_up || (relay.replaying && caught_up) {
                let mut held =
                    [self.take_held(&it.id, true)?, self.take_held(&it.id, false)?].concat();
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
                    self.note(&machine, &Note::Events(events))?;
                }
            }
            self.put_subscription(it)?;
            next.extend(it.vigil.look_at(&it.terms, self.now).filter(|_| is_active(it)));
            next.push(ends_at.max(self.now + self.config.link_beat));
        }
        Ok(self.set_timer(Job::Pace, watcher.0, next.into_iter().min(), self.now)?)
    }

    pub(crate) fn replay(&self, machine: &MachineName, id: &str) -> Result<()> {
        let half = format!("{id}@{machine}");
        let Some(mut it) =
            self.subscriptions()?.into_iter().find(|it| it.id == half && !it.vigil.relay.closed)
        else {
            let over = Events {
                subscription: id.to_owned(),
                replay: true,
                ended: true,
                ..Events::default()
            };
            return self.note(machine, &Note::Events(over));
        };
        it.vigil.relay.replaying = true;
        self.put_subscription(&it)?;
        self.soon(Job::Pace, it.watcher.0)
    }

    /// Tells the watcher's machine that its subscription is being ended here.
    pub(super) fn end_afar(&self, it: &Subscription) -> Result<()> {
        origin(it).map_or(Ok(()), |(machine, subscription)| {
            self.note(
                &machine,
                &Note::Events(Events { subscription, ended: true, ..Events::default() }),
            )
        })
    }

    fn subscriptions_with(&self, machine: &MachineName) -> Result<Vec<Subscription>> {
        let mut all = self.subscriptions()?;
        all.retain(|it| {
            it.terms.machine.clone().or(it.watcher_name.machine()).as_ref() == Some(machine)
        });
        Ok(all)
    }

    /// The link is back, so both halves have something to do.
    pub(crate) fn stir_subscriptions_with(&self, machine: &MachineName) -> Result<()> {
        self.subscriptions_with(machine)?
            .iter()
            .try_for_each(|it| self.soon(Job::Pace, it.watcher.0))
    }

    pub(crate) fn end_subscriptions_with(&self, machine: &MachineName) -> Result<()> {
        for it in self.subscriptions_with(machine)? {
            if !it.watcher.is_remote() {
                let text = format!(
                    "Your subscription {} has ended: the link to {machine} was removed.",
                    it.id
                );
                self.tell(&self.agent(it.watcher)?, &text, false)?;
            }
            self.end_subscription(&it)?;
        }
        Ok(())
    }
}
