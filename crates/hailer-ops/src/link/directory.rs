//! Each machine's list of its agents, which is all that another knows of their status.

use hailer_core::event::EventKind;
use hailer_core::link::Level;
use hailer_core::link::wire::TEXT_LIMIT;
use hailer_core::roster::Reach;
use hailer_core::session::SessionKey;
use hailer_core::status::{Source, State, Status};
use hailer_core::text::excerpt;
use hailer_core::wake::Observed;
use hailer_core::{AgentName, MachineName, Timestamp, frame, mention};
use hailer_host::home::signal::Topic;
use hailer_store::{Agent, AgentId, Room, RoomId, Tx};
use tracing::warn;

use super::wire::{self, Ask, Listed};
use crate::agents::AgentView;
use crate::base::work::Work;
use crate::mail::send::Draft;
use crate::mail::wait::waiter::scopes;
use crate::{Hailer, Result};

pub(super) fn listed(tx: &Tx, agent: AgentId) -> Result<Option<Listed>> {
    Ok(tx.listed(agent)?.and_then(|text| wire::read(&text, "a listing").ok()))
}

/// The machine's agents, less its human and its scripts.
pub(super) fn listed_on(tx: &Tx, machine: &MachineName) -> Result<Vec<Agent>> {
    let mut agents = tx.agents_on(machine)?;
    agents.retain(|agent| !agent.name.local().is_reserved());
    Ok(agents)
}

/// What its machine last said of it, for as long as that machine is heard from.
pub(super) fn status(tx: &Tx, agent: &Agent, now: Timestamp) -> Result<Status> {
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
pub(crate) fn observed(tx: &Tx, agent: &Agent, now: Timestamp) -> Result<Observed> {
    let status = status(tx, agent, now)?;
    let routes =
        listed(tx, agent.id)?.filter(|_| status.source != Source::Link).map(|it| it.routes);
    Ok(Observed { routes: routes.unwrap_or_default(), ..Observed::bare(status) })
}

/// The view of a remote agent, with what only its machine knows.
pub(crate) fn as_listed(tx: &Tx, agent: AgentId, view: AgentView) -> Result<AgentView> {
    let Some(it) = listed(tx, agent)? else {
        return Ok(view);
    };
    let is_up = view.status.source != Source::Link;
    Ok(AgentView {
        session: it.session.and_then(|(client, id)| SessionKey::new(client, &id)),
        cwd: it.cwd,
        project: it.project,
        rooms: it.rooms,

        unread_directed: if is_up { it.unread.0 } else { it.unread.0.max(view.unread_directed) },
        unread_posts: it.unread.1,
        ..view
    })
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

impl Hailer {
    /// This machine's directory. It looks at every agent, so it may be slow.
    pub fn survey(&mut self) -> Result<String> {
        let (mut lines, mut length) = (Vec::new(), 0);
        let agents = self.store.read()?.agents()?;
        for agent in agents {
            let line = wire::write(&self.list(agent)?)?;
            length += line.len() + 1;
            if length < TEXT_LIMIT {
                lines.push(line);
            }
        }
        Ok(format!("[{}]", lines.join(",")))
    }

    fn list(&mut self, agent: Agent) -> Result<Listed> {
        const PERIODS: [EventKind; 6] = [
            EventKind::QuestionAsked,
            EventKind::Error,
            EventKind::Stalled,
            EventKind::Filter,
            EventKind::Limit,
            EventKind::Paste,
        ];
        let (seen, now) = (self.observe(&agent)?, self.now());
        let waits = scopes(&self.home, agent.id, seen.observed.status.state.is_gone());
        let tx = self.store.read()?;
        let (rooms, detector) =
            (tx.rooms_of(agent.id)?, tx.detector(agent.id)?.of(seen.binding.as_ref()));
        let waits_in = rooms.iter().filter(|room| waits.iter().any(|wait| wait.watches(room.id)));
        let period =
            |kind| detector.period(kind).map(|it| (kind, it.since, excerpt(&it.detail, 200)));
        let session = seen.binding.as_ref().map(|binding| &binding.session);
        Ok(Listed {
            session: session.map(|it| (it.key.client, it.key.id.clone())),
            cwd: session.map(|it| it.cwd.display().to_string()),
            waits_in: waits_in.map(|room| room.name.clone()).collect(),
            rooms: rooms.into_iter().map(|room| room.name).collect(),
            unread: (
                tx.unread_mail(agent.id)?.len(),
                tx.unread_posts(&agent, frame::COUNT_CAP)?.len(),
            ),
            wakeable: seen.is_wakeable(&agent, now),
            run: detector.run(),
            periods: PERIODS.into_iter().filter_map(period).collect(),
            status: seen.observed.status,
            routes: seen.observed.routes,
            project: agent.project.name,
            name: agent.name,
        })
    }

    /// Asks those of the machines that are up for their directories. One that is slow keeps its last.
    pub(super) fn refresh(&mut self, machines: &[MachineName], patience: std::time::Duration) {
        let refreshed =
            self.up(machines).and_then(|up| self.call_each(&up, None, Ask::Who, patience));
        if let Err(fault) = refreshed {
            warn!(target: "link", "{fault}");
        }
    }

    fn up(&mut self, machines: &[MachineName]) -> Result<Vec<MachineName>> {
        let (now, mut links) = (self.now(), self.store.read()?.links()?);
        links.retain(|it| {
            machines.contains(&it.machine) && it.contact.down(&it.machine, now).is_none()
        });
        Ok(links.into_iter().map(|link| link.machine).collect())
    }

    /// Hears from the machines of those remote names that are not known yet, and with `fresh` of all.
    pub(crate) fn learn(&mut self, names: &[AgentName], fresh: bool) {
        let (mut unknown, mut known) = (Vec::new(), Vec::new());
        for (name, machine) in names.iter().filter_map(|name| Some((name, name.machine()?))) {
            match self.store.read().and_then(|tx| tx.agent_named(name)) {
                Ok(Some(_)) => known.extend(fresh.then_some(machine)),
                _ => unknown.push(machine),
            }
        }
        for (machines, patience) in
            [(unknown, self.config.link_call), (known, self.config.link_glance)]
        {
            if !machines.is_empty() {
                self.refresh(&machines, patience);
            }
        }
    }

    /// The agents of every linked machine, freshly listed.
    pub(crate) fn remote_agents(&mut self) -> Result<Vec<Agent>> {
        let machines: Vec<_> =
            self.store.read()?.links()?.into_iter().map(|it| it.machine).collect();
        self.refresh(&machines, self.config.link_glance);
        let tx = self.store.read()?;
        Ok(machines.iter().map(|it| listed_on(&tx, it)).collect::<Result<Vec<_>>>()?.concat())
    }

    /// Learns who is in the room on its other machines.
    pub(crate) fn refresh_room(&mut self, room: &Room) -> Result<()> {
        let sharing = self.store.read()?.sharing(room.id)?.unwrap_or_default();
        self.refresh(&sharing.machines, self.config.link_glance);
        Ok(())
    }

    /// Learns a draft's remote names, and refuses mail that their machines would.
    pub(crate) fn check_links(&mut self, draft: &Draft) -> Result<()> {
        self.learn(
            &[draft.to.clone(), mention::mentions(draft.body.as_str())].concat(),
            draft.live,
        );
        if draft.nudge {
            let shared = self.store.read()?.shared_rooms()?;
            let meant = |room: &Room| draft.room.as_ref().is_none_or(|name| *name == room.name);
            shared.iter().filter(|it| meant(&it.0)).try_for_each(|it| self.refresh_room(&it.0))?;
        }
        for machine in
            draft.to.iter().filter_map(AgentName::machine).filter(|_| draft.reply_to.is_none())
        {
            let tx = self.store.read()?;
            let Some((link, own)) = tx.link(&machine)?.zip(tx.own_machine()?) else { continue };
            drop(tx);
            match link.contact.allows.admit(Level::Prompt, "sending mail", &own, &machine) {
                Err(_) if link.contact.down(&machine, self.now()).is_none() => {
                    self.call::<()>(&machine, None, Ask::MaySend)?;
                }
                as_last_heard => as_last_heard?,
            }
        }
        Ok(())
    }
}

impl Work<'_> {
    pub(super) fn take_directory(&self, machine: &MachineName, text: &str) -> Result<()> {
        let (their_now, all): (Timestamp, Vec<Listed>) = wire::read(text, "its directory")?;
        let Some(mut link) = self.link(machine)? else {
            return Ok(());
        };
        link.contact.ahead = self.now.duration_since(their_now);
        self.set_contact(machine, &link.contact)?;
        let mut gone = self.agents_on(machine)?;
        for mut it in all.into_iter().filter(|it| !it.name.is_remote() && !it.name.is_reserved()) {
            let texts = it.routes.iter_mut().map(|offer| &mut offer.closed);
            for text in texts.chain([&mut it.cwd, &mut it.status.detail]).flatten() {
                *text = excerpt(text, 300);
            }
            let agent = self.enrol_remote(&it.name.on(machine), self.now)?;
            gone.retain(|other| other.id != agent.id);
            // A wait that has just returned was blocked until now.
            let mut waits = listed(self, agent.id)?.map(|it| it.waits_in).unwrap_or_default();
            waits.extend(it.waits_in.iter().cloned());
            for (room, _) in
                self.duties(agent.id)?.iter().filter(|duty| waits.contains(&duty.0.name))
            {
                self.beat(agent.id, room.id, self.now)?;
            }
            if self.set_listed(agent.id, Some(&wire::write(&it)?))? {
                self.signal(Topic::Agent(agent.id.0));
            }
        }
        // One that is known only by its mail may be newer than this directory.
        for agent in gone {
            if self.set_listed(agent.id, None)? {
                self.retire(agent.id, self.now)?;
                self.signal(Topic::Agent(agent.id.0));
            }
        }
        self.seat_members(machine)
    }

    /// Makes the machine's agents members here of the shared rooms that they have joined there.
    pub(super) fn seat_members(&self, machine: &MachineName) -> Result<()> {
        let mut shared = self.shared_rooms()?;
        shared.retain(|(_, sharing)| sharing.machines.contains(machine));
        for agent in self.agents_on(machine)? {
            let joined = if shared.is_empty() { None } else { listed(self, agent.id)? };
            let joined = joined.map(|it| it.rooms).unwrap_or_default();
            let seats: Vec<_> =
                shared.iter().map(|it| &it.0).filter(|it| joined.contains(&it.name)).collect();
            for room in self.rooms_of(agent.id)?.iter().filter(|room| !seats.contains(room)) {
                self.leave(agent.id, room.id)?;
            }
            seats.iter().try_for_each(|room| self.join(agent.id, room.id).map(drop))?;
        }
        Ok(())
    }
}
