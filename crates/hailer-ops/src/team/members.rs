//! Everyone who has to do with a room: its members, those who have written in it, and its roster.

use std::collections::BTreeMap;

use hailer_core::team::roster::Standing;
use hailer_core::{AgentName, RoomName, Timestamp};
use hailer_host::identity::Caller;
use serde::Serialize;

use super::roster::roster_of;
use crate::agents::rooms::room_or_project;
use crate::remote::directory::refresh_room;
use crate::{Hailer, Result};

#[derive(Debug, Serialize)]
pub struct Members {
    pub room: RoomName,
    pub members: Vec<Member>,
}

#[derive(Debug, Serialize)]
pub struct Member {
    pub name: AgentName,
    pub joined: bool,
    pub last_wrote_at: Option<Timestamp>,
    pub roster: Option<Standing>,
    pub coordinator: bool,
    /// The text that tags it; absent for a name that mail cannot reach.
    pub mention: Option<String>,
}

impl Hailer {
    pub fn members(&mut self, caller: &Caller, room: Option<&RoomName>) -> Result<Members> {
        let room = room_or_project(&self.store.read()?, caller, room)?;
        refresh_room(self, &room)?;
        let roster =
            self.roster(caller, Some(&room.name)).or_else(|_| roster_of(self, room.clone()))?;
        let tx = self.store.read()?;
        let joined: Vec<_> = tx.members(room.id)?.into_iter().map(|agent| agent.name).collect();
        let wrote: BTreeMap<_, _> =
            tx.writers(room.id)?.into_iter().filter(|(name, _)| !name.is_hailer()).collect();
        let mut names: Vec<_> = joined
            .iter()
            .chain(wrote.keys())
            .chain(roster.agents.iter().map(|row| &row.name))
            .collect();
        names.sort();
        names.dedup();
        let member = |name: &AgentName| {
            Ok(Member {
                name: name.clone(),
                joined: joined.contains(name),
                last_wrote_at: wrote.get(name).copied(),
                roster: roster.agents.iter().find(|row| row.name == *name).map(|row| row.status),
                coordinator: roster.coordinator.as_ref() == Some(name),
                mention: tx
                    .agent_named(name)?
                    .map(|agent| format!("[@TeamMember:{name}:{}]", agent.id.0)),
            })
        };
        Ok(Members {
            members: names.into_iter().map(member).collect::<Result<_>>()?,
            room: room.name,
        })
    }
}
