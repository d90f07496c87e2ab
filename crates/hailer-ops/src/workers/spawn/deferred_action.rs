//! What a detached hailer does for a command that cannot wait, for an agent that ends itself, and for the daemon.

use std::time::{Duration, Instant};

use hailer_core::agent::session::ProcessId;
use hailer_core::agent::status::State;
use hailer_core::{AgentName, ErrorCode, refusal};
use serde::{Deserialize, Serialize};
use tracing::info;

use super::arrival::{Arrival, Until, await_arrival};
use super::holding::prove_holding;
use super::respawn::{Replacement, prepare_respawn, replace, report_ready};
use super::revive::report_about;
use super::stop::stop_now;
use super::{lock_name, refuse_in_sandbox};
use crate::agents::identity::named;
use crate::agents::observe::observe;
use crate::remote::requests::Stop;
use crate::{Hailer, Result};

/// Whoever sent the deferred action holds the lock until it returns.
const HANDOVER: Duration = Duration::from_secs(30);
const POLL: Duration = Duration::from_millis(250);

/// `process` is the client that was proven when the deferred action was sent; no other is ended.
#[derive(Debug, Serialize, Deserialize)]
pub enum DeferredAction {
    Replace { order: Replacement, process: Option<ProcessId> },
    Await { order: Replacement, arrival: Box<Arrival> },
    Stop { request: Stop, process: Option<ProcessId> },
}

impl DeferredAction {
    fn names_mut(&mut self) -> Vec<&mut AgentName> {
        match self {
            Self::Replace { order, .. } => vec![&mut order.request.name, &mut order.by],
            Self::Await { order, arrival } => {
                vec![&mut order.request.name, &mut order.by, &mut arrival.name]
            }
            Self::Stop { request, .. } => vec![&mut request.name],
        }
    }
}

impl Hailer {
    /// Nobody reads its output, so a failure is mailed.
    pub fn run_deferred_action(&mut self, mut deferred_action: DeferredAction) -> Result<()> {
        self.store.read()?.show_all(deferred_action.names_mut());
        refuse_in_sandbox(self)?;
        let (name, deed, to, quiet) = match &deferred_action {
            DeferredAction::Replace { order, .. } | DeferredAction::Await { order, .. } => {
                let to = order.request.report_to.as_ref().unwrap_or(&order.by);
                // The supervisor tries again, and is loud when it gives up.
                (order.request.name.clone(), "respawned", to.clone(), order.automatic)
            }
            DeferredAction::Stop { request, .. } => {
                (request.name.clone(), "stopped", AgentName::human(), false)
            }
        };
        let done = lock_name(&self.home, &name, HANDOVER)
            .and_then(|_lock| see_through(self, deferred_action));
        done.or_else(|refusal| {
            let text = format!("{name} was not {deed}: {refusal}");
            info!(about = %name, "{text}");
            report_about(self, &name, &to, &text, quiet)
        })
    }
}

pub(super) fn send_deferred_action(
    hailer: &Hailer,
    deferred_action: &DeferredAction,
) -> Result<()> {
    let deferred_action = serde_json::to_value(deferred_action)
        .map_err(|error| refusal!(NoErrand, "hailer cannot start itself: {error}"))?;
    hailer.world.send_deferred_action(&hailer.home, &deferred_action)
}

fn see_through(hailer: &mut Hailer, deferred_action: DeferredAction) -> Result<()> {
    match deferred_action {
        DeferredAction::Await { order, mut arrival } => {
            await_arrival(hailer, &mut arrival, Until::Named, &mut |_| {})?;
            report_ready(hailer, &order, &arrival, false)
        }
        DeferredAction::Replace { mut order, process } => {
            await_rest(hailer, &order.request.name, process.as_ref())?;
            await_keyboard(hailer, &order.request.name, order.request.force_busy)?;
            // An agent that asked for it is still in the turn that did.
            order.request.force_busy |= !order.automatic;
            let prepared = prepare_respawn(hailer, &order, None)?;
            replace(hailer, &order, prepared, None, &mut |_| {}).map(drop)
        }
        DeferredAction::Stop { request, process } => {
            await_rest(hailer, &request.name, process.as_ref())?;
            await_keyboard(hailer, &request.name, request.force_busy)?;
            let name = &request.name;
            let stopped = stop_now(hailer, &Stop { force_busy: true, ..request.clone() }, name)?;
            let left_files =
                stopped.worktree_kept.is_some() || stopped.leftovers.set_aside_in.is_some();
            if request.clean && left_files {
                report_about(hailer, name, &AgentName::human(), &stopped.to_string(), true)?;
            }
            Ok(())
        }
    }
}

/// Waits for a person who is typing in its pane, and refuses if they go on for too long.
fn await_keyboard(hailer: &mut Hailer, name: &AgentName, forced: bool) -> Result<()> {
    let start = Instant::now();
    loop {
        match prove_holding(hailer, name)?.require_at_rest(&hailer.config) {
            Err(it) if it.code == ErrorCode::AtKeyboard && !forced => {
                if start.elapsed() >= hailer.config.spawn_timeout {
                    return Err(it);
                }
                std::thread::sleep(POLL * 8);
            }
            _ => return Ok(()),
        }
    }
}

/// Gives the agent's turn time to end, then makes sure that it is still that process.
fn await_rest(hailer: &mut Hailer, name: &AgentName, process: Option<&ProcessId>) -> Result<()> {
    let (agent, start) = (named(&hailer.store.read()?, name)?, Instant::now());
    while observe(hailer, &agent)?.observed.status.state == State::Busy
        && start.elapsed() < hailer.config.respawn_grace
    {
        std::thread::sleep(POLL);
    }
    // A client writes its record a moment after its turn.
    std::thread::sleep(POLL);
    match prove_holding(hailer, name)?.process() {
        Some(now) if Some(&now) != process => {
            Err(refusal!(PaneChanged, "another process has its name by now"))
        }
        _ => Ok(()),
    }
}
