//! A runner's life: collect the mail, run it within its limits, and report the end.

use std::time::{Duration, Instant};

use hailer_core::ErrorCode;
use hailer_core::worker::run::Ending;
use hailer_host::headless::{Child, RunRequest};
use tracing::warn;

use super::claim::Claim;
use super::dialog::follow_dialog;
use super::finish::open_run;
use crate::agents::lineage::method_as_left;
use crate::{Hailer, Result};

/// How often a process is looked at where the system does not tell of its end.
const LOOK: Duration = Duration::from_millis(50);

impl Hailer {
    /// Blocks for as long as the run lasts.
    pub fn keep_run(&mut self, run_request: RunRequest) -> Result<()> {
        let kept = self
            .claim_run(run_request)
            .and_then(|claim| claim.map_or(Ok(()), |it| keep(self, &it)));
        self.keep_daemon_if_needed();
        kept
    }
}

fn keep(hailer: &mut Hailer, claim: &Claim) -> Result<()> {
    // It is the daemon that notices if this process dies.
    hailer.keep_daemon_if_needed();
    let mut run_spec = claim.run_spec.clone();
    run_spec.means.method = method_as_left(&hailer.home, &run_spec.name, run_spec.means.method);
    let (ending, session) = match Child::start(&hailer.home, &run_spec, &hailer.config) {
        Ok(mut child) => (see_out(hailer, claim, &mut child), child.session().map(str::to_owned)),
        Err(why) => (Ending::DiedAtStart(why.message), None),
    };
    // An answer that was paid for is worth any wait for the store.
    while claim.listener.is_in_place() {
        match hailer.finish_run(claim, &ending, session.as_deref()) {
            Err(fault) if fault.code == ErrorCode::StoreLocked => {
                warn!(target: "runs", "{fault}")
            }
            finished => return finished,
        }
    }
    Ok(())
}

fn see_out(hailer: &mut Hailer, claim: &Claim, child: &mut Child) -> Ending {
    let (mut start, mut answered_at) = (Instant::now(), None);
    let cut_short = loop {
        if let Some(ending) = child.poll() {
            return ending;
        }
        // An agent that has answered gets a moment to save its conversation and leave.
        if child.has_answered()
            && answered_at.get_or_insert_with(Instant::now).elapsed() > hailer.config.runs_grace
        {
            child.end(hailer.config.runs_grace);
            continue;
        }
        if child.dialog().is_some() {
            follow_dialog(hailer, claim, child)
                .unwrap_or_else(|fault| warn!(target: "runs", "{fault}"));
        }
        let left = hailer.config.runs_time.saturating_sub(start.elapsed());
        match mind(hailer, claim, child.session()) {
            Ok(Some(ending)) => break ending,
            _ if left.is_zero() => break Ending::TimedOut,
            Ok(None) => {}
            Err(fault) => warn!(target: "runs", "{fault}"),
        }
        let (asks, before) = (child.dialog().is_some(), Instant::now());
        let is_told = child.tells_its_end() && !asks && !child.has_answered();
        let look = if is_told { hailer.config.daemon_safety_net } else { LOOK };
        if let Err(fault) = claim.listener.wait_or(&child.descriptors(), left.min(look)) {
            break Ending::Failed(fault.message);
        }
        // The time that it waits for the human is not the run's.
        if asks {
            start += before.elapsed();
        }
    };
    child.end(hailer.config.runs_grace);
    cut_short
}

/// Records the run's conversation, by which its commands are known. Says if the run must end.
fn mind(hailer: &mut Hailer, claim: &Claim, session: Option<&str>) -> Result<Option<Ending>> {
    if !claim.listener.is_in_place() {
        return Ok(Some(Ending::Interrupted));
    }
    let run = hailer.store.read()?.run_with_id(&claim.run_spec.run)?;
    let Some(run) = run.filter(|run| run.ended_at.is_none()) else {
        return Ok(Some(Ending::Interrupted));
    };
    if session.is_some() && session != run.session.as_deref() {
        hailer.write(|work| {
            let Some(mut run) = open_run(work, &run.id)? else { return Ok(()) };
            run.session = session.map(str::to_owned);
            Ok(work.put_run(&run)?)
        })?;
    }
    Ok(run.cancelled_by.map(|by| Ending::Cancelled { by: by.to_string() }))
}
