//! Applying another machine's notes. Its level is enforced here, on the machine that is asked.

use crate::mail::exchange::{count_hearing, end_exchange};
use std::time::Duration;

use hailer_core::link::{Level, Sharing};
use hailer_core::{AgentName, Body, ErrorCode, Kind, Message, MessageId, Refusal, refusal};
use hailer_host::home::marker::Source;
use hailer_host::home::signal::Topic;
use hailer_store::{Agent, AgentId, Job, NewMessage, Room, Tx};
use tracing::warn;

use super::Peer;
use super::human::show_copy;
use super::receipts::{take_progress, take_withdrawal};
use super::rooms::{shared_with, take_charter, take_rooms};
use crate::agents::rooms::existing;
use crate::base::json::read;
use crate::human::desktops::is_copied;
use crate::human::respond::human_wrote;
use crate::mail::pick::{teammates_for, trace_received};
use crate::remote::outgoing::note;
use crate::remote::wire::{Mail, Note, Progress, Stage};
use crate::team::stalls::take_stall;
use crate::watch::subscribe::watched_half::{replay, take_subscriptions};
use crate::watch::subscribe::watcher_half::take_events;
use crate::{Result, Work};

/// No span from another machine is taken to be longer.
const LONGEST: Duration = Duration::from_secs(10 * 365 * 86_400);

/// A note that is refused is logged and passed over. Only trouble that may pass fails the work.
pub(super) fn apply(work: &Work, peer: &Peer, text: &str, waited: Duration) -> Result<()> {
    let applied = read(text, "it").and_then(|note| match note {
        Note::Mail(mail) => receive(work, peer, mail, waited.min(LONGEST)),
        Note::Receipts(all) => take_progress(work, peer, all),
        Note::Withdraw { id, from } => take_withdrawal(work, peer, &id, from.as_ref()),
        Note::Standing(standing) => take_subscriptions(work, &peer.machine, standing.subscriptions)
            .and_then(|()| take_rooms(work, peer, &standing.rooms)),
        Note::Events(events) => take_events(work, &peer.machine, events),
        Note::Replay(id) => replay(work, &peer.machine, &id),
    });
    const PASSING: [ErrorCode; 4] = [
        ErrorCode::StoreFull,
        ErrorCode::StoreReadOnly,
        ErrorCode::StoreDamaged,
        ErrorCode::HomeUnusable,
    ];
    match applied {
        Err(fault) if PASSING.contains(&fault.code) => return Err(fault),
        Err(refusal) => log_refusal(peer, &refusal),
        Ok(()) => {}
    }
    Ok(())
}

pub(super) fn log_refusal(peer: &Peer, refusal: &Refusal) {
    warn!(target: "link", "refused a note from {}: {refusal}", peer.machine);
}

/// The message with exactly that id.
pub(super) fn exactly(tx: &Tx, id: &MessageId) -> Result<Option<Message>> {
    Ok(tx.messages_by_id(id)?.into_iter().find(|message| message.id == *id))
}

fn receive(work: &Work, peer: &Peer, mut mail: Mail, waited: Duration) -> Result<()> {
    let is_forged = mail.from.is_remote() || (mail.hearsay && mail.from.is_reserved());
    if is_forged || mail.id.as_str().len() != MessageId::LENGTH {
        return Err(refusal!(Malformed, "its sender or id cannot be"));
    }
    let shared = shared_with(work, peer, mail.room.as_ref())?;
    let is_owners = shared.as_ref().is_some_and(|(_, it)| it.owner.as_ref() == Some(&peer.machine));
    if (mail.hearsay || mail.kind == Kind::Charter) && !is_owners {
        return Err(refusal!(NotOwner, "only a room's owner sends that"));
    }
    let spreads = mail.kind == Kind::Charter || (mail.post && shared.is_some());
    let may_spread = peer.admit(Level::Prompt, "posting");
    if mail.kind == Kind::Charter {
        may_spread.clone()?;
    }
    mail.post &= spreads && may_spread.is_ok();

    let cause = mail.reply_to.as_ref().or(mail.caused_by.as_ref());
    let parent = cause.map(|id| exactly(work, id)).transpose()?.flatten();
    // An answer to an open escalation that was shown there is the human's, if that machine may prompt.
    let escalation =
        parent.as_ref().filter(|it| mail.from.is_human() && is_copied(it, &peer.machine));
    let is_open = escalation
        .map(|it| work.escalation(it.seq))
        .transpose()?
        .flatten()
        .is_some_and(|it| it.open);
    let is_humans = escalation.is_some_and(|escalation| {
        let is_to_asker = matches!(&mail.to[..], [(name, _)] if *name == escalation.from);
        let is_answer = is_open && is_to_asker && mail.kind == Kind::Chat && !mail.post;
        peer.speaks_for_human() || (peer.allows >= Level::Prompt && is_answer)
    });
    let is_own = is_humans || mail.from.is_hailer();
    let from = if is_own { mail.from.clone() } else { mail.from.on(&peer.machine) };
    let known = exactly(work, &mail.id)?;
    let is_fit = Body::new(mail.text.as_bytes()).and_then(|_| work.refuse_token(&mail.text));
    let is_fit = is_fit.and(match &known {
        Some(known) if known.from != from => Err(refusal!(IdTaken, "its id is taken")),
        _ => Ok(()),
    });

    let (mut recipients, mut answers) = (Vec::new(), Vec::new());
    for (name, within) in &mail.to {
        let mut stage = Stage::default();
        match is_fit.clone().and_then(|()| recipient(work, peer, &mail, parent.as_ref(), name)) {
            Ok(agent) => {
                stage.quiet = agent.id == AgentId::HUMAN;
                recipients.push((agent, within.map(|within| within.min(LONGEST))));
            }
            Err(refusal) => {
                log_refusal(peer, &refusal);
                let hint = refusal.hint.filter(|_| refusal.code == ErrorCode::AboveLevel);
                let hint = hint.map(|hint| format!("; {hint}")).unwrap_or_default();
                (stage.refused, stage.cause) = (true, Some(refusal.message + &hint));
            }
        }
        if stage.quiet || stage.refused {
            answers.push(Progress { id: mail.id.clone(), to: name.clone(), stage });
        }
    }
    if !answers.is_empty() {
        note(work, &peer.machine, &Note::Receipts(answers))?;
    }
    if recipients.is_empty() {
        match (spreads, mail.to.is_empty()) {
            (true, _) => is_fit.and(may_spread)?,
            (false, true) => {
                return Err(refusal!(NotShared, "its room is not shared"));
            }
            (false, false) => return Ok(()),
        }
    }

    let sender = (from.is_remote() && !mail.hearsay).then(|| work.enrol_remote(&from, work.now));
    let sender = sender.transpose()?;
    let room = match (&shared, &parent) {
        (Some((room, _)), _) => room.clone(),
        (None, Some(parent)) => existing(work, &parent.room)?,
        (None, None) => Room::general(),
    };
    let seq = match &known {
        Some(known) => known.seq,
        None => store_theirs(work, peer, &mail, &from, &room, waited)?,
    };
    if let Some((parent, sender)) = parent.as_ref().zip(sender).filter(|_| mail.reply_to.is_some())
    {
        take_answer(work, parent, &sender, mail.kind)?;
    }
    if let Some((task, name)) =
        parent.as_ref().zip(mail.stalled.as_ref()).filter(|_| from.is_hailer() && known.is_none())
    {
        take_stall(work, task, &name.on(&peer.machine))?;
    }
    let names: Vec<_> = recipients.iter().map(|(agent, _)| agent.name.clone()).collect();
    trace_received(work, seq, mail.run.0, mail.run.1)?;
    if mail.post && !mail.quiet && known.is_none() && mail.reply_to.is_none() && !from.is_hailer() {
        let named: Vec<_> = recipients.iter().map(|(agent, _)| agent.id).collect();
        for teammate in teammates_for(work, &room, &named)? {
            work.address(seq, teammate.id, Some(work.config.mail_deadline))?;
        }
    }
    for (agent, within) in recipients {
        if known.as_ref().is_some_and(|known| known.to.contains(&agent.name)) {
            continue;
        }
        match mail.exchange {
            Some(exchange) => count_hearing(work, agent.id, exchange)?,
            None if !mail.from.is_hailer() => drop(end_exchange(work, agent.id)?),
            None => {}
        }
        if work.address(seq, agent.id, within)?.is_some() {
            // No sender here rings it, so the daemon gives none a head start.
            work.hasten_timer(Job::Wake, agent.id.0, work.now, work.now)?;
        }
        work.link_receipt(seq, agent.id, &peer.machine)?;
        if mail.kind == Kind::Task {
            work.open_task(seq, agent.id)?;
        }
        if agent.id == AgentId::HUMAN && mail.pages_there {
            show_copy(work, seq, &from, mail.kind)?;
        }
    }
    if is_humans || (mail.from.is_human() && peer.speaks_for_human()) {
        work.home.seal(&work.message(seq)?)?;
    }
    if let Some(escalation) = escalation.filter(|_| is_humans) {
        work.mark_answered(escalation.seq, AgentId::HUMAN, work.now)?;
        human_wrote(
            work,
            &work.message(seq)?,
            Some(escalation),
            &names.iter().collect::<Vec<_>>(),
        )?;
    }
    match shared.filter(|_| known.is_none() && spreads) {
        Some((room, _)) if mail.kind == Kind::Charter => take_charter(work, &room, seq),
        Some((_, sharing)) if mail.post => pass_on(work, peer, &sharing, &mail, seq),
        _ => Ok(()),
    }
}

/// The agent that may be given the mail. Any machine may answer what it was sent.
fn recipient(
    work: &Work,
    peer: &Peer,
    mail: &Mail,
    parent: Option<&Message>,
    name: &AgentName,
) -> Result<Agent> {
    let sender = mail.from.on(&peer.machine);
    let was_sent = |to: &AgentName| {
        *to == sender || (mail.from.is_hailer() && to.machine() == sender.machine())
    };
    // The result of a task whose sender has left goes to the human.
    let is_result = name.is_human() && matches!(mail.kind, Kind::Done | Kind::Failed);
    let answers =
        parent.is_some_and(|it| (it.from == *name || is_result) && it.to.iter().any(was_sent));
    let is_copy = name.is_human() && mail.pages_there && work.config.link_one_human;
    if !is_copy && (!answers || mail.kind == Kind::Task) {
        peer.admit(Level::Prompt, "sending mail")?;
    }
    // As on one machine, what a script is owed goes to the human.
    let inbox = if *name == AgentName::script() { &AgentName::human() } else { name };
    work.agent_named(inbox)?
        .filter(|agent| !agent.id.is_remote())
        .ok_or_else(|| refusal!(UnknownAgent, "no agent on {} is named '{name}'", peer.own))
}

fn store_theirs(
    work: &Work,
    peer: &Peer,
    mail: &Mail,
    from: &AgentName,
    room: &Room,
    waited: Duration,
) -> Result<i64> {
    // The names in a notice are as that machine knows them.
    let noted = from.is_hailer().then(|| format!("On {}: {}", peer.machine, mail.text));
    let new = NewMessage {
        room,
        from,
        post: mail.post,
        kind: mail.kind,
        priority: mail.priority,
        text: noted.as_ref().unwrap_or(&mail.text),
        reply_to: mail.reply_to.as_ref(),
        caused_by: mail.caused_by.as_ref(),
    };
    let seq = work.append(&mail.id, &new, work.now - waited)?;
    if mail.post {
        work.home.mark_changed(Source::Room(room.id.0))?;
        work.signal(Topic::Daemon);
    }
    work.signal(Topic::Log);
    let seq = seq.ok_or_else(|| refusal!(IdTaken, "its id is taken"))?;
    mail.result.iter().try_for_each(|result| work.set_result(seq, result))?;
    Ok(seq)
}

/// Marks what was answered, and closes the task that the answer ends.
fn take_answer(work: &Work, parent: &Message, sender: &Agent, kind: Kind) -> Result<()> {
    work.mark_answered(parent.seq, sender.id, work.now)?;
    work.signal(Topic::Agent(sender.id.0));
    if matches!(kind, Kind::Done | Kind::Failed) {
        let is_theirs = |name: &AgentName| name.machine() == sender.name.machine();
        let oversees = parent.from == sender.name || sender.name.local().is_human();
        for task in work.tasks_from(&parent.from)?.iter().filter(|task| task.seq == parent.seq) {
            if task.agent == sender.id
                || (oversees && (is_theirs(&task.from) || is_theirs(&task.to)))
            {
                work.close_task(task.seq, task.agent)?;
            }
        }
    }
    Ok(())
}

/// As a room's owner, sends a post on to the machines that its own could not reach.
fn pass_on(work: &Work, peer: &Peer, sharing: &Sharing, mail: &Mail, seq: i64) -> Result<()> {
    let missed =
        |it: &&hailer_core::MachineName| **it != peer.machine && !mail.reaches.contains(it);
    for machine in sharing.machines.iter().filter(missed).filter(|_| sharing.owner.is_none()) {
        note(
            work,
            machine,
            &Note::Mail(Mail { quiet: mail.quiet, ..Mail::of(&work.message(seq)?) }),
        )?;
    }
    Ok(())
}
