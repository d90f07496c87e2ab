//! Whether an agent is at work, and when it last showed life.

use hailer_core::event::Activity;
use hailer_core::session::Phase;
use hailer_core::status::State;
use hailer_store::Agent;

use crate::{Hailer, Result};

impl Hailer {
    /// Does I/O, so it is never called under the write lock.
    pub fn activity(&mut self, agent: &Agent) -> Result<Activity> {
        let seen = self.observe(agent)?;
        let (status, phase) = (&seen.observed.status, seen.stamp.map(|stamp| stamp.phase));
        // A stamp goes stale during a long silent command, and the turn is open all the same.
        let unsure = matches!(status.state, State::Unknown | State::Unlocated);
        let waiting = status.state == State::Waiting || (unsure && phase == Some(Phase::AtDialog));
        let working = unsure && matches!(phase, Some(Phase::Prompted | Phase::Working));
        let bound_at = seen.binding.map_or(agent.registered_at, |binding| binding.bound_at);
        Ok(Activity {
            in_turn: status.state == State::Busy || working || waiting,
            tasks: 0,
            waiting,
            alive_at: seen.stamp.map_or(bound_at, |stamp| stamp.at),
        })
    }
}
