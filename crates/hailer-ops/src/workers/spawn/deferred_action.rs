//! What a detached hailer does for a command that cannot wait, for an agent that ends itself, and for the daemon.

use std::time::{Duration, Instant};

use hailer_core::session::ProcessId;
use hailer_core::status::State;
use hailer_core::{AgentName, ErrorCode, refusal};
use serde::{Deserialize, Serialize};
use tracing::info;

use super::Stop;
use super::arrival::{Arrival, Until};
use super::respawn::Replacement;
use crate::agents::identity::named;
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

impl Hailer {
    pub(super) fn send_deferred_action(&self, deferred_action: &DeferredAction) -> Result<()> {
        let deferred_action = serde_json::to_value(deferred_action)
            .map_err(|error| refusal!(NoErrand, "hailer cannot start itself: {error}"))?;
        self.world.send_deferred_action(&self.home, &deferred_action)
    }

    /// Nobody reads its output, so a failure is mailed.
    pub fn run_deferred_action(&mut self, deferred_action: DeferredAction) -> Result<()> {
        self.refuse_in_sandbox()?;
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
        let done =
            self.lock_name(&name, HANDOVER).and_then(|_lock| self.see_through(deferred_action));
        done.or_else(|refusal| {
            let text = format!("{name} was not {deed}: {refusal}");
            info!(about = %name, "{text}");
            self.tell_about(&name, &to, &text, quiet)
        })
    }

    fn see_through(&mut self, deferred_action: DeferredAction) -> Result<()> {
        match deferred_action {
            DeferredAction::Await { order, mut arrival } => {
                self.await_arrival(&mut arrival, Until::Named, &mut |_| {})?;
                self.report_ready(&order, &arrival, false)
            }
            DeferredAction::Replace { mut order, process } => {
                self.await_rest(&order.request.name, process.as_ref())?;
                self.await_keyboard(&order.request.name, order.request.force_busy)?;
                // An agent that asked for it is still in the turn that did.
                order.request.force_busy |= !order.automatic;
                let prepared = self.prepare_respawn(&order)?;
                self.replace(&order, prepared, None, &mut |_| {}).map(drop)
            }
            DeferredAction::Stop { request, process } => {
                self.await_rest(&request.name, process.as_ref())?;
                self.await_keyboard(&request.name, request.force_busy)?;
                let name = &request.name;
                let stopped = self.stop_now(&Stop { force_busy: true, ..request.clone() }, name)?;
                let left_files =
                    stopped.worktree_kept.is_some() || stopped.leftovers.set_aside_in.is_some();
                if request.clean && left_files {
                    self.tell_about(name, &AgentName::human(), &stopped.to_string(), true)?;
                }
                Ok(())
            }
        }
    }

    /// Waits for a person who is typing in its pane, and refuses if they go on for too long.
    fn await_keyboard(&mut self, name: &AgentName, forced: bool) -> Result<()> {
        let start = Instant::now();
        loop {
            match self.prove_holding(name)?.require_at_rest(&self.config) {
                Err(it) if it.code == ErrorCode::AtKeyboard && !forced => {
                    if start.elapsed() >= self.config.spawn_timeout {
                        return Err(it);
                    }
                    std::thread::sleep(POLL * 8);
                }
                _ => return Ok(()),
            }
        }
    }

    /// Gives the agent's turn time to end, then makes sure that it is still that process.
    fn await_rest(&mut self, name: &AgentName, process: Option<&ProcessId>) -> Result<()> {
        let (agent, start) = (named(&self.store.read()?, name)?, Instant::now());
        while self.observe(&agent)?.observed.status.state == State::Busy
            && start.elapsed() < self.config.respawn_grace
        {
            std::thread::sleep(POLL);
        }
        // A client writes its record a moment after its turn.
        std::thread::sleep(POLL);
        match self.prove_holding(name)?.process() {
            Some(now) if Some(&now) != process => {
                Err(refusal!(PaneChanged, "another process has its name by now"))
            }
            _ => Ok(()),
        }
    }
}
