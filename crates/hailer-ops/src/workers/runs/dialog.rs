//! A run's request for permission. While one is open the agent has a session that waits at it, so that it is a
//! need like any other dialog.

use hailer_core::agent::session::{Phase, Stamp};
use hailer_host::clients::acp;
use hailer_host::headless::Child;
use hailer_store::{AgentId, Job};

use super::claim::Claim;
use super::finish::open_run;
use crate::{Hailer, Result, Work};

/// Shows the dialog that the child waits at, and passes on its answer.
pub(super) fn follow_dialog(hailer: &mut Hailer, claim: &Claim, child: &mut Child) -> Result<()> {
    let tx = hailer.store.read()?;
    let Some(agent) = open_run(&tx, &claim.run_spec.run)?.map(|run| run.agent) else {
        return Ok(());
    };
    let shown = tx.binding(agent)?.map(|binding| binding.session);
    drop(tx);
    match (child.dialog(), shown) {
        (Some(dialog), Some(shown)) if dialog.id == shown.key.id => {
            let Some(answer) = acp::dialog::take_answer(&hailer.home, &shown) else {
                return Ok(());
            };
            child.answer(&answer);
            hailer.write(|work| close_dialog(work, agent))
        }
        (_, Some(shown)) if shown.key.client == acp::CLIENT => {
            hailer.write(|work| close_dialog(work, agent))
        }
        (Some(dialog), None) => hailer.write(|work| {
            if work.binding(agent)?.is_some() {
                return Ok(());
            }
            let session = acp::dialog::show(work.home, dialog, claim.run_spec.means.folder())?;
            let stamp = Stamp {
                phase: Phase::AtDialog,
                at: work.now,
                prompted_at: None,
                bypasses_permissions: None,
            };
            work.home.ensure_marker(&session.key)?.set_stamp(stamp)?;
            work.bind(agent, &session, work.now)?;
            work.soon(Job::Need, agent.0)
        }),
        _ => Ok(()),
    }
}

pub(super) fn close_dialog(work: &Work, agent: AgentId) -> Result<()> {
    let Some(binding) = work.binding(agent)?.filter(|it| it.session.key.client == acp::CLIENT)
    else {
        return Ok(());
    };
    acp::dialog::forget(work.home, &binding.session)?;
    work.home.remove_marker(&binding.session.key)?;
    work.unbind(agent)?;
    work.soon(Job::Need, agent.0)
}
