//! Agents on other machines, as those last described them.

use hailer_core::agent::status::{Source, State, Status};
use hailer_core::team::roster::Reach;
use hailer_core::wake::{Observed, Offer};
use hailer_core::watch::event::EventKind;
use hailer_core::{AgentName, Client, MachineName, Refusal, RoomName, Timestamp, refusal};
use hailer_store::{Agent, AgentId, RoomId, Tx};
use serde::{Deserialize, Serialize};

use super::identity;
use crate::base::json::read;
use crate::{Hailer, Result};

/// One agent in its machine's directory. The times are by that machine's clock.
#[derive(Serialize, Deserialize)]
pub(crate) struct Listed {
    pub name: AgentName,
    /// What it is called now.
    pub plain: Option<String>,
    pub session: Option<(Client, String)>,
    pub cwd: Option<String>,
    pub project: RoomName,
    pub rooms: Vec<RoomName>,
    pub status: Status,
    pub routes: Vec<Offer>,
    pub unread: (usize, usize),
    pub wakeable: bool,
    /// The rooms on which a wait of its own is blocked.
    pub waits_in: Vec<RoomName>,
    /// Names this run of its session.
    pub run: String,
    /// What holds it up, since when, and how.
    #[serde(rename = "spells")]
    pub periods: Vec<(EventKind, Timestamp, String)>,
}

pub(crate) fn listed(tx: &Tx, agent: AgentId) -> Result<Option<Listed>> {
    Ok(tx.listed(agent)?.and_then(|text| read(&text, "a listing").ok()))
}

/// The machine's agents, less its human and its scripts.
pub(crate) fn listed_on(tx: &Tx, machine: &MachineName) -> Result<Vec<Agent>> {
    let mut agents = tx.agents_on(machine)?;
    agents.retain(|agent| !agent.name.local().is_reserved());
    Ok(agents)
}

/// What its machine last said of it, for as long as that machine is heard from.
pub(crate) fn status(tx: &Tx, agent: &Agent, now: Timestamp) -> Result<Status> {
    let link = agent.name.machine().map(|machine| tx.link(&machine)).transpose()?.flatten();
    let Some(link) = link.filter(|_| agent.retired_at.is_none()) else {
        let gone = Status::new(State::Offline, Source::Registry, agent.retired_at);
        return Ok(gone.because("it was unregistered"));
    };
    let unknown = Status::new(State::Unknown, Source::Link, link.contact.heard_at);
    Ok(match (link.contact.down(&link.machine, now), listed(tx, agent.id)?) {
        (Some(why), _) => unknown.because(format!("link down: {why}")),
        (None, None) => unknown,
        (None, Some(Listed { status, .. })) => {
            Status { since: status.since.map(|since| link.contact.here(since, now)), ..status }
        }
    })
}

/// When its machine found it stalled, if it still is.
pub(crate) fn stalled_at(tx: &Tx, agent: &Agent, now: Timestamp) -> Result<Option<Timestamp>> {
    let link = agent.name.machine().map(|machine| tx.link(&machine)).transpose()?.flatten();
    let mut periods = listed(tx, agent.id)?.into_iter().flat_map(|it| it.periods);
    let stall = periods.find(|(kind, ..)| *kind == EventKind::Stalled);
    Ok(link.zip(stall).map(|(link, (_, at, _))| link.contact.here(at, now)))
}

/// Its status, and while the link is up the routes that its own machine has to it.
pub(super) fn observed(tx: &Tx, agent: &Agent, now: Timestamp) -> Result<Observed> {
    let status = status(tx, agent, now)?;
    let routes =
        listed(tx, agent.id)?.filter(|_| status.source != Source::Link).map(|it| it.routes);
    Ok(Observed { routes: routes.unwrap_or_default(), ..Observed::bare(status) })
}

/// How a remote agent on a roster can be reached. Across a link that is down, it cannot.
pub(crate) fn reach(tx: &Tx, agent: &Agent, room: RoomId, now: Timestamp) -> Result<Reach> {
    let (status, room) = (status(tx, agent, now)?, tx.room(room)?.name);
    let it = listed(tx, agent.id)?.filter(|_| status.source != Source::Link);
    Ok(Reach {
        waiting: it.as_ref().is_some_and(|it| it.waits_in.contains(&room)),
        wakeable: it.as_ref().is_some_and(|it| it.wakeable),
        state: it.and_then(|it| it.session).map(|_| status.state),
        last_wrote_at: None,
    })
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
pub(super) fn named(tx: &Tx, name: &AgentName) -> Result<Agent> {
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

/// The machine of a name that is on another one, and the name there.
pub(crate) fn remote_target(
    hailer: &mut Hailer,
    name: &AgentName,
) -> Result<Option<(MachineName, AgentName)>> {
    let Some(machine) = name.machine() else {
        return Ok(None);
    };
    Ok(hailer.store.read()?.link(&machine)?.map(|_| (machine, name.local())))
}
