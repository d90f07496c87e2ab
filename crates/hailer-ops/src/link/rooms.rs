//! Rooms that span machines. The owner keeps the charter, roster and coordinator, and the others ask it.

use hailer_core::link::{Level, Sharing};
use hailer_core::team::roster::Post;
use hailer_core::{AgentName, Body, MachineName, RoomName, refusal};
use hailer_host::identity::Caller;
use hailer_store::{AgentId, Room, Tx};
use serde::Serialize;

use super::changes::gather;
use super::directory::seat_members;
use super::incoming::log_refusal;
use super::{Peer, translated};
use crate::agents::identity::{Me, nameless, refuse_agents};
use crate::agents::rooms;
use crate::base::json::write;
use crate::remote::calls::{call, catch_up_with};
use crate::remote::outgoing::note;
use crate::remote::rooms::Names;
use crate::remote::wire::{Ask, Deed, Mail, Note, Offered};
use crate::team::roster::{Roster, put_on_roster};
use crate::{Hailer, Result, Work};

#[derive(Debug, Serialize)]
pub struct Shared {
    pub room: RoomName,
    /// The other machines that it spans.
    pub machines: Vec<MachineName>,
}

/// The rooms that this machine owns and shares with that one.
pub(super) fn offered(
    tx: &Tx,
    shared: &[(Room, Sharing)],
    machine: &MachineName,
) -> Result<Vec<Offered>> {
    let mut offers = Vec::new();
    for (room, it) in
        shared.iter().filter(|(_, it)| it.owner.is_none() && it.machines.contains(machine))
    {
        let mut duties = Vec::new();
        for (id, post) in tx.roster(room.id)?.into_iter().filter(|(id, _)| id.is_remote()) {
            let name = tx.agent(id)?.name;
            if post.released_at.is_none() && name.machine().as_ref() == Some(machine) {
                duties.push(name.local());
            }
        }
        offers.push(Offered { room: room.name.clone(), machines: it.machines.clone(), duties });
    }
    Ok(offers)
}

/// Refuses the peer's room if this machine has one of that name with rules of its own.
pub(super) fn vet(tx: &Tx, peer: &Peer, name: &RoomName) -> Result<()> {
    peer.admit(Level::Prompt, "sharing a room")?;
    let Some(room) = tx.room_named(name)? else {
        return Ok(());
    };
    let why = match tx.sharing(room.id)? {
        Some(it) if it.owner.as_ref() == Some(&peer.machine) => return Ok(()),
        Some(_) => "is shared already",
        None if tx.coordinator(room.id)?.is_some() => "has a coordinator of its own",
        None if tx.charter(room.id)?.is_some() => "has a charter of its own",
        None if tx.rostered_rooms()?.contains(&room) => "has a roster of its own",
        None => return Ok(()),
    };
    Err(refusal!(RoomTaken, "#{name} {why}")
        .hint(format!("share a room of another name, or share this one from {}", peer.own)))
}

impl Hailer {
    /// Has the room span those machines too, or with none every one that may prompt here.
    pub fn share(
        &mut self,
        caller: &Caller,
        name: &RoomName,
        with: &[MachineName],
    ) -> Result<Shared> {
        refuse_agents(caller, "share a room")?;
        let link_config = self.home.link_config()?;
        let mut chosen =
            with.iter().map(|it| link_config.pairing(it)).collect::<Result<Vec<_>>>()?;
        if with.is_empty() {
            chosen = link_config.paired().filter(|it| it.allows >= Level::Prompt).collect();
        }
        let Some(own) = link_config.name.as_ref().filter(|_| !chosen.is_empty()) else {
            return Err(refusal!(NoLinks, "no linked machine may post here")
                .hint("pair one, then run `hailer link allow MACHINE prompt` on both"));
        };
        owned(&self.store.read()?, name)?;
        for it in &chosen {
            it.allows.admit(Level::Prompt, "posting", &it.machine, own)?;
            call::<()>(self, &it.machine, None, Ask::MayShare(name.clone()))?;
        }
        let machines = self.write(|work| {
            let (room, _) = rooms::existing_or_new(work, name)?;
            let earlier = owned(work, name)?.machines;
            let mut machines: Vec<_> = chosen.iter().map(|it| it.machine.clone()).collect();
            machines.extend(earlier.iter().cloned());
            machines.sort();
            machines.dedup();
            work.set_sharing(room.id, Some(&Sharing { owner: None, machines: machines.clone() }))?;
            gather(work)?;
            for machine in machines.iter().filter(|machine| !earlier.contains(machine)) {
                seat_members(work, machine)?;
                if let Some(seq) = work.charter(room.id)? {
                    note(work, machine, &Note::Mail(Mail::of(&work.message(seq)?)))?;
                }
            }
            Ok(machines)
        })?;
        machines.iter().try_for_each(|machine| catch_up_with(self, machine))?;
        Ok(Shared { room: name.clone(), machines })
    }

    /// Ends the sharing with those machines, or with none with all. Each keeps what was said.
    pub fn unshare(
        &mut self,
        caller: &Caller,
        name: &RoomName,
        with: &[MachineName],
    ) -> Result<Shared> {
        refuse_agents(caller, "stop sharing a room")?;
        let machines = self.write(|work| {
            let (room, sharing) = (rooms::existing(work, name)?, owned(work, name)?);
            if let Some(odd) = with.iter().find(|machine| !sharing.machines.contains(machine)) {
                return Err(refusal!(NotShared, "#{name} is not shared with {odd}")
                    .hint("`hailer link list` shows the shared rooms"));
            }
            for machine in if with.is_empty() { &sharing.machines } else { with } {
                part_from(work, &room, machine)?;
            }
            Ok(work.sharing(room.id)?.unwrap_or_default().machines)
        })?;
        self.keep_link();
        Ok(Shared { room: name.clone(), machines })
    }
}

pub(super) fn serve_room(
    hailer: &mut Hailer,
    peer: &Peer,
    caller: &Caller,
    name: &RoomName,
    joined: bool,
    deed: Deed,
) -> Result<String> {
    let is_script = caller.acting_as.as_ref().is_some_and(|it| it.local().is_reserved());
    hailer.write(|work| {
        let shared = shared_with(work, peer, Some(name))?.filter(|(_, it)| it.owner.is_none());
        let (room, _) = shared.ok_or_else(|| refusal!(NotShared, "#{name} is not shared"))?;
        if let Some(me) = Me::of(work, caller)?.into_member().filter(|_| joined) {
            work.join(me.id, room.id)?;
        }
        Ok(())
    })?;
    if is_script && matches!(deed, Deed::Enrol | Deed::Claim(_)) {
        return Err(nameless(&Caller::default()));
    }
    let ours = |name: &AgentName| translated(name, &peer.machine, &peer.own);
    let theirs = |name: &mut AgentName| *name = translated(name, &peer.own, &peer.machine);
    let all = |names: Vec<AgentName>| names.iter().map(ours).collect::<Vec<_>>();
    let shown = |mut it: Roster| {
        it.names_mut().into_iter().for_each(theirs);
        write(&it)
    };
    let room = Some(name);
    let mut granted = match deed {
        Deed::Roster => return shown(hailer.roster(caller, room)?),
        Deed::Enrol => return hailer.enrol(caller, room).and_then(|_| write(&())),
        Deed::Require(names, token) => {
            return shown(hailer.require(caller, room, &all(names), token.as_deref())?);
        }
        Deed::Release(names, token) => {
            return shown(hailer.release(caller, room, &all(names), token.as_deref())?);
        }
        Deed::Charter(text, token) => {
            hailer.set_charter(caller, room, &Body::new(text.as_bytes())?, token.as_deref())?;
            return write(&());
        }
        Deed::Reset => {
            let mut reset = hailer.reset_coordinator(caller, room)?;
            reset.former.iter_mut().for_each(theirs);
            return write(&reset);
        }
        Deed::Claim(title) => hailer.claim(caller, room, title.as_deref())?,
        Deed::Transfer { to, title, token } => {
            hailer.transfer(caller, room, &ours(&to), title.as_deref(), token.as_deref())?
        }
    };
    theirs(&mut granted.coordinator);
    write(&granted)
}

/// How a room that this machine owns is shared.
fn owned(tx: &Tx, name: &RoomName) -> Result<Sharing> {
    let sharing = tx.room_named(name)?.map(|room| tx.sharing(room.id)).transpose()?.flatten();
    match sharing.unwrap_or_default() {
        Sharing { owner: Some(owner), .. } => {
            Err(refusal!(NotOwner, "#{name} is owned by {owner}").hint("run this there"))
        }
        sharing => Ok(sharing),
    }
}

/// The room of that name, if it spans the peer.
pub(super) fn shared_with(
    tx: &Tx,
    peer: &Peer,
    name: Option<&RoomName>,
) -> Result<Option<(Room, Sharing)>> {
    let Some(room) = name.map(|name| tx.room_named(name)).transpose()?.flatten() else {
        return Ok(None);
    };
    Ok(tx.sharing(room.id)?.filter(|it| it.machines.contains(&peer.machine)).map(|it| (room, it)))
}

/// Makes the rooms that the peer owns here those that it offers.
pub(super) fn take_rooms(work: &Work, peer: &Peer, offers: &[Offered]) -> Result<()> {
    for (room, it) in work.shared_rooms()? {
        if it.owner.as_ref() == Some(&peer.machine) && offers.iter().all(|it| it.room != room.name)
        {
            part_from(work, &room, &peer.machine)?;
        }
    }
    for offer in offers {
        if let Err(refusal) = vet(work, peer, &offer.room) {
            log_refusal(peer, &refusal);
            continue;
        }
        let (room, _) = rooms::existing_or_new(work, &offer.room)?;
        let others = offer.machines.iter().filter(|machine| **machine != peer.own);
        let machines: Vec<_> = others.chain([&peer.machine]).cloned().collect();
        let sharing = Sharing { owner: Some(peer.machine.clone()), machines };
        work.set_sharing(room.id, Some(&sharing))?;
        sharing.machines.iter().try_for_each(|machine| seat_members(work, machine))?;
        // The roster is mirrored for this machine's own agents, whose hooks keep them listening.
        release_where(work, &room, |name| !offer.duties.contains(name))?;
        for name in &offer.duties {
            if let Some(agent) =
                work.agent_named(&name.local())?.filter(|it| it.id != AgentId::HUMAN)
            {
                put_on_roster(work, &agent, &room)?;
            }
        }
    }
    Ok(())
}

fn release_where(work: &Work, room: &Room, is_meant: impl Fn(&AgentName) -> bool) -> Result<()> {
    for (id, post) in work.roster(room.id)? {
        if post.released_at.is_none() && is_meant(&work.agent(id)?.name) {
            work.put_post(id, room.id, &Post { released_at: Some(work.now), ..post })?;
            work.changed(id)?;
        }
    }
    Ok(())
}

/// Takes a machine out of a room, with its agents' duties and titles. Without its owner a room is local.
pub(super) fn part_from(work: &Work, room: &Room, machine: &MachineName) -> Result<()> {
    let mut sharing = work.sharing(room.id)?.unwrap_or_default();
    let (was_owner, earlier) = (sharing.owner.as_ref() == Some(machine), sharing.machines.clone());
    let is_theirs = |name: &AgentName| name.machine().as_ref() == Some(machine);
    release_where(work, room, |name| was_owner || is_theirs(name))?;
    if let Some(holder) = work.coordinator(room.id)?
        && is_theirs(&work.agent(holder.agent)?.name)
    {
        work.set_coordinator(room.id, None)?;
    }
    sharing.machines.retain(|other| other != machine && !was_owner);
    work.set_sharing(room.id, Some(&sharing).filter(|it| !it.machines.is_empty()))?;
    work.signal(hailer_host::home::signal::Topic::Link);
    earlier.iter().try_for_each(|machine| seat_members(work, machine))
}

/// Gives this machine's members the owner's new charter.
pub(super) fn take_charter(work: &Work, room: &Room, seq: i64) -> Result<()> {
    let earlier = work.charter(room.id)?;
    work.set_charter(room.id, seq)?;
    for member in work.members(room.id)?.iter().filter(|member| !member.id.is_remote()) {
        earlier.map(|earlier| work.withdraw_mail(earlier, member.id, work.now)).transpose()?;
        work.address(seq, member.id, None)?;
    }
    Ok(())
}
