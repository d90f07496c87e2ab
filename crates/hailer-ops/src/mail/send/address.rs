//! Storing a message: whom it is for, and in which room.

use crate::mail::exchange::{count_hearing, count_writing, end_exchange};
use hailer_core::mail::{mention, room};
use hailer_core::text::list;
use hailer_core::{AgentName, ErrorCode, Kind, Message, Refusal, RoomName, Timestamp, refusal};
use hailer_host::identity::Caller;
use hailer_store::HeldMail;
use hailer_store::{Agent, NewMessage, Room, Tx};

use super::closing::{close, is_gone};
use super::warnings::{barred, crossed, untagged};
use super::{Draft, Recipient, Sent};
use crate::agents::identity::{Me, named};
use crate::agents::names::{look_up, meant};
use crate::agents::remote::is_linked;
use crate::agents::rooms::{Project, admit, own_project};
use crate::agents::{identity, rooms};
use crate::base::Wiring;
use crate::mail::later::{Standing, pass_results, tasks_to_await};
use crate::mail::pick::{pick_among, teammates_for, trace_sent};
use crate::mail::{Above, history};
use crate::{Result, Work};

pub(crate) const LOOP: &str =
    "this exchange has gone on too long with no human input and no task closed";
const END_TURN: &str = "your user is told, so end your turn";

/// Each recipient, with the deadline of its mail.
type Addressed = Vec<(Agent, Option<Timestamp>)>;

pub(crate) fn send(
    work: &Work,
    caller: &Caller,
    draft: &Draft,
    live: &[Agent],
) -> Result<(Sent, Addressed)> {
    let me = Me::of(work, caller)?;
    let mut warnings = Vec::new();
    let parent = draft.reply_to.as_ref().map(|id| history::find(work, id)).transpose()?;
    let mut recipients: Vec<Agent> =
        draft.to.iter().map(|name| named(work, name)).collect::<Result<_>>()?;
    recipients.extend(pick_among(work, &draft.wanted, live)?);
    let is_addressed = !recipients.is_empty();
    let closes = matches!(draft.kind, Kind::Done | Kind::Failed);
    match parent.as_ref().filter(|_| !is_addressed) {
        Some(task) if closes => recipients = close(work, task, &me)?,
        Some(parent) => recipients = answerees(work, parent, &me, &mut warnings)?,
        None => {}
    }
    // An answer goes as widely as what it answers.
    let answers_post = !is_addressed && parent.as_ref().is_some_and(|parent| parent.post);
    let post = !closes && (recipients.is_empty() || answers_post || draft.nudge);
    let room = match (&draft.room, &parent) {
        (Some(name), _) => chosen_room(work, name, &me, &mut warnings)?,
        (None, _) if let Some(team) = &draft.wanted.team => rooms::existing(work, team)?,
        (None, Some(parent)) => rooms::existing(work, &parent.room)?,
        (None, None) if post => own_project(work, me.clone(), caller)?.create(work)?,
        (None, None) => shared_room(work, &me, caller, &recipients)?,
    };
    let own = own_project(work, me.clone(), caller)?.name().clone();
    // Whoever belongs to no project speaks to the one in whose room they write.
    let is_guest = me.clone().into_member().is_none() && work.is_project(&room.name)?;
    let project = if is_guest { room.name.clone() } else { own.clone() };
    // Each recipient of a task or question must answer it, so a name in its text adds none to those given.
    let mentions_count = draft.kind == Kind::Chat || (post && recipients.is_empty());
    let tagged = if mentions_count && !draft.wanted.picks_one() {
        self::tagged(work, draft.body.as_str(), (&me, &project), &mut warnings)?
    } else {
        Vec::new()
    };
    recipients.extend(tagged.iter().cloned());
    if post && parent.is_none() && !draft.quiet {
        let named: Vec<_> = recipients.iter().map(|agent| agent.id).collect();
        let team = teammates_for(work, &room, &named)?;
        recipients.extend(team.into_iter().filter(|teammate| teammate.name != me.name));
    }
    if draft.nudge {
        recipients
            .extend(work.members(room.id)?.into_iter().filter(|member| member.name != me.name));
    }
    let mut seen = std::collections::HashSet::new();
    recipients.retain(|agent| seen.insert(agent.id));
    if draft.kind == Kind::Task && recipients.is_empty() {
        return Err(refusal!(NoRecipient, "a task needs someone to do it").hint("add --to NAME"));
    }

    let earlier =
        (!draft.after.is_empty()).then(|| tasks_to_await(work, &draft.after)).transpose()?;
    if earlier.is_some() && post {
        return Err(refusal!(
            NoRecipient,
            "a task that waits cannot be a post, which everyone reads at once"
        )
        .hint("name its agent with --to"));
    }
    let is_model = caller.session.is_some() || caller.run.is_some() || caller.over_mcp;
    let writer = me.clone().into_member().filter(|_| is_model);
    let is_for_agents = post || recipients.iter().any(|agent| !agent.name.local().is_human());
    let exchange = writer
        .as_ref()
        .filter(|_| is_for_agents && !closes)
        .map(|me| count_writing(work, me, post.then_some(&room)))
        .transpose()?;
    let held = exchange
        .filter(|it| it.is_held(work.config) && matches!(draft.kind, Kind::Chat | Kind::Question));
    if held.is_some() && post {
        return Err(refusal!(Loop, "posts are refused: {LOOP}").hint(END_TURN));
    }
    let message = work.store(&NewMessage {
        room: &room,
        from: &me.name,
        post,
        kind: draft.kind,
        priority: draft.priority,
        text: draft.body.as_str(),
        reply_to: parent.as_ref().map(|parent| &parent.id),
        caused_by: None,
    })?;
    draft.result.iter().try_for_each(|result| work.set_result(message.seq, result))?;
    trace_sent(work, &message, (caller, &me), parent.as_ref(), &draft.wanted)?;
    if let Some(agent) = me.agent.as_ref().filter(|it| it.is_bystander) {
        work.set_has_written(agent.id)?;
    }
    if let (Some(parent), Some(agent)) = (&parent, &me.agent) {
        work.mark_answered(parent.seq, agent.id, work.now)?;
        work.signal(hailer_host::home::signal::Topic::Agent(agent.id.0));
    }
    if post && recipients.is_empty() && warnings.is_empty() {
        warnings.extend(untagged(work, draft, (&me, &project), &room)?);
    }
    if post {
        warnings.extend(barred(work, &room)?);
    }
    if me.agent.is_none() && caller.session.is_some() {
        let text = "sent as 'script', which cannot be answered: this session has no name";
        warnings.push(refusal!(NotRegistered, "{text}").hint("run `hailer register NAME`"));
    }

    let within = (!draft.quiet).then(|| draft.deadline.unwrap_or(work.config.mail_deadline));
    let (mut addressed, mut kept_waiting) = (Addressed::new(), Vec::new());
    for agent in recipients {
        match exchange {
            Some(exchange) => count_hearing(work, agent.id, exchange)?,
            None if writer.is_none() => drop(end_exchange(work, agent.id)?),
            None => {}
        }
        if let Some(exchange) = held.filter(|_| !agent.name.local().is_human()) {
            work.hold_mail(exchange, HeldMail { seq: message.seq, agent: agent.id, within })?;
            kept_waiting.push(kept(agent, format!("held: {LOOP}; {END_TURN}")));
            continue;
        }
        match &earlier {
            Some((seqs, Standing::Open(ids))) => {
                work.add_later_task(
                    message.seq,
                    agent.id,
                    seqs,
                    Some(within.unwrap_or(work.config.mail_deadline)),
                )?;
                let forecast = format!(
                    "gets it once {} {} done",
                    list(ids),
                    if ids.len() == 1 { "is" } else { "are" }
                );
                kept_waiting.push(kept(agent, forecast));
                continue;
            }
            Some((seqs, Standing::Done(results))) => {
                work.add_later_task(message.seq, agent.id, seqs, None)?;
                pass_results(work, &message, agent.id, results)?;
            }
            _ => {}
        }
        warnings.extend(crossed(work, &me, &agent)?);
        // A task's end is no reason to wake an agent that has gone, nor to report that it has not heard.
        let is_dropped = closes
            && parent.as_ref().is_some_and(|task| task.from != agent.name)
            && is_gone(work, &agent)?;
        let deadline = work.address(message.seq, agent.id, within.filter(|_| !is_dropped))?;
        if deadline.is_some() && work.world.in_sandbox() {
            work.ask_forecast(agent.id)?;
        }
        if draft.kind == Kind::Task {
            work.open_task(message.seq, agent.id)?;
        }
        addressed.push((agent, deadline));
    }
    if draft.quiet {
        work.keep_quiet(message.seq);
    }
    work.seal(&message)?;
    let to: Vec<_> = addressed.iter().map(|(agent, _)| &agent.name).collect();
    Wiring::sent(work, &message, parent.as_ref(), &to)?;
    let tagged = tagged.into_iter().map(|agent| agent.name).collect();
    let sent = Sent {
        id: message.id,
        from: me.name,
        project: own,
        room: room.name,
        sent_at: work.now,
        post,
        tagged,
        recipients: kept_waiting,
        warnings,
    };
    Ok((sent, addressed))
}

/// A recipient that does not get the message yet.
fn kept(agent: Agent, forecast: String) -> Recipient {
    Recipient {
        full_name: agent.name.full().to_string(),
        name: agent.name,
        forecast,
        plan: None,
        deadline: None,
    }
}

/// Whom an answer with no `--to` is for: the sender, or for one's own message its recipients.
fn answerees(
    work: &Work,
    parent: &Message,
    me: &Me,
    warnings: &mut Vec<Refusal>,
) -> Result<Vec<Agent>> {
    if parent.from == me.name {
        return parent.to.iter().map(|name| named(work, name)).collect();
    }
    if let Some(agent) = Wiring::asker_of(work, parent.seq)?.filter(|_| me.name.is_human()) {
        return Ok(vec![agent]);
    }
    let sender = parent.from.local();
    let is_hearsay = parent.from.is_remote() && work.agent_ever_named(&parent.from)?.is_none();
    if is_hearsay || (sender.is_reserved() && !sender.is_human()) {
        let text = format!(
            "'{}' has no inbox, so this answer is only posted to #{}",
            parent.from, parent.room
        );
        warnings.push(refusal!(NoInbox, "{text}"));
        return Ok(Vec::new());
    }
    // An imported message names its sender as the log did.
    let is_imported = work.agent_named(&parent.from)?.is_none()
        && parent.from.project().is_none_or(|it| it == RoomName::general());
    let sender = if is_imported {
        meant(work, &parent.room, &parent.from.plain().parse()?)?
    } else {
        parent.from.clone()
    };
    Ok(vec![named(work, &sender)?])
}

fn chosen_room(work: &Work, name: &RoomName, me: &Me, warnings: &mut Vec<Refusal>) -> Result<Room> {
    let room = match work.room_named(name)? {
        Some(room) => room,
        None => {
            let text = format!("#{name} is a new room, and nobody else is in it yet");
            warnings.push(Refusal {
                code: ErrorCode::NewRoom,
                message: text,
                ..rooms::unknown(work, name)?
            });
            work.create_room(name, None)?
        }
    };
    me.clone().into_member().map(|agent| admit(work, agent.id, &room)).transpose()?;
    Ok(room)
}

/// The room for a direct message. The human and scripts count as being in every room.
fn shared_room(tx: &Tx, me: &Me, caller: &Caller, recipients: &[Agent]) -> Result<Room> {
    let project = own_project(tx, me.clone(), caller)?;
    let mut shared: Option<Vec<RoomName>> = None;
    for agent in me.agent.iter().chain(recipients).filter(|agent| !agent.name.is_human()) {
        let mut rooms: Vec<_> = tx.rooms_of(agent.id)?.into_iter().map(|room| room.name).collect();
        rooms.retain(|room| shared.as_ref().is_none_or(|shared| shared.contains(room)));
        shared = Some(rooms);
    }
    let project = Some(project.name()).filter(|_| matches!(project, Project::Known(_)));
    rooms::existing(tx, &room::for_direct(project, &shared.unwrap_or_default()))
}

fn tagged(
    tx: &Tx,
    text: &str,
    (me, project): (&Me, &RoomName),
    warnings: &mut Vec<Refusal>,
) -> Result<Vec<Agent>> {
    const MOST_WARNINGS: usize = 5;
    let (mut tagged, mut strangers) = (Vec::new(), Vec::new());
    let mut doubts = Vec::new();
    for address in mention::mentions(text) {
        let name = AgentName::as_typed(&address);
        match look_up(tx, project, &address) {
            Ok(Some(agent)) if agent.name == me.name || tagged.contains(&agent) => {}
            Ok(Some(agent)) if agent.retired_at.is_none() => tagged.push(agent),
            Err(refusal) if refusal.code == ErrorCode::AmbiguousName => {
                doubts.push(refusal.so("it tagged nobody"))
            }
            Err(fault) => return Err(fault),
            // Such as an address in a social network, or a scoped package.
            _ if name == me.name || !is_linked(tx, &name)? => {}
            _ if address.project.as_ref().map(|it| tx.is_project(it)).transpose()?
                == Some(false) => {}
            _ => strangers.push(name),
        }
    }
    warnings.extend(doubts.into_iter().take(MOST_WARNINGS));
    let agents = if strangers.is_empty() { Vec::new() } else { tx.agents()? };
    for name in strangers.iter().take(MOST_WARNINGS) {
        let mut warning = identity::unknown(&agents, name);
        if ["all", "everyone", "here", "channel"].contains(&name.key()) {
            warning = warning.hint("--nudge wakes everyone in the room");
        }
        let message = format!("@{name} matches no agent, so it tagged nobody");
        warnings.push(Refusal { code: ErrorCode::UnknownMention, message, ..warning });
    }
    Ok(tagged)
}
