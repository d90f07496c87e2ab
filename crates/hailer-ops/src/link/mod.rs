//! Agents on other machines. Each is a name here, with receipts like any other, and the link is its one route.
//!
//! What must arrive is a *note*. It is queued in the transaction that causes it, and applied there once and in
//! order. What counts only now, such as a look at a screen, is a *call*.

mod answer;
mod calls;
mod directory;
mod exchange;
mod human;
mod incoming;
mod outgoing;
pub mod pairing;
mod receipts;
pub mod rooms;
mod spawning;
mod watching;
pub(crate) mod wire;

pub use answer::Asked;
pub(crate) use directory::{as_listed, observed, reach, stalled_at};
pub use exchange::{Exchanges, Outgoing};
use hailer_core::link::Level;
use hailer_core::text::count;
use hailer_core::{AgentName, MachineName, Refusal, RoomName, Timestamp, refusal};
use hailer_host::setup::Diagnosis;
use hailer_store::{Agent, Tx};
pub(crate) use outgoing::Leaving;
use serde::Serialize;
pub(crate) use watching::conditions;
pub(crate) use wire::{Ask, Deed};

use crate::agents::{AgentView, identity};
use crate::views::overview::Overview;
use crate::{Hailer, Result};

#[derive(Debug, Serialize)]
pub struct Linked {
    /// This machine's own name, once it has one.
    pub name: Option<MachineName>,
    /// The address of the broker that it runs.
    pub serves: Option<String>,
    pub links: Vec<LinkView>,
}

#[derive(Debug, Serialize)]
pub struct LinkView {
    pub machine: MachineName,
    pub up: bool,
    /// Why it is not.
    pub down: Option<String>,
    pub heard_at: Option<Timestamp>,
    /// What it may do on this machine, and this machine on it.
    pub may_here: Level,
    pub may_there: Level,
    /// Notes that it has yet to acknowledge.
    pub queued: usize,
    pub rooms: Vec<RoomName>,
    pub agents: Vec<AgentView>,
}

/// The machine that a note or a call comes from.
#[derive(Debug, Clone)]
pub(crate) struct Peer {
    pub machine: MachineName,
    /// This machine.
    pub own: MachineName,
    pub allows: Level,
}

impl Peer {
    pub fn admit(&self, needs: Level, deed: &str) -> Result<()> {
        self.allows.admit(needs, deed, &self.machine, &self.own)
    }

    /// A machine that may press keys here can say anything as the human anyway.
    pub fn speaks_for_human(&self) -> bool {
        self.allows == Level::Full
    }
}

/// What `to` calls the agent that `from` knows by `name`.
fn translated(name: &AgentName, from: &MachineName, to: &MachineName) -> AgentName {
    match name.machine() {
        None => name.on(from),
        Some(machine) if machine == *to => name.local(),
        Some(_) => name.clone(),
    }
}

/// Why the link to the machine is down, if it is.
pub(crate) fn down(tx: &Tx, machine: &MachineName, now: Timestamp) -> Result<Option<String>> {
    Ok(match tx.link(machine)? {
        Some(link) => link.contact.down(machine, now),
        None => Some(format!("{machine} is no longer linked")),
    })
}

/// False for a name on a machine that is not known here.
pub(crate) fn is_linked(tx: &Tx, name: &AgentName) -> Result<bool> {
    let Some(machine) = name.machine() else {
        return Ok(true);
    };
    Ok(tx.link(&machine)?.is_some() || tx.own_machine()? == Some(machine))
}

/// What a `name@machine` means that is no remote agent known here: an agent of this machine, or nobody.
pub(crate) fn named(tx: &Tx, name: &AgentName) -> Result<Agent> {
    let Some(machine) =
        name.machine().filter(|it| tx.own_machine().ok().flatten().as_ref() != Some(it))
    else {
        return identity::named(tx, &name.local());
    };
    if tx.link(&machine)?.is_none() {
        return Err(unknown_machine(tx, &machine)?);
    }
    let mut agents = tx.agents_on(&machine)?;
    agents.retain(|agent| agent.name.local() != AgentName::script());
    Err(identity::unknown(&agents, name))
}

pub(crate) fn unknown_machine(tx: &Tx, machine: &MachineName) -> Result<Refusal> {
    let links = tx.links()?;
    let known = links.iter().map(|link| link.machine.as_str());
    let refusal = refusal!(UnknownMachine, "no linked machine is named '{machine}'");
    Ok(refusal.suggest(machine.as_str(), known, "`hailer link list` shows the links"))
}

impl Hailer {
    /// Each link with its agents, as last heard. It asks no other machine.
    pub fn links(&mut self) -> Result<Linked> {
        let (link_config, now) = (self.home.link_config()?, self.now());
        let mut links = Vec::new();
        for pairing in link_config.paired() {
            let (machine, tx) = (&pairing.machine, self.store.read()?);
            let Some(link) = tx.link(machine)? else { continue };
            let queued = (link.sent - tx.note_floor(&link)?).unsigned_abs() as usize;
            let mut rooms = tx.shared_rooms()?;
            rooms.retain(|(_, sharing)| sharing.machines.contains(machine));
            let agents = directory::listed_on(&tx, machine)?;
            drop(tx);
            let down = link.contact.down(machine, now);
            links.push(LinkView {
                machine: machine.clone(),
                up: down.is_none(),
                down,
                heard_at: link.contact.heard_at,
                may_here: pairing.allows,
                may_there: link.contact.allows,
                queued,
                rooms: rooms.into_iter().map(|(room, _)| room.name).collect(),
                agents: agents.into_iter().map(|it| self.view(it)).collect::<Result<_>>()?,
            });
        }
        links.sort_by(|a, b| a.machine.cmp(&b.machine));
        Ok(Linked {
            serves: link_config.serves().map(|it| it.to_string()),
            name: link_config.name,
            links,
        })
    }

    /// The agents of this machine, then those of each linked one.
    pub fn everyone(&mut self) -> Result<Vec<AgentView>> {
        let mut views = self.who()?;
        for agent in self.remote_agents()? {
            views.push(self.view(agent)?);
        }
        Ok(views)
    }

    /// The overview, with the agents of linked machines as last heard.
    pub fn overview_of_all(&mut self) -> Result<Overview> {
        let mut overview = self.overview()?;
        overview.agents.extend(self.links()?.links.into_iter().flat_map(|link| link.agents));
        Ok(overview)
    }

    /// The machine of a name that is on another one, and the name there.
    pub(crate) fn remote_target(
        &mut self,
        name: &AgentName,
    ) -> Result<Option<(MachineName, AgentName)>> {
        let Some(machine) = name.machine() else {
            return Ok(None);
        };
        Ok(self.store.read()?.link(&machine)?.map(|_| (machine, name.local())))
    }

    /// Starts the daemon if notes may wait for it.
    pub(crate) fn keep_link(&mut self) {
        if self.store.read().and_then(|tx| tx.links()).is_ok_and(|links| !links.is_empty()) {
            self.keep_daemon_if_needed();
        }
    }

    pub(crate) fn check_links_are_up(&mut self) -> Result<Vec<Diagnosis>> {
        let check = |link: &LinkView| match &link.down {
            None => Diagnosis::ok(format!(
                "{} is up, with {}",
                link.machine,
                count(link.agents.len(), "agent")
            )),
            Some(why) => Diagnosis::warn(
                format!("the link to {} is down: {why}", link.machine),
                "check the network, and run `hailer doctor` there; mail is kept meanwhile",
            ),
        };
        Ok(self.links()?.links.iter().map(check).collect())
    }
}
