//! Finding, listing, joining and leaving rooms.

use std::path::{Path, PathBuf};

use hailer_core::mail::room;
use hailer_core::{Refusal, RoomName, Timestamp, refusal};
use hailer_host::identity::Caller;
use hailer_store::{Agent, AgentId, Room, RoomId, Tx};
use serde::Serialize;

use super::identity::Me;
use crate::{Hailer, Result, Work};

/// A project's room, which is made only when something is written to it. A vacant room of its name,
/// such as an import leaves, becomes its own.
pub(crate) enum Project {
    Known(Room),
    New { name: RoomName, root: PathBuf },
}

impl Project {
    pub fn of(tx: &Tx, folder: &Path) -> Result<Self> {
        let root = hailer_host::project::root(folder);
        if let Some(room) = tx.room_of_project(&root)? {
            return Ok(Self::Known(room));
        }
        for name in room::project_names(&root.clone()) {
            if !tx.is_room_taken(&name)? {
                return Ok(Self::New { name, root });
            }
        }
        Ok(Self::Known(Room::general()))
    }

    pub fn name(&self) -> &RoomName {
        match self {
            Self::Known(Room { name, .. }) | Self::New { name, .. } => name,
        }
    }

    pub fn create(self, tx: &Tx) -> Result<Room> {
        match self {
            Self::Known(room) => Ok(room),
            Self::New { name, root } => {
                let room = existing_or_new(tx, &name)?.0;
                tx.set_project_root(room.id, &root)?;
                Ok(room)
            }
        }
    }
}

/// An agent's project is where it registered; anyone else's is where they stand.
pub(crate) fn own_project(tx: &Tx, me: Me, caller: &Caller) -> Result<Project> {
    me.into_member()
        .map_or_else(|| Project::of(tx, &caller.cwd), |agent| Ok(Project::Known(agent.project)))
}

/// The room of that name, or a refusal that offers the nearest.
pub(crate) fn existing(tx: &Tx, name: &RoomName) -> Result<Room> {
    match tx.room_named(name)? {
        Some(room) => Ok(room),
        None => Err(unknown(tx, name)?),
    }
}

pub(crate) fn unknown(tx: &Tx, name: &RoomName) -> Result<Refusal> {
    let rooms = tx.rooms()?;
    let known = rooms.iter().map(|room| room.name.as_str());
    let refusal = refusal!(UnknownRoom, "no room is named #{name}");
    Ok(refusal.suggest(name.as_str(), known, "`hailer rooms` lists them"))
}

/// The room of that name, and whether it had to be made.
pub(crate) fn existing_or_new(tx: &Tx, name: &RoomName) -> Result<(Room, bool)> {
    match tx.room_named(name)? {
        Some(room) => Ok((room, false)),
        None => Ok((tx.create_room(name, None)?, true)),
    }
}

#[derive(Debug, Serialize)]
pub struct RoomView {
    pub name: RoomName,
    pub joined: bool,
    pub members: usize,
    pub messages: usize,
    pub last_at: Option<Timestamp>,
}

#[derive(Debug, Serialize)]
pub struct Membership {
    pub room: RoomName,
    pub joined: bool,
    /// False if it was so already.
    pub changed: bool,
    pub created: bool,
}

impl Hailer {
    pub fn rooms(&mut self, caller: &Caller) -> Result<Vec<RoomView>> {
        let tx = self.store.read()?;
        let mine = Me::claimed(&tx, caller)?
            .agent
            .map(|agent| tx.rooms_of(agent.id))
            .transpose()?
            .unwrap_or_default();
        let views = tx.room_summaries()?.into_iter().map(|summary| RoomView {
            joined: mine.contains(&summary.room),
            name: summary.room.name,
            members: summary.members,
            messages: summary.messages,
            last_at: summary.last_at,
        });
        Ok(views.collect())
    }

    pub fn join(&mut self, caller: &Caller, name: &RoomName) -> Result<Membership> {
        self.write(|work| {
            let agent = Me::member(work, caller)?;
            let (room, created) = existing_or_new(work, name)?;
            Ok(Membership {
                changed: admit(work, agent.id, &room)?,
                room: room.name,
                joined: true,
                created,
            })
        })
    }

    pub fn leave(&mut self, caller: &Caller, name: &RoomName) -> Result<Membership> {
        self.write(|work| {
            let agent = Me::member(work, caller)?;
            let room = existing(work, name)?;
            refuse_escape(work, &agent, Some(room.id))?;
            if room == Room::general() || room == agent.project {
                return Err(refusal!(
                    FixedRoom,
                    "every agent stays in #general and its project's room, so not #{name}"
                )
                .hint("`hailer unregister` leaves the chat"));
            }
            Ok(Membership {
                changed: work.leave(agent.id, room.id)?,
                room: room.name,
                joined: false,
                created: false,
            })
        })
    }
}

/// Makes the agent a member and gives it the charter. False if it was a member already.
pub(crate) fn admit(work: &Work, agent: AgentId, room: &Room) -> Result<bool> {
    let joined = work.join(agent, room.id)?;
    // Its own machine gives a remote agent the charter.
    if joined && !agent.is_remote() {
        work.charter(room.id)?.map(|seq| work.address(seq, agent, None)).transpose()?;
        work.changed(agent)?;
    }
    Ok(joined)
}

/// The room that was named, or else the caller's project room.
pub(crate) fn room_or_project(tx: &Tx, caller: &Caller, name: Option<&RoomName>) -> Result<Room> {
    match name {
        Some(name) => existing(tx, name),
        None => existing(tx, own_project(tx, Me::of(tx, caller)?, caller)?.name()),
    }
}

/// Refuses to let an agent leave a roster by leaving `room`, or with none the whole chat.
pub(crate) fn refuse_escape(tx: &Tx, agent: &Agent, room: Option<RoomId>) -> Result<()> {
    let duties = tx.duties(agent.id)?;
    let Some((duty, _)) = duties.iter().find(|(duty, _)| room.is_none_or(|room| room == duty.id))
    else {
        return Ok(());
    };
    Err(refusal!(OnRoster, "{} is on the roster of #{}", agent.name, duty.name).hint(format!(
        "its coordinator, or with none another member, must first run: hailer roster \
             release {} --room {}",
        agent.name, duty.name
    )))
}
