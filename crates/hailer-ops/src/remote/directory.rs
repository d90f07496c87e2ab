//! Asking other machines for their lists of agents.

use hailer_core::{Address, AgentName, MachineName};
use hailer_host::identity::Caller;
use hailer_store::{Agent, Room};
use tracing::warn;

use super::calls::call_each;
use super::wire::Ask;
use crate::agents::names::meant;
use crate::agents::remote::listed_on;
use crate::{Hailer, Result};

/// Asks those of the machines that are up for their directories. One that is slow keeps its last.
pub(crate) fn refresh(
    hailer: &mut Hailer,
    machines: &[MachineName],
    patience: std::time::Duration,
) {
    let refreshed =
        self::up(hailer, machines).and_then(|up| call_each(hailer, &up, None, Ask::Who, patience));
    if let Err(fault) = refreshed {
        warn!(target: "link", "{fault}");
    }
}

fn up(hailer: &mut Hailer, machines: &[MachineName]) -> Result<Vec<MachineName>> {
    let (now, mut links) = (hailer.now(), hailer.store.read()?.links()?);
    links
        .retain(|it| machines.contains(&it.machine) && it.contact.down(&it.machine, now).is_none());
    Ok(links.into_iter().map(|link| link.machine).collect())
}

/// Hears from the machines of those remote names that are not known yet, and with `fresh` of all.
pub(crate) fn learn(hailer: &mut Hailer, names: &[AgentName], fresh: bool) {
    let (mut unknown, mut known) = (Vec::new(), Vec::new());
    for (name, machine) in names.iter().filter_map(|name| Some((name, name.machine()?))) {
        match hailer.store.read().and_then(|tx| tx.agent_named(name)) {
            Ok(Some(_)) => known.extend(fresh.then_some(machine)),
            _ => unknown.push(machine),
        }
    }
    for (machines, patience) in
        [(unknown, hailer.config.link_call), (known, hailer.config.link_glance)]
    {
        if !machines.is_empty() {
            refresh(hailer, &machines, patience);
        }
    }
}

/// The agents of every linked machine, freshly listed.
pub(crate) fn remote_agents(hailer: &mut Hailer) -> Result<Vec<Agent>> {
    let machines: Vec<_> = hailer.store.read()?.links()?.into_iter().map(|it| it.machine).collect();
    refresh(hailer, &machines, hailer.config.link_glance);
    let tx = hailer.store.read()?;
    Ok(machines.iter().map(|it| listed_on(&tx, it)).collect::<Result<Vec<_>>>()?.concat())
}

/// Learns who is in the room on its other machines.
pub(crate) fn refresh_room(hailer: &mut Hailer, room: &Room) -> Result<()> {
    let sharing = hailer.store.read()?.sharing(room.id)?.unwrap_or_default();
    refresh(hailer, &sharing.machines, hailer.config.link_glance);
    Ok(())
}

/// Whom the caller means. A machine whose agent is not known yet is asked first.
pub(crate) fn find_known(
    hailer: &mut Hailer,
    caller: &Caller,
    address: &Address,
) -> Result<AgentName> {
    let project = hailer.project_of(caller)?;
    let name = meant(&hailer.store.read()?, &project, address)?;
    if !name.is_remote() {
        return Ok(name);
    }
    learn(hailer, &[name], false);
    meant(&hailer.store.read()?, &project, address)
}
