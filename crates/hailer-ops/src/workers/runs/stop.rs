//! What `stop` means for a name that a teammate or a run holds.

use hailer_core::text::list;
use hailer_core::{AgentName, ErrorCode, refusal};
use hailer_host::identity::Caller;

use crate::{Hailer, Result};

/// What was done, and what goes on.
#[derive(Debug, Default)]
pub(crate) struct WorkEnded {
    pub teammate_left: bool,
    pub warnings: Vec<String>,
}

/// Has a teammate leave. Runs are cancelled with `force`; without it a teammate's go on, and a session's
/// is a turn that must not be cut short.
pub(crate) fn end_work(
    hailer: &mut Hailer,
    caller: &Caller,
    name: &AgentName,
    force: bool,
) -> Result<WorkEnded> {
    let Some(agent) = hailer.store.read()?.agent_named(name)? else {
        return Ok(WorkEnded::default());
    };
    let mut ended =
        WorkEnded { teammate_left: hailer.dismiss(name)?.is_some(), warnings: Vec::new() };
    let tx = hailer.store.read()?;
    let (runs, has_session) = (tx.open_runs(Some(agent.id))?, tx.binding(agent.id)?.is_some());
    drop(tx);
    let ids = list(runs.iter().map(|run| &run.id));
    if force {
        for run in &runs {
            match hailer.cancel_run(caller, run.id.as_str()) {
                Err(refusal) if refusal.code != ErrorCode::RunEnded => return Err(refusal),
                _ => {}
            }
        }
    } else if has_session && !runs.is_empty() {
        return Err(refusal!(Busy, "{name} is at work in run {ids}")
            .hint("wait for it, or add --force-busy to cancel it"));
    } else if !runs.is_empty() {
        ended.warnings.push(format!("its runs go on ({ids}); --force-busy cancels them"));
    }
    let is_set = hailer.home.worker(name).is_some_and(|worker| worker.wake == Some(true));
    if is_set || (!has_session && hailer.config.runs_wake_on_message) {
        ended
            .warnings
            .push(format!("mail to it still starts runs, until: hailer wake {name} --off"));
    }
    Ok(ended)
}
