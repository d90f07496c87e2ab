//! Making one ring, and recording how the route took it.

use hailer_core::wake::Route;
use hailer_core::{Timestamp, refusal};
use hailer_host::headless::RunRequest;
use hailer_host::home::signal::Topic;
use hailer_store::AgentId;

use crate::agents::Seen;
use crate::{Hailer, Result};

/// A ring that is on record and has yet to be made. It is recorded first so that other senders merge with it.
pub(crate) struct Reserved {
    pub serial: i64,
    pub route: Route,
    pub at: Timestamp,
    pub doorbell: String,
    pub seqs: Vec<i64>,
}

impl Hailer {
    /// False if the route did not take it.
    pub(crate) fn ring(&mut self, agent: AgentId, seen: &Seen, ring: &Reserved) -> Result<bool> {
        let target = seen.target().ok_or_else(|| refusal!(Unreachable, "it has no session"));
        let rung = match seen.run_terms {
            Some(run_terms) => {
                let run_request =
                    RunRequest { agent: agent.0, wake: ring.serial, standby: run_terms.standby };
                self.world.start_runner(&self.home, run_request)
            }
            None => self.ring_with_mail(agent, seen, ring)?.unwrap_or_else(|| {
                target.and_then(|target| self.world.ring(target, ring.route, &ring.doorbell))
            }),
        };
        self.write(|work| {
            work.signal(Topic::Agent(agent.0));
            match &rung {
                Ok(()) => work.mark_rung(agent, &ring.seqs, ring.at)?,
                Err(error) => work.fail_wake(ring.serial, &error.message)?,
            }
            Ok(rung.is_ok())
        })
    }
}
