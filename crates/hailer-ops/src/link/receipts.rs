//! Receipts travel back to the sender's machine, and withdrawals travel out.

use std::collections::BTreeMap;

use hailer_core::text::{excerpt, list};
use hailer_core::{AgentName, MachineName, Message, MessageId};
use hailer_host::home::signal::Topic;
use hailer_store::{Agent, AgentId};

use super::Peer;
use super::human::follow_copy;
use super::incoming::exactly;
use crate::agents::rooms;
use crate::human::desktops::is_copied;
use crate::mail::history;
use crate::mail::notice::{Silence, notify_sender, report};
use crate::remote::outgoing::note;
use crate::remote::wire::{Note, Progress, Stage};
use crate::{Result, Work};

const QUEUED: &str = "The mail stays queued; do not resend it.";
const HANDED: &str = "Nothing will happen until its next turn.";
const REFUSED: &str = "It will not be delivered.";

fn too_late(readers: &str, id: &MessageId) -> String {
    format!("Too late: {readers} had been given {id} before it was withdrawn.")
}

pub(super) fn tell_receipts(work: &Work) -> Result<()> {
    let mut news: BTreeMap<MachineName, Vec<Progress>> = BTreeMap::new();
    for (machine, seq, agent) in work.untold_receipts()? {
        work.link_receipt(seq, agent, &machine)?;
        // There may be more.
        work.signal(Topic::Link);
        let (message, to) = (work.message(seq)?, work.agent(agent)?.name);
        if agent.is_remote() {
            note(work, &machine, &Note::Withdraw { id: message.id, from: Some(to.local()) })?;
            continue;
        }
        for view in history::receipts(work, &message)?.into_iter().filter(|it| it.receipt.to == to)
        {
            let (receipt, ring) = (view.receipt, view.rings.iter().rfind(|it| it.error.is_none()));
            let stage = Stage {
                rung_by: ring.map(|ring| ring.route).filter(|_| receipt.rung_at.is_some()),
                delivered_by: receipt.delivered_at.and(receipt.via),
                confirmed: receipt.confirmed_at.is_some(),
                answered: receipt.answered_at.is_some(),
                quiet: receipt.deadline.is_none(),
                turn_failed: receipt.turn_failed,
                cause: receipt.cause,
                refused: false,
            };
            let progress = Progress { id: message.id.clone(), to: to.clone(), stage };
            news.entry(machine.clone()).or_default().push(progress);
        }
    }
    news.into_iter().try_for_each(|(machine, all)| note(work, &machine, &Note::Receipts(all)))
}

pub(super) fn take_progress(work: &Work, peer: &Peer, all: Vec<Progress>) -> Result<()> {
    let mut unheard: BTreeMap<(AgentId, String, &'static str), Vec<i64>> = BTreeMap::new();
    for Progress { id, to, stage } in all {
        let (message, agent) = (exactly(work, &id)?, work.agent_ever_named(&to.on(&peer.machine))?);
        let Some((message, agent)) = message.zip(agent) else { continue };
        if to.is_human() && is_copied(&message, &peer.machine) {
            follow_copy(work, peer, message.seq, &stage)?;
        }
        if let Some((cause, sequel)) = advance(work, &message, &agent, stage)? {
            unheard.entry((agent.id, cause, sequel)).or_default().push(message.seq);
        }
    }
    for ((agent, cause, sequel), seqs) in unheard {
        report(work, &work.agent(agent)?, &seqs, &Silence::RemoteTarget { cause: &cause, sequel })?;
    }
    Ok(())
}

/// Brings a receipt up to `stage`, and returns what its sender has yet to be told.
fn advance(
    work: &Work,
    message: &Message,
    agent: &Agent,
    stage: Stage,
) -> Result<Option<(String, &'static str)>> {
    let (seq, id, now) = (message.seq, agent.id, work.now);
    let Some(receipt) = work.receipts(seq)?.into_iter().find(|it| it.to == agent.name) else {
        return Ok(None);
    };
    work.signal(Topic::Agent(id.0));
    let cause = stage.cause.map(|cause| excerpt(&cause, 400));
    if stage.refused {
        return Ok(give_up(work, seq, agent)?.then(|| (cause.unwrap_or_default(), REFUSED)));
    }
    if let Some(route) = stage.rung_by.filter(|_| receipt.rung_at.is_none()) {
        work.add_wake(id, Some(route), now)?;
        work.mark_rung(id, &[seq], now)?;
    }
    match &stage.delivered_by {
        Some(via) => work.mark_delivered(seq, id, &excerpt(via, 40), None, now)?,
        None if receipt.delivered_at.is_some() => {
            work.requeue(seq, id)?;
            work.wake_soon(id)?;
        }
        None => {}
    }
    if stage.delivered_by.is_some() && receipt.withdrawn_at.is_some() {
        work.reinstate(seq, id)?;
    }
    if stage.delivered_by.is_some()
        && receipt.withdrawn_at.is_some()
        && !agent.name.local().is_human()
    {
        let text = too_late(&agent.name.to_string(), &message.id);
        notify_sender(work, id, message, Default::default(), &text)?;
    }
    if stage.confirmed && receipt.confirmed_at.is_none() {
        work.unfollow(seq, id, Some(now))?;
    }
    if stage.answered {
        work.mark_answered(seq, id, now)?;
    }
    if stage.quiet {
        work.drop_deadline(seq, id)?;
    }
    if stage.turn_failed {
        work.mark_turn_failed(seq, id)?;
    }
    let Some(cause) = cause.filter(|cause| receipt.cause.as_ref() != Some(cause)) else {
        return Ok(None);
    };
    // What has been heard since is no news.
    if receipt.reported_at.is_some() || stage.confirmed || stage.answered {
        work.mark_reported(seq, id, &cause, now)?;
        return Ok(None);
    }
    Ok(Some((cause, if stage.delivered_by.is_some() { HANDED } else { QUEUED })))
}

/// Closes the receipt of mail that will never arrive. False if it was closed already.
fn give_up(work: &Work, seq: i64, agent: &Agent) -> Result<bool> {
    let was_open = work.withdraw_mail(seq, agent.id, work.now)?;
    agent.name.machine().map(|machine| work.link_receipt(seq, agent.id, &machine)).transpose()?;
    Ok(was_open)
}

/// Tells the senders of all that a machine which is no longer linked never reported delivered.
pub(super) fn abandon_mail(work: &Work, agent: &Agent, cause: &str) -> Result<()> {
    let seqs = work.unread_mail(agent.id)?;
    seqs.iter().try_for_each(|&seq| give_up(work, seq, agent).map(drop))?;
    report(work, agent, &seqs, &Silence::RemoteTarget { cause, sequel: "No receipt will come." })
}

/// A machine can withdraw only what came from it.
pub(super) fn take_withdrawal(
    work: &Work,
    peer: &Peer,
    id: &MessageId,
    from: Option<&AgentName>,
) -> Result<()> {
    let Some(message) = exactly(work, id)? else {
        return Ok(());
    };
    let (seq, theirs) = (message.seq, Some(peer.machine.clone()));
    match from.map(|name| work.agent_ever_named(&name.local())).transpose()? {
        Some(Some(agent)) if work.receipt_link(seq, agent.id)? == theirs => {
            work.withdraw_mail(seq, agent.id, work.now)?;
            work.changed(agent.id)?;
            work.wake_soon(agent.id)
        }
        None if message.from.machine() == theirs => {
            let room = rooms::existing(work, &message.room)?.id;
            let mut readers = work.post_readers(room, &message)?;
            readers.retain(|(_, has_read)| *has_read && message.post && !message.withdrawn);
            if !readers.is_empty() {
                let text = too_late(&list(readers.iter().map(|it| &it.0)), id);
                notify_sender(work, AgentId::default(), &message, Default::default(), &text)?;
            }
            let sharing = work.sharing(room)?;
            let guests = sharing.filter(|it| it.owner.is_none()).unwrap_or_default().machines;
            for machine in guests.iter().filter(|&machine| *machine != peer.machine) {
                note(work, machine, &Note::Withdraw { id: id.clone(), from: None })?;
            }
            Ok(work.withdraw_message(seq, work.now)?)
        }
        _ => Ok(()),
    }
}
