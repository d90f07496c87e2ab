//! The half of a remote subscription on the watched machine: it sifts the events, and sends or keeps them.

use std::time::Duration;

use hailer_core::clock::DOUBT;
use hailer_core::subscription::Terms;
use hailer_core::{AgentName, MachineName};
use hailer_store::{Agent, AgentId, Job, Subscription};

use super::is_active;
use super::pace::Look;
use super::remote::{HEARTBEAT, origin};
use super::sift::remark;
use crate::Result;
use crate::agents::identity::named;
use crate::base::work::Work;
use crate::link::wire::{Events, Note, Wanted};

/// The most subscriptions that one machine may hold on another.
const MOST: usize = 1000;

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
            subscription_state: Default::default(),
        })
    }

    /// The daemon's job for a remote watcher: sift, and send what is found or keep it within the cap.
    pub(super) fn pace_remote(&self, watcher: AgentId, look: &Look) -> Result<()> {
        let mut all = self.subscriptions_of(watcher)?;
        all.retain(|it| !it.pending && !it.subscription_state.relay.closed);
        let caught_up = self.sift(watcher, &mut all, look.upto)?;
        let mut next = Vec::from_iter((!caught_up).then_some(self.now));
        for it in &mut all {
            let Some((machine, id)) = origin(it) else { continue };
            let contact = self.link(&machine)?.map(|link| link.contact).unwrap_or_default();
            let (is_up, ends_at) = (
                contact.down(&machine, self.now).is_none(),
                contact.silent_since() + self.config.link_keep,
            );
            if !is_up && ends_at <= self.surely_now() {
                self.remove_subscription(&it.id)?;
                continue;
            }
            if caught_up && !it.ended && look.due.contains(&it.id) {
                for line in self.derive(it, look)?.into_iter().filter(|_| is_up) {
                    self.hold(&it.id, &remark(HEARTBEAT, line, self.now))?;
                }
            }
            let relay = &mut it.subscription_state.relay;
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
            next.extend(
                it.subscription_state.look_at(&it.terms, self.now).filter(|_| is_active(it)),
            );
            // Days of silence with no look between would pass for a jump of the clock.
            next.push(ends_at.min(self.now + DOUBT / 2).max(self.now + self.config.link_beat));
        }
        Ok(self.set_timer(Job::Pace, watcher.0, next.into_iter().min(), self.now)?)
    }

    pub(crate) fn replay(&self, machine: &MachineName, id: &str) -> Result<()> {
        let half = format!("{id}@{machine}");
        let Some(mut it) = self
            .subscriptions()?
            .into_iter()
            .find(|it| it.id == half && !it.subscription_state.relay.closed)
        else {
            let over = Events {
                subscription: id.to_owned(),
                replay: true,
                ended: true,
                ..Events::default()
            };
            return self.note(machine, &Note::Events(over));
        };
        it.subscription_state.relay.replaying = true;
        self.put_subscription(&it)?;
        self.soon(Job::Pace, it.watcher.0)
    }
}
