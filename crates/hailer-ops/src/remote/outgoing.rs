//! Queueing what other machines must get, in the transaction that causes it.

use std::collections::BTreeMap;

use hailer_core::link::{Level, Sharing};
use hailer_core::{AgentName, MachineName, Message};
use hailer_host::home::signal::Topic;
use hailer_store::Tx;

use super::wire::{Mail, Note};
use crate::Result;
use crate::agents::rooms;
use crate::base::json::write;
use crate::base::work::{Departure, Leaving, Work};

impl Mail {
    /// The message with no recipients, as one for a room that both machines share.
    pub fn of(message: &Message) -> Self {
        Self {
            id: message.id.clone(),
            from: message.from.hearsay(),
            hearsay: message.from.is_remote(),
            room: Some(message.room.clone()),
            reaches: Vec::new(),
            to: Vec::new(),
            pages_there: message.to.contains(&AgentName::human()),
            post: message.post,
            quiet: false,
            kind: message.kind,
            priority: message.priority,
            reply_to: message.reply_to.clone(),
            caused_by: message.caused_by.clone(),
            text: message.text.clone(),
            run: (0, false),
            exchange: None,
            stalled: None,
            result: message.result.clone(),
        }
    }
}

pub(crate) fn note(work: &Work, machine: &MachineName, note: &Note) -> Result<()> {
    work.signal(Topic::Link);
    Ok(work.queue_note(machine, &write(note)?, work.now).map(drop)?)
}

/// The machines of a room to which this one writes itself. The owner passes a post on to the rest.
fn in_reach(tx: &Tx, sharing: &Sharing) -> Result<Vec<MachineName>> {
    let mut machines = Vec::new();
    for machine in &sharing.machines {
        let is_guests = sharing.owner.as_ref().is_some_and(|owner| owner != machine);
        if tx.link(machine)?.is_some_and(|it| !is_guests || it.contact.allows >= Level::Prompt) {
            machines.push(machine.clone());
        }
    }
    Ok(machines)
}

/// Queues each message that leaves, once for each machine, now that it has all of its recipients.
pub(crate) fn queue_leaving(work: &Work, leaving: Leaving) -> Result<()> {
    for (seq, Departure { to: recipients, is_quiet: quiet, stalled }) in leaving {
        let message = work.message(seq)?;

        let run = work.cue(seq).map(|cue| (cue.depth, cue.is_result))?;
        let part =
            work.agent_named(&message.from)?.map(|sender| work.part_of(sender.id)).transpose()?;
        let exchange = part.flatten().map(|it| it.exchange);
        let sharing = work.sharing(rooms::existing(work, &message.room)?.id)?.unwrap_or_default();
        let reaches = if message.spreads() { in_reach(work, &sharing)? } else { Vec::new() };
        let mut machines: BTreeMap<_, Vec<_>> =
            reaches.iter().map(|machine| (machine.clone(), Vec::new())).collect();
        for (agent, within) in recipients {
            let name = work.agent(agent)?.name;
            let Some(machine) = name.machine() else { continue };
            work.link_receipt(seq, agent, &machine)?;
            machines.entry(machine).or_default().push((name.local(), within));
        }
        for (machine, to) in machines {
            let room = sharing.machines.contains(&machine).then(|| message.room.clone());
            let (post, reaches) = (message.post && reaches.contains(&machine), reaches.clone());
            note(
                work,
                &machine,
                &Note::Mail(Mail {
                    to,
                    room,
                    post,
                    quiet,
                    reaches,
                    run,
                    exchange,
                    stalled: stalled.clone(),
                    ..Mail::of(&message)
                }),
            )?;
        }
    }
    Ok(())
}

/// Has the other machines of a shared room withdraw the post too, and returns them.
pub(crate) fn recall_post(work: &Work, message: &Message) -> Result<Vec<MachineName>> {
    let sharing = work.sharing(rooms::existing(work, &message.room)?.id)?;
    let sharing = sharing.filter(|_| message.post && !message.from.is_remote());
    let machines = in_reach(work, &sharing.unwrap_or_default())?;
    let note = Note::Withdraw { id: message.id.clone(), from: None };
    machines.iter().try_for_each(|machine| self::note(work, machine, &note))?;
    Ok(machines)
}
