//! A room's coordinator: first come, proven by a token that is shown once and stored as a hash.

use hailer_core::text::excerpt;
use hailer_core::{AgentName, RoomName, refusal, token};
use hailer_host::identity::Caller;
use hailer_store::{Agent, Coordinator, Room, Tx};
use serde::Serialize;

use crate::agents::identity::{Me, named, refuse_agents};
use crate::agents::rooms::{admit, room_or_project};
use crate::base::notice::Notice;
use crate::remote::directory::learn;
use crate::remote::rooms::{Names, in_room, kept_remotely};
use crate::remote::wire::Deed;
use crate::{Hailer, Result, Work};

/// Has no `Debug`, so that the token cannot slip into a log.
#[derive(Serialize, serde::Deserialize)]
pub struct Granted {
    pub room: RoomName,
    pub coordinator: AgentName,
    pub title: String,
    pub token: String,
}

#[derive(Debug, Serialize, serde::Deserialize)]
pub struct Reset {
    pub room: RoomName,
    pub former: Option<AgentName>,
}

impl Hailer {
    /// Takes a title that is free, or one that was transferred to the caller.
    pub fn claim(
        &mut self,
        caller: &Caller,
        room: Option<&RoomName>,
        title: Option<&str>,
    ) -> Result<Granted> {
        if let Some(there) = kept_remotely(self, caller, room)? {
            return in_room(self, caller, there, Deed::Claim(title.map(Into::into)));
        }

        self.write(|work| {
            let (agent, room) = (Me::member(work, caller)?, room_or_project(work, caller, room)?);
            let current = work.coordinator(room.id)?;
            if let Some(holder) =
                current.as_ref().filter(|holder| !(holder.handed && holder.agent == agent.id))
            {
                let name = work.agent(holder.agent)?.name;
                return Err(refusal!(TitleTaken, "{name} is the coordinator of #{}", room.name)
                    .hint(format!(
                        "they can transfer the title; if its token is lost, the human runs `hailer \
                     coordinator reset {}`",
                        room.name
                    )));
            }
            grant(
                work,
                &room,
                &agent,
                title.or(current.as_ref().map(|holder| holder.title.as_str())),
                false,
            )
        })
    }

    /// Gives the title to another agent under a new token. A token cannot be mailed, so that agent may claim one of its own.
    pub fn transfer(
        &mut self,
        caller: &Caller,
        room: Option<&RoomName>,
        to: &AgentName,
        title: Option<&str>,
        token: Option<&str>,
    ) -> Result<Granted> {
        if let Some(there) = kept_remotely(self, caller, room)? {
            return in_room(
                self,
                caller,
                there,
                Deed::Transfer {
                    to: to.clone(),
                    title: title.map(Into::into),
                    token: token.map(Into::into),
                },
            );
        }
        learn(self, std::slice::from_ref(to), false);
        self.write(|work| {
            let (me, room) = (Me::of(work, caller)?, room_or_project(work, caller, room)?);
            if work.coordinator(room.id)?.is_none() {
                return Err(refusal!(NoCoordinator, "#{} has no coordinator", room.name).hint(
                    format!("whoever is to be it runs `hailer coordinator claim {}`", room.name),
                ));
            }
            authorise(work, &me, &room, token)?;
            let heir = Some(named(work, to)?).filter(|heir| !heir.name.is_human());
            let heir = heir.ok_or_else(|| {
                refusal!(ReservedName, "the human needs no title").hint("name an agent")
            })?;
            let handed = heir.name != me.name;
            if handed {
                let text = format!(
                    "{} made you the coordinator of #{room}. For your token: hailer coordinator \
                     claim {room}",
                    me.name,
                    room = room.name
                );
                work.notice(&Notice::new(&room, &text), [heir.id])?;
            }
            grant(work, &room, &heir, title, handed)
        })
        .inspect(|_| self.keep_daemon_if_needed())
    }

    /// Frees the title. An agent could use this to take any title, so none may.
    pub fn reset_coordinator(&mut self, caller: &Caller, room: Option<&RoomName>) -> Result<Reset> {
        refuse_agents(caller, "reset a coordinator")?;
        if let Some(there) = kept_remotely(self, caller, room)? {
            return in_room(self, caller, there, Deed::Reset);
        }

        self.write(|work| {
            let room = room_or_project(work, caller, room)?;
            let former =
                work.coordinator(room.id)?.map(|holder| work.agent(holder.agent)).transpose()?;
            work.set_coordinator(room.id, None)?;
            Ok(Reset { room: room.name, former: former.map(|agent| agent.name) })
        })
    }
}

fn grant(
    work: &Work,
    room: &Room,
    agent: &Agent,
    title: Option<&str>,
    handed: bool,
) -> Result<Granted> {
    let title = title.filter(|title| !title.trim().is_empty()).unwrap_or(agent.name.plain());
    work.refuse_token(title)?;
    let (title, token) =
        (excerpt(title, 64), token::from_random(work.world.random(), work.world.random()));
    admit(work, agent.id, room)?;
    work.set_coordinator(
        room.id,
        Some(&Coordinator {
            agent: agent.id,
            title: title.clone(),
            token_hash: token::hash(&token),
            handed,
        }),
    )?;
    Ok(Granted { room: room.name.clone(), coordinator: agent.name.clone(), title, token })
}

/// Lets through the human, the token's bearer, and where no title is claimed any member of the room.
pub(super) fn authorise(tx: &Tx, me: &Me, room: &Room, token: Option<&str>) -> Result<()> {
    if me.name.is_human() {
        return Ok(());
    }
    let Some(holder) = tx.coordinator(room.id)? else {
        let rooms =
            me.agent.as_ref().map(|agent| tx.rooms_of(agent.id)).transpose()?.unwrap_or_default();
        return rooms.contains(room).then_some(()).ok_or_else(|| {
            refusal!(NotAMember, "{} is not a member of #{}", me.name, room.name)
                .hint(format!("run it as an agent that has joined it: hailer join {}", room.name))
        });
    };
    let name = tx.agent(holder.agent)?.name;
    let hint = format!(
        "only {name} has it; if it is lost, the human runs `hailer coordinator reset {}`",
        room.name
    );
    match token.map(token::hash) {
        Some(hash) if hash == holder.token_hash => Ok(()),
        Some(_) => {
            Err(refusal!(WrongToken, "that is not the coordinator's token for #{}", room.name)
                .hint(hint))
        }
        None => {
            Err(refusal!(TokenNeeded, "#{} has a coordinator, so this takes its token", room.name)
                .hint(hint))
        }
    }
}

impl Names for Granted {
    fn names_mut(&mut self) -> Vec<&mut AgentName> {
        vec![&mut self.coordinator]
    }
}

impl Names for Reset {
    fn names_mut(&mut self) -> Vec<&mut AgentName> {
        self.former.iter_mut().collect()
    }
}
