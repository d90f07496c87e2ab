//! Renaming an agent. Its key stays, so its mail, tasks, history and all that refers to it follow by themselves.

use hailer_core::{Address, AgentName, refusal};
use hailer_host::identity::Caller;
use hailer_store::Agent;
use serde::Serialize;

use super::register::{refuse_subagent, require_claimable, unregister};
use crate::agents::identity::{Me, named, refuse_agents};
use crate::agents::names::to_give;
use crate::agents::observe::observe;
use crate::{Hailer, Result, Work};

#[derive(Debug, Serialize)]
pub struct Renamed {
    pub name: AgentName,
    pub full_name: String,
    pub former_name: String,
}

impl Hailer {
    /// Renames `name`, or the caller. A name that is known and free keeps its own mail too.
    pub fn rename(
        &mut self,
        caller: &Caller,
        name: Option<&AgentName>,
        new: &Address,
    ) -> Result<Renamed> {
        let tx = self.store.read()?;
        let agent = name.map_or_else(|| Me::member(&tx, caller), |name| named(&tx, name))?;
        let is_own = Me::of(&tx, caller)?.name == agent.name;
        if is_own {
            refuse_subagent(caller)?
        } else {
            refuse_agents(caller, "rename another agent")?
        }
        require_claimable(&agent.name)?;
        let target = to_give(&tx, &agent.project.name, new)?;
        require_claimable(&target)?;
        if target.project() != agent.name.project() {
            return Err(refusal!(
                BadName,
                "{} stays in the project '{}'",
                agent.name,
                agent.project.name
            )
            .hint("give a plain name"));
        }
        let known = tx.agent_ever_named(&target)?.filter(|known| known.id != agent.id);
        drop(tx);
        let seen = observe(self, &agent)?;
        let session =
            seen.binding.map(|it| it.session).filter(|_| !seen.observed.status.state.is_gone());
        let taken =
            || refusal!(NameTaken, "'{target}' is another agent's name").hint("pick another");
        if known.is_some() {
            let session = session.ok_or_else(taken)?;
            let registered = super::register::take_name(
                self,
                &target,
                Some(&session),
                &session.cwd,
                Taking::Merge,
            );
            registered.map_err(|refusal| {
                if refusal.code == hailer_core::ErrorCode::NameTaken { taken() } else { refusal }
            })?;
        }
        let renamed = self.write(|work| {
            let now = match known {
                Some(known) => work.agent(known.id)?,
                None if to_give(work, &agent.project.name, new)? != target => return Err(taken()),
                None => relabel(work, &agent, &target)?,
            };
            let former_name = agent.name.plain().to_owned();
            if !is_own && former_name != now.name.plain() {
                work.tell(
                    &now,
                    &format!(
                        "Your name is now '{}', and no longer '{former_name}'.",
                        now.name.plain()
                    ),
                    true,
                )?;
            }
            Ok(Renamed { full_name: now.name.full().to_string(), name: now.name, former_name })
        });
        self.keep_daemon_if_needed();
        renamed
    }
}

/// How a session takes a name.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Taking {
    IfFree,
    /// From a live holder too.
    Over,
    /// If it is free, and with all that its present name has.
    Merge,
}

/// Has the agent called as `new` is, which no agent of its project is yet.
pub(super) fn relabel(work: &Work, agent: &Agent, new: &AgentName) -> Result<Agent> {
    work.rename(agent.id, &agent.project.name, new.plain())?;
    work.changed(agent.id)?;
    Ok(work.agent(agent.id)?)
}

/// Gives one agent's mail, tasks and history to another, and takes it off the list.
pub(super) fn merge(work: &Work, from: &Agent, into: &Agent) -> Result<()> {
    let mut sealed = work.mail_from_human(from.id)?;
    sealed.retain(|&seq| work.message(seq).is_ok_and(|it| work.home.vouched(it).from.is_human()));
    // The human's seal names the recipients, and a sandbox cannot write a new one.
    let (stay, moved) =
        if work.world.in_sandbox() { (sealed, Vec::new()) } else { (Vec::new(), sealed) };
    work.merge(from, into, &stay)?;
    unregister(work, from, None)?;
    moved.into_iter().try_for_each(|seq| work.home.seal(&work.message(seq)?))
}
