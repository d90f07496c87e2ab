//! Each machine's list of its agents, which is all that another knows of their status.

use hailer_core::link::wire::TEXT_LIMIT;
use hailer_core::mail::frame;
use hailer_core::text::excerpt;
use hailer_core::watch::event::EventKind;
use hailer_core::{Address, MachineName, Timestamp};
use hailer_host::home::signal::Topic;
use hailer_store::{Agent, Tx};

use crate::agents::observe::observe;
use crate::agents::remote::{Listed, listed};
use crate::agents::waits::scopes;
use crate::base::json::{read, write};
use crate::{Hailer, Result, Work};

impl Hailer {
    /// This machine's directory. It looks at every agent, so it may be slow.
    pub fn survey(&mut self) -> Result<String> {
        let (mut lines, mut length) = (Vec::new(), 0);
        let agents = self.store.read()?.agents()?;
        for agent in agents {
            let line = write(&list(self, agent)?)?;
            length += line.len() + 1;
            if length < TEXT_LIMIT {
                lines.push(line);
            }
        }
        Ok(format!("[{}]", lines.join(",")))
    }
}

fn list(hailer: &mut Hailer, agent: Agent) -> Result<Listed> {
    const PERIODS: [EventKind; 6] = [
        EventKind::QuestionAsked,
        EventKind::Error,
        EventKind::Stalled,
        EventKind::Filter,
        EventKind::Limit,
        EventKind::Paste,
    ];
    let (seen, now) = (observe(hailer, &agent)?, hailer.now());
    let waits = scopes(&hailer.home, agent.id, seen.observed.status.state.is_gone());
    let tx = hailer.store.read()?;
    let (rooms, detector) =
        (tx.rooms_of(agent.id)?, tx.detector(agent.id)?.of(seen.binding.as_ref()));
    let waits_in = rooms.iter().filter(|room| waits.iter().any(|wait| wait.watches(room.id)));
    let period = |kind| detector.period(kind).map(|it| (kind, it.since, excerpt(&it.detail, 200)));
    let session = seen.binding.as_ref().map(|binding| &binding.session);
    Ok(Listed {
        session: session.map(|it| (it.key.client, it.key.id.clone())),
        cwd: session.map(|it| it.cwd.display().to_string()),
        waits_in: waits_in.map(|room| room.name.clone()).collect(),
        rooms: rooms.into_iter().map(|room| room.name).collect(),
        unread: (tx.unread_mail(agent.id)?.len(), tx.unread_posts(&agent, frame::COUNT_CAP)?.len()),
        wakeable: seen.is_wakeable(&agent, now),
        run: detector.run(),
        periods: PERIODS.into_iter().filter_map(period).collect(),
        status: seen.observed.status,
        routes: seen.observed.routes,
        project: agent.project.name,
        plain: Some(agent.name.plain().to_owned()),
        name: agent.name,
    })
}

pub(super) fn take_directory(work: &Work, machine: &MachineName, text: &str) -> Result<()> {
    let (their_now, all): (Timestamp, Vec<Listed>) = read(text, "its directory")?;
    let Some(mut link) = work.link(machine)? else {
        return Ok(());
    };
    link.contact.ahead = work.now.duration_since(their_now);
    work.set_contact(machine, &link.contact)?;
    let mut gone = work.agents_on(machine)?;
    for mut it in all.into_iter().filter(|it| !it.name.is_remote() && !it.name.is_reserved()) {
        let texts = it.routes.iter_mut().map(|offer| &mut offer.closed);
        for text in texts.chain([&mut it.cwd, &mut it.status.detail]).flatten() {
            *text = excerpt(text, 300);
        }
        let agent = work.enrol_remote(&it.name.on(machine), work.now)?;
        gone.retain(|other| other.id != agent.id);
        let called = it
            .plain
            .as_ref()
            .and_then(|it| it.parse::<Address>().ok())
            .filter(|it| !it.is_reserved());
        if let Some(called) = called {
            work.rename(agent.id, &it.project, called.on(Some(machine)).plain())?;
        }
        // A wait that has just returned was blocked until now.
        let mut waits = listed(work, agent.id)?.map(|it| it.waits_in).unwrap_or_default();
        waits.extend(it.waits_in.iter().cloned());
        for (room, _) in work.duties(agent.id)?.iter().filter(|duty| waits.contains(&duty.0.name)) {
            work.beat(agent.id, room.id, work.now)?;
        }
        if work.set_listed(agent.id, Some(&write(&it)?))? {
            work.signal(Topic::Agent(agent.id.0));
        }
    }
    // One that is known only by its mail may be newer than this directory.
    for agent in gone {
        if work.set_listed(agent.id, None)? {
            work.retire(agent.id, work.now)?;
            work.signal(Topic::Agent(agent.id.0));
        }
    }
    seat_members(work, machine)
}

/// Makes the machine's agents members here of the shared rooms that they have joined there.
pub(super) fn seat_members(tx: &Tx, machine: &MachineName) -> Result<()> {
    let mut shared = tx.shared_rooms()?;
    shared.retain(|(_, sharing)| sharing.machines.contains(machine));
    for agent in tx.agents_on(machine)? {
        let joined = if shared.is_empty() { None } else { listed(tx, agent.id)? };
        let joined = joined.map(|it| it.rooms).unwrap_or_default();
        let seats: Vec<_> =
            shared.iter().map(|it| &it.0).filter(|it| joined.contains(&it.name)).collect();
        for room in tx.rooms_of(agent.id)?.iter().filter(|room| !seats.contains(room)) {
            tx.leave(agent.id, room.id)?;
        }
        seats.iter().try_for_each(|room| tx.join(agent.id, room.id).map(drop))?;
    }
    Ok(())
}
