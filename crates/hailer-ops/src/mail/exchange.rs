//! Counting the mail that agents exchange, so that a loop ends however it runs.

use hailer_core::mail::exchange::{Exchange, Part, QUIET};
use hailer_core::need::Loop;
use hailer_core::text::list;
use hailer_core::time::between;
use hailer_core::{AgentName, Config, Timestamp};
use hailer_host::home::Home;
use hailer_store::{Agent, AgentId, Job, Room, Tx};

use crate::{Result, Work};

/// True if a person has prompted the agent since its exchange began, or a task of its has been closed.
fn is_over(tx: &Tx, home: &Home, (agent, part): &(AgentId, Part)) -> Result<bool> {
    let marker = tx.binding(*agent)?.and_then(|it| home.marker(&it.session.key).ok()?);
    let prompted_at = marker.and_then(|marker| marker.stamp()?.prompted_at);
    Ok(part.is_over || prompted_at.is_some_and(|at| at > part.exchange.since))
}

fn is_over_for_any(tx: &Tx, home: &Home, parts: &[(AgentId, Part)]) -> Result<bool> {
    parts.iter().try_fold(false, |any, part| Ok(any || is_over(tx, home, part)?))
}

/// Ends the agent's exchange for all who are in it, and lets its mail go. True if it was a need.
pub(crate) fn end_exchange(work: &Work, agent: AgentId) -> Result<bool> {
    let Some(Part { exchange, .. }) = work.part_of(agent)? else { return Ok(false) };
    for mail in work.held_mail(exchange)? {
        work.address(mail.seq, mail.agent, mail.within)?;
    }
    let needy = work.parts_in(exchange)?.into_iter().find(|(_, part)| part.has_need);
    needy.iter().try_for_each(|(agent, _)| work.soon(Job::Need, agent.0))?;
    work.forget_exchange(exchange)?;
    Ok(needy.is_some())
}

/// The agent's part, unless its exchange is over. The others in it are looked at only once it is long.
fn current_part(work: &Work, agent: AgentId) -> Result<Option<Part>> {
    let Some(part) = work.part_of(agent)? else { return Ok(None) };
    let is_long = part.exchange.length.saturating_add(1) >= work.config.budget_exchange;
    let parts = if is_long { work.parts_in(part.exchange)? } else { vec![(agent, part)] };
    if is_over_for_any(work, work.home, &parts)? {
        end_exchange(work, agent).map(|_| None)
    } else {
        Ok(Some(part))
    }
}

/// True if the agent shows the need of an exchange that is over, which has yet to be ended.
pub(crate) fn is_to_be_ended(tx: &Tx, home: &Home, agent: AgentId) -> Result<bool> {
    let needy = tx.part_of(agent)?.filter(|part| part.has_need);
    needy.map_or(Ok(false), |part| is_over_for_any(tx, home, &tx.parts_in(part.exchange)?))
}

/// Counts a message that an agent is about to write, as a post in `room` if there is one.
pub(crate) fn count_writing(work: &Work, me: &Agent, room: Option<&Room>) -> Result<Exchange> {
    let poster = room.map(|room| work.last_poster(room.id)).transpose()?.flatten();
    let poster =
        poster.filter(|key| key != me.name.key()).and_then(|key| key.parse::<AgentName>().ok());
    match poster.map(|name| work.agent_named(&name)).transpose()?.flatten() {
        Some(human) if human.id == AgentId::HUMAN => drop(end_exchange(work, me.id)?),
        // A post answers the one before it.
        Some(other) => current_part(work, other.id)?
            .iter()
            .try_for_each(|it| count_hearing(work, me.id, it.exchange))?,
        None => {}
    }
    let before = current_part(work, me.id)?;
    let mut part = Part::writing(before, work.now);
    if part.exchange.is_long(work.config) {
        let mut needy = None;
        for (id, _) in work.parts_in(part.exchange)?.into_iter().filter(|(_, it)| it.has_need) {
            needy = needy.or(work.agent(id)?.retired_at.is_none().then_some(id));
        }
        part.has_need |= needy.is_none();
        work.soon(Job::Need, needy.unwrap_or(me.id).0)?;
    }
    if before != Some(part) {
        work.set_part(me.id, part)?;
    }
    Ok(part.exchange)
}

pub(crate) fn count_hearing(work: &Work, agent: AgentId, exchange: Exchange) -> Result<()> {
    if agent == AgentId::HUMAN || agent.is_remote() {
        return Ok(());
    }
    // An agent that shows a need keeps its part, but only while that exchange lasts.
    let before = match work.part_of(agent)? {
        Some(part) if part.has_need => current_part(work, agent)?,
        part => part,
    };
    Ok(work.set_part(agent, Part::hearing(before, exchange, work.now))?)
}

/// The loop whose need the agent shows, if there is one.
pub(crate) fn loop_of(
    tx: &Tx,
    home: &Home,
    config: &Config,
    agent: AgentId,
    now: Timestamp,
) -> Result<Option<Loop>> {
    let Some(own) = tx.part_of(agent)?.filter(|part| part.has_need) else { return Ok(None) };
    let (parts, held) = (tx.parts_in(own.exchange)?, tx.held_mail(own.exchange)?);
    let is_quiet = parts.iter().all(|(_, part)| between(part.at, now) > QUIET);
    if (is_quiet && held.is_empty()) || is_over_for_any(tx, home, &parts)? {
        return Ok(None);
    }
    let names = parts.iter().take(8).map(|(id, _)| Ok(tx.agent(*id)?.name));
    let exchange = parts
        .iter()
        .map(|(_, part)| part.exchange)
        .max_by_key(|it| it.length)
        .unwrap_or(own.exchange);
    Ok(Some(Loop {
        agents: list(names.collect::<Result<Vec<_>>>()?),
        is_held: exchange.is_held(config),
        exchange,
    }))
}
