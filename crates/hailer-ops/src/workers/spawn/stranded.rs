//! Agents that went down with their terminals, as in a reboot, and telling those from ones that were closed.

use std::time::Duration;

use hailer_core::AgentName;
use hailer_core::agent::status::State;
use hailer_core::human::escalation::DAY;
use hailer_core::time::between;
use hailer_core::worker::supervision::Condition;
use hailer_host::launch::BackgroundJob;
use hailer_store::Agent;

use super::revive::condition;
use crate::agents::ending::stranded;
use crate::agents::observe::{Seen, observe};
use crate::{Hailer, Result};

/// A machine that is shutting down ends the daemon within this time of an agent.
const SHUTDOWN: Duration = Duration::from_secs(60);

/// Takes down an end that no reboot can have caused.
pub(super) fn note_leaving(hailer: &mut Hailer, agent: &Agent, seen: &Seen) -> Result<()> {
    let (name, status) = (&agent.name, &seen.observed.status);
    let Some(session) =
        seen.binding.as_ref().map(|it| &it.session).filter(|_| status.state.is_gone())
    else {
        return Ok(());
    };
    let launched =
        hailer.home.launch_spec(name).filter(|it| it.session == session.key && it.in_terminal);
    let Some(launched) =
        launched.filter(|it| hailer.home.left_by(name).as_ref() != Some(&it.process))
    else {
        return Ok(());
    };
    let has_left = if launched.has_lost_its_pane() {
        let outlived = hailer
            .home
            .last_alive(agent.id.0)
            .filter(|&at| hailer.rounds.first.is_some_and(|first| first <= at));
        let patience = if status.state == State::Dead { DAY } else { SHUTDOWN };
        outlived
            .is_some_and(|at| between(at.max(status.since.unwrap_or(at)), hailer.now()) > patience)
            && hailer.store.read()?.tasks_for(agent.id)?.is_empty()
    } else {
        condition(hailer, agent, seen)? == Condition::Ended
    };
    if has_left { hailer.home.set_left_by(name, &launched.process) } else { Ok(()) }
}

/// How well a stranded agent's end is told from a window that was closed with nobody there to see it.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Sign {
    Clear,
    /// It went down lately, which says much only if others did too.
    Recent,
    Old,
}

/// `None` unless the agent is stranded.
fn standing(hailer: &mut Hailer, agent: &Agent, state: State) -> Result<Option<Sign>> {
    let (now, tx, name) = (hailer.world.now(), hailer.store.read()?, &agent.name);
    let Some(session) = tx.binding(agent.id)?.map(|it| it.session).filter(|_| state.is_gone())
    else {
        return Ok(None);
    };
    let is_awaited = !tx.tasks_for(agent.id)?.is_empty() || hailer.home.supervision(name).is_some();
    let Some(launched) = stranded(&hailer.home, name, &session) else {
        let is_down = |job: BackgroundJob| {
            job.worker.is_none() && !hailer.home.launch_spec(name).is_some_and(|it| it.stopped)
        };
        return Ok((is_awaited && BackgroundJob::of(&hailer.home, &session).is_some_and(is_down))
            .then_some(Sign::Clear));
    };
    let is_recent = |at| between(at, now) < DAY;
    let went_lately = hailer.home.last_alive(agent.id.0).is_some_and(is_recent);
    Ok(Some(match went_lately {
        _ if is_awaited || launched.machine_restarted_at().is_some_and(is_recent) => Sign::Clear,
        true => Sign::Recent,
        false => Sign::Old,
    }))
}

/// Those of the agents, each with its state, for which bare `hailer` offers `respawn --all`.
pub(crate) fn offered(
    hailer: &mut Hailer,
    agents: impl Iterator<Item = (AgentName, State)>,
) -> Result<Vec<AgentName>> {
    let (mut names, mut signs) = (Vec::new(), Vec::new());
    for (name, state) in agents.filter(|(name, state)| state.is_gone() && !name.is_remote()) {
        let Some(agent) = hailer.store.read()?.agent_named(&name)? else { continue };
        if let Some(sign) =
            standing(hailer, &agent, state)?.filter(|_| !hailer.home.is_being_replaced(&name))
        {
            signs.push(sign);
            names.push(name);
        }
    }
    let is_worth_it =
        signs.contains(&Sign::Clear) || signs.iter().filter(|&&it| it == Sign::Recent).count() > 1;
    Ok(if is_worth_it { names } else { Vec::new() })
}

impl Hailer {
    /// The agents that `respawn --all` brings back.
    pub fn stranded_agents(&mut self) -> Result<Vec<AgentName>> {
        let (agents, mut names) = (self.store.read()?.agents()?, Vec::new());
        for agent in agents {
            let state = observe(self, &agent)?.observed.status.state;
            names.extend(standing(self, &agent, state)?.map(|_| agent.name));
        }
        Ok(names)
    }
}
