//! Making one ring, and recording how the route took it.

use hailer_core::wake::Route;
use hailer_core::{Timestamp, refusal};
use hailer_host::headless::RunRequest;
use hailer_host::home::signal::Topic;
use hailer_store::AgentId;

use super::inject::ring_with_mail;
use crate::agents::observe::Seen;
use crate::{Hailer, Result};

/// A ring that is on record and has yet to be made. It is recorded first so that other senders merge with it.
pub(crate) struct Reserved {
    pub serial: i64,
    pub route: Route,
    pub at: Timestamp,
    pub doorbell: String,
    pub seqs: Vec<i64>,
}

/// False if the route did not take it.
pub(super) fn ring(
    hailer: &mut Hailer,
    agent: AgentId,
    seen: &Seen,
    ring: &Reserved,
) -> Result<bool> {
    let target = seen.target().ok_or_else(|| refusal!(Unreachable, "it has no session"));
    let rung = match seen.run_terms {
        Some(run_terms) => {
            let run_request =
                RunRequest { agent: agent.0, wake: ring.serial, standby: run_terms.standby };
            hailer.world.start_runner(&hailer.home, run_request)
        }
        None => ring_with_mail(hailer, agent, seen, ring)?.unwrap_or_else(|| {
            target.and_then(|target| hailer.world.ring(target, ring.route, &ring.doorbell))
        }),
    };
    hailer.write(|work| {
        work.signal(Topic::Agent(agent.0));
        match &rung {
            Ok(()) => work.mark_rung(agent, &ring.seqs, ring.at)?,
            Err(error) => work.fail_wake(ring.serial, &error.message)?,
        }
        Ok(rung.is_ok())
    })
}
