//! A subscription to another machine's agents has two halves. That machine sifts its own events and keeps them
//! while the link is down; the watcher's machine approves, paces and mails them.

use hailer_core::{AgentName, MachineName};
use hailer_store::{Job, Subscription};

use crate::Result;
use crate::base::work::Work;
use crate::link::wire::{Events, Note, Wanted};

pub(super) const HEARTBEAT: &str = "heartbeat";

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
pub(super) fn origin(it: &Subscription) -> Option<(MachineName, String)> {
    Some((it.watcher_name.machine()?, it.id.split_once('@')?.0.to_owned()))
}

impl Work<'_> {
    /// Tells the watcher's machine that its subscription is being ended here.
    pub(super) fn end_remote(&self, it: &Subscription) -> Result<()> {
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
