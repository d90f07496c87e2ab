//! Ending the hold on an agent's wakes.

use super::exchange::end_exchange;
use hailer_core::AgentName;
use hailer_core::team::assignment::{Assignment, TokenBudget};
use hailer_host::identity::Caller;
use serde::Serialize;

use crate::agents::identity::{named, require_human};
use crate::agents::remote::remote_target;
use crate::agents::usage::spent_budget;
use crate::remote::calls::call;
use crate::remote::wire::Ask;
use crate::{Hailer, Result};

#[derive(Debug, Serialize)]
pub struct Lifted {
    pub name: AgentName,
    pub was_held: bool,
}

impl Hailer {
    /// Ends the hold on an agent's wakes or on its exchange, and gives it a whole budget of wakes, and of tokens if it has used those up.
    pub fn lift(&mut self, caller: &Caller, name: &AgentName) -> Result<Lifted> {
        require_human(caller, "lift a hold")?;
        if let Some((machine, there)) = remote_target(self, name)? {
            let was_held = call(self, &machine, Some(caller), Ask::Lift(there))?;
            return Ok(Lifted { name: name.clone(), was_held });
        }
        let lifted = self.write(|work| {
            let agent = named(work, name)?;
            work.lift_hold(agent.id)?;
            let was_looping = end_exchange(work, agent.id)?;
            let spent = spent_budget(work, work.home, &agent)?;
            if let Some(((budget, _), assignment)) = spent.zip(work.home.assignment(&agent.name)) {
                let budget = Some(TokenBudget { since: work.now, ..budget });
                work.home.set_assignment(&agent.name, &Assignment { budget, ..assignment })?;
            }
            work.wake_soon(agent.id)?;
            Ok(Lifted {
                was_held: was_looping
                    || spent.is_some()
                    || agent.hold.is_some_and(|hold| hold.in_force(work.now)),
                name: agent.name,
            })
        })?;
        self.keep_daemon_if_needed();
        Ok(lifted)
    }
}
