//! Finding the agent that a caller names, with the help of other machines and of windows that have yet to run a hook.

use hailer_core::{Address, AgentName};
use hailer_host::identity::Caller;

use super::register::register;
use crate::agents::names::{look_up, meant, project_of, to_give};
use crate::agents::rooms::Project;
use crate::remote::directory::find_known;
use crate::{Hailer, Result};

impl Hailer {
    /// Whom the caller means. If that is nobody, the operation that is given the name says so.
    pub fn find(&mut self, caller: &Caller, address: &Address) -> Result<AgentName> {
        if address.machine().is_some() || address.is_reserved() {
            return find_known(self, caller, address);
        }
        let tx = self.store.read()?;
        let project = project_of(&tx, caller)?;
        let known =
            look_up(&tx, &project, address).ok().flatten().filter(|it| it.retired_at.is_none());
        drop(tx);
        match known.filter(|it| it.project.name == *address.project.as_ref().unwrap_or(&project)) {
            Some(agent) => Ok(agent.name),
            None => register_named_windows(self)
                .and_then(|()| meant(&self.store.read()?, &project, address)),
        }
    }

    pub fn find_all(
        &mut self,
        caller: &Caller,
        typed: &[impl AsRef<str>],
    ) -> Result<Vec<AgentName>> {
        typed.iter().map(|text| self.find(caller, &text.as_ref().parse()?)).collect()
    }
}

/// Registers the name of each window that has had no prompt yet, so that mail is kept for it.
pub(crate) fn register_named_windows(hailer: &mut Hailer) -> Result<()> {
    for window in hailer.world.named_windows(&hailer.home) {
        let wanted = |tx: &hailer_store::Tx| -> Result<Option<AgentName>> {
            let name = to_give(tx, Project::of(tx, &window.folder)?.name(), &window.name).ok();
            let Some(name) = name.filter(|it| it.is_looked_up()) else { return Ok(None) };
            // One that was unregistered since its window opened stays so.
            let is_free = tx
                .agent_ever_named(&name)?
                .is_none_or(|it| it.retired_at.is_some() && it.retired_at < window.started_at);
            Ok((is_free && tx.agent_in_process(&window.process)?.is_none()).then_some(name))
        };
        if wanted(&hailer.store.read()?)?.is_some() && window.will_get_name() {
            hailer.write(|work| {
                wanted(work)?.map(|name| register(work, &name, None, &window.folder)).transpose()
            })?;
        }
    }
    Ok(())
}
