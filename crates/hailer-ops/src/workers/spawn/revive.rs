//! Telling a crash from an end that was meant, and bringing agents back for `watch --respawn`.

use std::fmt;

use hailer_core::agent::status::{Liveness, State};
use hailer_core::time::{between, rough};
use hailer_core::watch::event::{Event, EventKind};
use hailer_core::worker::launch::Breadth;
use hailer_core::worker::supervision::{Condition, Revival, Trouble};
use hailer_core::{AgentName, Priority, refusal};
use hailer_host::identity::Caller;
use hailer_host::os::process;
use hailer_store::{Agent, AgentId, Tx};
use serde::Serialize;
use tracing::info;

use super::respawn::{Replacement, prepare_respawn, replace};
use super::{LOCK_WAIT, lock_name, refuse_in_sandbox};
use crate::agents::ending::successor_starts;
use crate::agents::identity::named;
use crate::agents::lineage;
use crate::agents::observe::{Seen, observe};
use crate::base::notice::Notice;
use crate::remote::requests::Respawn;
use crate::{Hailer, Result, Work};

/// What a watch did about one agent.
#[derive(Debug, Clone, Serialize)]
pub struct Revived {
    pub agent: AgentName,
    pub replaced: bool,
    pub detail: String,
}

impl fmt::Display for Revived {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let verdict = if self.replaced { "was respawned" } else { "was NOT respawned:" };
        write!(f, "{} {verdict} {}", self.agent, self.detail)
    }
}

/// Never finds trouble in an agent that is stopped, unlocated or unknown.
pub(crate) fn condition(hailer: &mut Hailer, agent: &Agent, seen: &Seen) -> Result<Condition> {
    let (state, Some(binding)) = (seen.observed.status.state, &seen.binding) else {
        return Ok(Condition::Ended);
    };
    if !state.is_gone() {
        let detector = hailer.store.read()?.detector(agent.id)?.of(Some(binding));
        let tripped = state == State::Idle && detector.period(EventKind::Filter).is_some();
        return Ok(if tripped { Condition::Troubled(Trouble::Filter) } else { Condition::Fine });
    }
    // Between two conversations of one process, neither has the name.
    if hailer.world.liveness(&binding.session) != Liveness::Gone {
        return Ok(Condition::Fine);
    }
    let launch_spec =
        hailer.home.launch_spec(&agent.name).filter(|it| it.session == binding.session.key);
    let crashed = match launch_spec {
        _ if state == State::Stopped => false,
        Some(launch_spec) if launch_spec.stopped => false,
        Some(launch_spec) if successor_starts(hailer, &agent.name, &launch_spec) => {
            return Ok(Condition::Fine);
        }
        _ if state == State::Dead => true,
        // Not every client runs a hook as it is quit. Its exit code tells, or else what it printed.
        Some(launch_spec)
            if launch_spec.shell.as_ref().map(process::liveness) == Some(Liveness::Alive) =>
        {
            let code = launch_spec.exit_code(&hailer.home, &agent.name);
            code.map_or_else(
                || binding.ended_at.is_none() && !launch_spec.shows_farewell(),
                |code| code != 0,
            )
        }
        _ => false,
    };
    Ok(if crashed { Condition::Troubled(Trouble::Crash) } else { Condition::Ended })
}

/// `setup` allows `watch` in advance, so by itself it is no leave to end or start anything.
pub(crate) fn require_leave_to_revive(
    hailer: &mut Hailer,
    caller: &Caller,
    names: &[AgentName],
) -> Result<()> {
    refuse_in_sandbox(hailer)?;
    let starter = lineage::starter(hailer, caller)?;
    let is_own = |name| hailer.home.origin(name).is_some_and(|it| it.starter == starter.name);
    // `--as` takes no permission either, so only the session's own name counts.
    let is_itself = caller.acting_as.is_none() && !starter.name.is_reserved();
    let stranger = names.iter().find(|name| !(is_itself && is_own(name)));
    match stranger
        .filter(|_| starter.breadth < Breadth::Unchecked && !hailer.config.approve_respawn)
    {
        None => Ok(()),
        Some(name) => {
            Err(refusal!(NotApproved, "you did not spawn {name}, so your watch may not replace it")
                .hint(format!(
                    "use `hailer supervise {name}`, or ask your user to set approve.respawn"
                )))
        }
    }
}

/// Replaces each agent that those events show to be dead or tripped.
pub(crate) fn revive_all(hailer: &mut Hailer, events: &[Event], by: &AgentName) -> Vec<Revived> {
    let calls_for_it = |event: &&Event| {
        matches!(event.kind, EventKind::Dead | EventKind::Offline | EventKind::Filter)
    };
    let mut names: Vec<_> = events.iter().filter(calls_for_it).map(|it| it.agent.clone()).collect();
    names.dedup();
    let revive = |agent: AgentName| {
        let (replaced, detail) = match self::revive(hailer, &agent, by) {
            Ok(place) => (true, format!("in {}, with a fresh session.", place?)),
            Err(refusal) => (false, refusal.message),
        };
        Some(Revived { agent, replaced, detail })
    };
    names.into_iter().filter_map(revive).collect()
}

/// Returns its place, or `None` if it is in no trouble that a respawn would mend.
fn revive(hailer: &mut Hailer, name: &AgentName, by: &AgentName) -> Result<Option<String>> {
    let Some(agent) = hailer.store.read()?.agent_named(name)? else {
        return Ok(None);
    };
    let is_gone = observe(hailer, &agent)?.observed.status.state.is_gone();
    if hailer.home.supervision(name).is_some_and(|order| !order.for_tasks || is_gone) {
        return Err(refusal!(Supervised, "it is supervised, so the daemon sees to it"));
    }
    let _lock = lock_name(&hailer.home, name, LOCK_WAIT)?;
    let mut restarts = hailer.home.restarts(name).unwrap_or_default();
    loop {
        let seen = observe(hailer, &agent)?;
        if !matches!(condition(hailer, &agent, &seen)?, Condition::Troubled(_)) {
            return Ok(None);
        }
        match restarts.revival(&hailer.config, hailer.now()) {
            Revival::Now => break,
            Revival::At(at) => std::thread::sleep(between(hailer.now(), at)),
            Revival::CrashLoop(tries) => {
                let why = hailer.write(|work| {
                    let why = crash_loop(work, tries);
                    give_up_on(work, &agent, &AgentName::human(), &why).map(|()| why)
                })?;
                return Err(refusal!(CrashLoop, "{why}. The human has been told."));
            }
        }
    }
    let request = Respawn { ignore_cooldown: true, ..Respawn::new(name.clone()) };
    let order = Replacement { request, by: AgentName::hailer(), automatic: true };
    let prepared = prepare_respawn(hailer, &order, None)?;
    restarts.record(true, &hailer.config, hailer.now());
    hailer.home.set_restarts(name, &restarts)?;
    info!(about = %name, "found in trouble by {by}'s watch");
    Ok(Some(replace(hailer, &order, prepared, None, &mut |_| {})?.place))
}

pub(super) fn report_about(
    hailer: &mut Hailer,
    about: &AgentName,
    to: &AgentName,
    text: &str,
    quiet: bool,
) -> Result<()> {
    hailer.write(|work| tell_about(work, &named(work, about)?, to, text, quiet))?;
    hailer.keep_daemon_if_needed();
    Ok(())
}

/// The human stands in for a script, for a name that has left, and for the agent itself.
fn hearer(tx: &Tx, about: &Agent, to: &AgentName) -> Result<AgentId> {
    Ok(tx.agent_named(to)?.map(|it| it.id).filter(|&id| id != about.id).unwrap_or(AgentId::HUMAN))
}

pub(super) fn tell_about(
    work: &Work,
    about: &Agent,
    to: &AgentName,
    text: &str,
    quiet: bool,
) -> Result<()> {
    let notice = Notice { quiet, ..Notice::new(&about.project, text) };
    work.notice(&notice, [hearer(work, about, to)?]).map(drop)
}

pub(super) fn crash_loop(work: &Work, tries: usize) -> String {
    let window = rough(work.config.respawn_loop_window);
    format!("it is in a crash loop, down again after {tries} restarts within {window}")
}

/// Tells `to` and the human that nothing more will be tried.
pub(super) fn give_up_on(work: &Work, agent: &Agent, to: &AgentName, why: &str) -> Result<()> {
    let (name, log) = (&agent.name, work.home.respawn_log_file());
    info!(about = %name, "gave up: {why}");
    let text = format!(
        "Gave up on {name}: {why}. Its mail is kept. See its pane and {}, then: \
         hailer respawn {name} --ignore-cooldown",
        log.display()
    );
    let mut hearers = vec![hearer(work, agent, to)?, AgentId::HUMAN];
    hearers.dedup();
    let notice = Notice { priority: Priority::Medium, ..Notice::new(&agent.project, &text) };
    work.notice(&notice, hearers).map(drop)
}
