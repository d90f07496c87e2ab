//! A subscription to another machine's agents has two halves. That machine sifts its own events and keeps them
//! while the link is down; the watcher's machine approves, paces and mails them.

use hailer_core::{AgentName, MachineName};
use hailer_store::{Job, Subscription, Tx};

use super::lifetime::end_subscription;
use crate::remote::outgoing::note;
use crate::remote::wire::{Events, Note, Wanted};
use crate::{Result, Work};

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

/// Tells the watcher's machine that its subscription is being ended here.
pub(super) fn end_remote(work: &Work, it: &Subscription) -> Result<()> {
    origin(it).map_or(Ok(()), |(machine, subscription)| {
        note(
            work,
            &machine,
            &Note::Events(Events { subscription, ended: true, ..Events::default() }),
        )
    })
}

fn subscriptions_with(tx: &Tx, machine: &MachineName) -> Result<Vec<Subscription>> {
    let mut all = tx.subscriptions()?;
    all.retain(|it| {
        it.terms.machine.clone().or(it.watcher_name.machine()).as_ref() == Some(machine)
    });
    Ok(all)
}

/// The link is back, so both halves have something to do.
pub(crate) fn stir_subscriptions_with(work: &Work, machine: &MachineName) -> Result<()> {
    subscriptions_with(work, machine)?.iter().try_for_each(|it| work.soon(Job::Pace, it.watcher.0))
}

pub(crate) fn end_subscriptions_with(work: &Work, machine: &MachineName) -> Result<()> {
    for it in subscriptions_with(work, machine)? {
        if !it.watcher.is_remote() {
            let text = format!(
                "Your subscription {} has ended: the link to {machine} was removed.",
                it.id
            );
            work.tell(&work.agent(it.watcher)?, &text, false)?;
        }
        end_subscription(work, &it)?;
    }
    Ok(())
}
