//! Whom a typed name means. A plain one means the agent in the caller's project, or else the only one anywhere.

use std::path::Path;

use hailer_core::name::Called;
use hailer_core::text::list;
use hailer_core::{Address, AgentName, RoomName, refusal};
use hailer_host::identity::Caller;
use hailer_store::{Agent, Tx};

use super::identity::Me;
use super::rooms::{Project, own_project};
use crate::{Hailer, Result};

/// The agent that the address means in `project`, if there is one. A name in use comes before one that was
/// changed, and that before one that has left.
pub(crate) fn look_up(tx: &Tx, project: &RoomName, address: &Address) -> Result<Option<Agent>> {
    let own = address.machine().filter(|it| tx.own_machine().ok().flatten().as_ref() == Some(it));
    let address = &own.map_or(address.clone(), |_| address.on(None));
    if address.is_reserved() {
        return Ok(tx.agent_named(&AgentName::as_typed(address))?);
    }
    let mut found = tx.agents_called(address.plain())?;
    found.retain(|it| address.project.is_none() || it.name.project() == address.project);
    let rank = |it: &Agent| {
        (
            it.retired_at.is_some(),
            it.name.plain() != address.plain(),
            it.name.project().as_ref() != Some(project),
        )
    };
    let best = found.iter().map(rank).min();
    found.retain(|it| Some(rank(it)) == best);
    if found.len() > 1 && found[0].retired_at.is_none() {
        let names = list(found.iter().map(|it| it.name.full()));
        return Err(refusal!(AmbiguousName, "'{address}' could be any of: {names}")
            .hint(format!("give the full name, as in {}", found[0].name.full())));
    }
    Ok(found.pop())
}

/// The same as a name, which is nobody's if there is no such agent.
pub(crate) fn meant(tx: &Tx, project: &RoomName, address: &Address) -> Result<AgentName> {
    let found = look_up(tx, project, address)?;
    Ok(found.map_or_else(|| AgentName::as_typed(address), |agent| agent.name))
}

/// The name that a session or a teammate in `project` gets by asking for the address. Only a full name
/// reaches into another project.
pub(crate) fn to_give(tx: &Tx, project: &RoomName, address: &Address) -> Result<AgentName> {
    if address.is_reserved() || address.machine().is_some() {
        return Ok(AgentName::as_typed(address));
    }
    let asked = address.project.as_ref().unwrap_or(project);
    let mut alike = tx.agents_called(address.plain())?;
    alike.retain(|it| it.name.plain() == address.plain());
    if let Some(known) = alike.iter().find(|it| it.project.name == *asked) {
        return Ok(known.name.clone());
    }
    if asked != project && !tx.is_project(asked)? {
        return Err(refusal!(UnknownProject, "no project is named '{asked}'")
            .hint("`hailer who` lists the projects; a plain name belongs to this one"));
    }
    let is_unique = alike.iter().all(|it| it.retired_at.is_some());
    let called = Called {
        project: asked.clone(),
        plain: address.plain().to_owned(),
        is_registered: true,
        is_unique,
    };
    let mut tries = 0;
    while tx.agent_ever_named(&AgentName::fresh(called.clone(), tries))?.is_some() {
        tries += 1;
    }
    Ok(AgentName::fresh(called, tries))
}

/// The caller's project. One that cannot be told who it is stands where its folder does.
pub(crate) fn project_of(tx: &Tx, caller: &Caller) -> Result<RoomName> {
    let project = match Me::claimed(tx, caller) {
        Ok(me) => own_project(tx, me, caller)?,
        Err(_) => Project::of(tx, &caller.cwd)?,
    };
    Ok(project.name().clone())
}

impl Hailer {
    /// The project whose agents the caller knows by their plain names.
    pub fn project_of(&mut self, caller: &Caller) -> Result<RoomName> {
        project_of(&self.store.read()?, caller)
    }

    /// The name that something which is started in `folder` gets by asking for the address.
    pub fn name_to_give(&mut self, folder: &Path, address: &Address) -> Result<AgentName> {
        let tx = self.store.read()?;
        to_give(&tx, Project::of(&tx, folder)?.name(), address)
    }

    /// The name with what it is called now, for one that was read from a file or came from another machine.
    pub fn shown(&mut self, name: AgentName) -> AgentName {
        match self.store.read() {
            Ok(tx) => tx.shown(name),
            Err(_) => name,
        }
    }
}
