//! What runs add to an agent's status: a teammate that stands by, a run under way, a name that wakes on message.

use hailer_core::agent::session::Binding;
use hailer_core::agent::status::{Liveness, Source, State, Status};
use hailer_core::time::{between, rough};
use hailer_core::wake::{Observed, Offer, Route};
use hailer_core::{Config, Timestamp};
use hailer_host::home::Home;
use hailer_host::home::signal::Topic;
use hailer_store::{Agent, AgentId, Role, Standby, Tx};

use super::observe::Seen;
use crate::base::daemon::Rings;
use crate::{Hailer, Result, Work};

/// The receipt's word for mail that a run has taken.
pub(crate) const VIA: &str = "run";

/// How an agent's mail starts runs.
#[derive(Debug, Clone, Copy)]
pub(crate) struct RunTerms {
    /// A teammate's process holds the name.
    pub standby: bool,
    pub max_runs: u32,
    /// It runs a client, not a command.
    pub converses: bool,
    pub still_open: bool,
    /// This is the process that rings for it.
    pub is_mine: bool,
}

impl RunTerms {
    /// True if one run takes all the mail that waits, as one conversation would.
    pub fn gathers(&self) -> bool {
        self.converses && !self.standby
    }
}

/// The tag on a teammate's FIFO, which is there for exactly as long as its process.
pub(crate) fn standby_tag(holder: &str) -> String {
    format!("standby.{holder}")
}

/// Why a teammate is not standing by, if it is not.
pub(crate) fn absence(
    home: &Home,
    agent: AgentId,
    standby: &Standby,
    config: &Config,
    now: Timestamp,
) -> Option<Status> {
    let silence = between(standby.beat_at, now);
    let (state, source, why) = if standby.left_at.is_some() {
        (State::Offline, Source::Registry, "the teammate has left".to_owned())
    } else if !home.tags(Topic::Agent(agent.0)).contains(&standby_tag(&standby.holder)) {
        (State::Dead, Source::Process, "the teammate's process is gone".to_owned())
    } else if silence > config.teammate_stale {
        (
            State::Offline,
            Source::Heartbeat,
            format!("stale: no sign of life for {}", rough(silence)),
        )
    } else {
        return None;
    };
    Some(Status::new(state, source, standby.left_at.or(Some(standby.beat_at))).because(why))
}

/// An agent that only the run route reaches.
pub(crate) fn by_run(status: Status) -> Observed {
    Observed { routes: vec![Offer { route: Route::Run, closed: None }], ..Observed::bare(status) }
}

/// Completes what was seen of the agent's session.
pub(super) fn with_runs(hailer: &mut Hailer, agent: &Agent, mut seen: Seen) -> Result<Seen> {
    if agent.retired_at.is_some() || agent.name.is_human() {
        return Ok(seen);
    }
    let tx = hailer.store.read()?;
    let standby = tx.role(agent.id)?.and_then(|role| role.standby);
    let runs = tx.open_runs(Some(agent.id))?;
    let latest = standby.as_ref().map(|_| tx.latest_runs(Some(agent.id), 1)).transpose()?;
    drop(tx);
    // A client may take a run's own process for the session come back to life.
    let holds = |run: &&hailer_store::Run| {
        seen.binding.as_ref().is_none_or(|binding| binding.bound_at <= run.started_at)
    };
    let busy = runs.iter().find(holds).map(|run| {
        Status::new(State::Busy, Source::Run, Some(run.started_at))
            .because(format!("run {}", run.id))
    });
    if let Some(standby) = &standby {
        match absence(&hailer.home, agent.id, standby, &hailer.config, hailer.world.now()) {
            Some(status) => seen.observed.status = status,
            None => {
                let since = latest.into_iter().flatten().find_map(|run| run.ended_at);
                let since = since.max(Some(agent.collected_at));
                let idle = Status::new(State::Idle, Source::Heartbeat, since);
                seen.observed = by_run(busy.unwrap_or(idle));
                seen.run_terms = Some(RunTerms {
                    standby: true,
                    max_runs: standby.max_runs,
                    converses: standby.client.is_some(),
                    still_open: false,
                    is_mine: hailer.rings == Rings::Teammate(agent.id),
                });
                return Ok(seen);
            }
        }
    }
    if busy.is_none() && !seen.observed.status.state.is_gone() {
        return Ok(seen);
    }
    let wakes = hailer.home.wakes(&agent.name, &hailer.config)
        && hailer.home.supervision(&agent.name).is_none_or(|order| order.for_tasks);
    let holder = seen.binding.as_ref().map(|binding| &binding.session.key);
    match wakes.then(|| hailer.home.means(&agent.name, holder)).flatten() {
        Some(means) => {
            seen.run_terms = Some(RunTerms {
                standby: false,
                max_runs: 1,
                converses: means.client().is_some(),
                still_open: hailer.home.is_being_replaced(&agent.name)
                    || (busy.is_none()
                        && seen.binding.as_ref().is_some_and(|it| lingers(hailer, it))),
                is_mine: hailer.rings == Rings::Woken,
            });
            seen.observed = by_run(busy.unwrap_or(seen.observed.status));
        }
        None if standby.is_none() => seen.observed = busy.map_or(seen.observed, Observed::bare),
        None => {}
    }
    Ok(seen)
}

/// When a run of the agent's last printed anything, which is its sign of life.
pub(crate) fn last_output(
    hailer: &mut Hailer,
    agent: AgentId,
    status: &Status,
) -> Result<Option<Timestamp>> {
    if status.source != Source::Run {
        return Ok(None);
    }
    let written = |run: &hailer_store::Run| {
        hailer.home.run_log(&run.id).metadata().ok()?.modified().ok()?.try_into().ok()
    };
    let runs = hailer.store.read()?.open_runs(Some(agent))?;
    Ok(runs.iter().filter_map(written).max())
}

/// True if a session that counts as gone may yet be at work, or be about to go on under a new id.
fn lingers(hailer: &Hailer, binding: &Binding) -> bool {
    let just_ended = binding
        .ended_at
        .is_some_and(|at| between(at, hailer.world.now()) < hailer.config.wake_confirm);
    (just_ended && hailer.world.liveness(&binding.session) == Liveness::Alive)
        || hailer.world.is_open(&binding.session)
}

pub(crate) fn stands_by(work: &Work, agent: &Agent) -> Result<bool> {
    Ok(work.role(agent.id)?.is_some_and(|role| is_standing_by(work, &role)))
}

pub(crate) fn is_standing_by(work: &Work, role: &Role) -> bool {
    let standby = role.standby.as_ref();
    standby.is_some_and(|it| absence(work.home, role.agent, it, work.config, work.now).is_none())
}

/// Ends a teammate's hold on a name that is registered anew.
pub(crate) fn end_standby(tx: &Tx, agent: AgentId) -> Result<()> {
    if tx.role(agent)?.is_some_and(|role| role.standby.is_some()) {
        tx.remove_role(agent)?;
    }
    Ok(())
}
