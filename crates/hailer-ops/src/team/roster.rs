//! Reading a room's roster, and putting agents on it and taking them off.

use hailer_core::team::roster::{Cause, Post, Reach, Standing};
use hailer_core::{AgentName, RoomName, Timestamp, refusal};
use hailer_host::identity::Caller;
use hailer_store::{Agent, AgentId, Job, Room, RoomId};
use serde::Serialize;

use super::coordinator::authorise;
use super::review::review_roster;
use crate::agents::identity::{Me, named};
use crate::agents::observe::observe;
use crate::agents::remote;
use crate::agents::rooms::{admit, room_or_project};
use crate::agents::waits::scopes;
use crate::base::notice::Notice;
use crate::remote::directory::learn;
use crate::remote::rooms::{Names, in_room, kept_remotely};
use crate::remote::wire::Deed;
use crate::{Hailer, Result, Work};

#[derive(Debug, Serialize, serde::Deserialize)]
pub struct Roster {
    pub room: RoomName,
    pub coordinator: Option<AgentName>,
    pub agents: Vec<Row>,
}

#[derive(Debug, Serialize, serde::Deserialize)]
pub struct Row {
    pub name: AgentName,
    pub status: Standing,
    /// Now, if a wait is blocked.
    pub last_heartbeat: Option<Timestamp>,
    /// Its unread directed mail.
    pub unread: usize,
    /// For one that is not listening.
    pub cause: Option<Cause>,
    /// A wait is blocked this moment, or it can be woken. A recent heartbeat alone wakes nobody.
    pub reachable: bool,
    #[serde(skip)]
    pub(super) id: AgentId,
}

#[derive(Debug, Serialize)]
pub struct Enrolled {
    pub room: RoomName,
    pub status: Standing,
    /// What the caller must do to be reachable, if anything.
    pub rearm: Option<String>,
}

pub(crate) const REPAIR: &str = "as a background command (or loop on the MCP tool await_my_turn), and again \
                      each time that it returns";

impl Hailer {
    pub fn roster(&mut self, caller: &Caller, room: Option<&RoomName>) -> Result<Roster> {
        if let Some(there) = kept_remotely(self, caller, room)? {
            return in_room(self, caller, there, Deed::Roster);
        }

        let room = room_or_project(&self.store.read()?, caller, room)?;
        roster_of(self, room)
    }

    /// Puts the caller on the roster. That is a duty, and no heartbeat.
    pub fn enrol(&mut self, caller: &Caller, room: Option<&RoomName>) -> Result<Enrolled> {
        if let Some(there) = kept_remotely(self, caller, room)? {
            Me::member(&self.store.read()?, caller)?;
            in_room::<()>(self, caller, there, Deed::Enrol)?;
        }
        let (agent, room, post) = self.write(|work| {
            let (agent, room) = (Me::member(work, caller)?, room_or_project(work, caller, room)?);
            let (post, _) = put_on_roster(work, &agent, &room)?;
            Ok((agent, room, post))
        })?;
        review_roster(self, room.id)?;
        self.keep_daemon_if_needed();
        let Row { status, reachable, .. } = row(self, agent.id, room.id, &post)?;
        Ok(Enrolled {
            rearm: (!reachable).then(|| repair(&agent.name, caller)),
            room: room.name,
            status,
        })
    }

    /// Puts agents on the roster, whether they agree or not. They hear of it with their next turn.
    pub fn require(
        &mut self,
        caller: &Caller,
        room: Option<&RoomName>,
        names: &[AgentName],
        token: Option<&str>,
    ) -> Result<Roster> {
        if let Some(there) = kept_remotely(self, caller, room)? {
            return in_room(
                self,
                caller,
                there,
                Deed::Require(names.to_vec(), token.map(Into::into)),
            );
        }
        change_roster(self, caller, room, names, token, |work, me, agent, room| {
            if put_on_roster(work, agent, room)?.1 && agent.name != me.name {
                let text = format!(
                    "{} put you on the roster of #{}: stay reachable until you are released.",
                    me.name, room.name
                );
                work.notice(&Notice { quiet: true, ..Notice::new(room, &text) }, [agent.id])?;
            }
            Ok(())
        })
    }

    pub fn release(
        &mut self,
        caller: &Caller,
        room: Option<&RoomName>,
        names: &[AgentName],
        token: Option<&str>,
    ) -> Result<Roster> {
        if let Some(there) = kept_remotely(self, caller, room)? {
            return in_room(
                self,
                caller,
                there,
                Deed::Release(names.to_vec(), token.map(Into::into)),
            );
        }
        change_roster(self, caller, room, names, token, |work, me, agent, room| {
            if agent.name == me.name {
                return Err(refusal!(SelfRelease, "nobody releases themselves").hint(
                    "ask the coordinator or, with none, another member; a coordinator transfers \
                     the title first, or asks the human",
                ));
            }
            let Some((_, post)) = work.roster(room.id)?.into_iter().find(|(id, _)| *id == agent.id)
            else {
                let text = format!("{} is not on the roster of #{}", agent.name, room.name);
                return Err(refusal!(NotOnRoster, "{text}")
                    .hint(format!("`hailer roster {}` lists who is", room.name)));
            };
            let released_at = post.released_at.or(Some(work.now));
            work.put_post(agent.id, room.id, &Post { released_at, ..post })?;
            work.changed(agent.id)
        })
    }
}

/// Where the agent stands on the room's roster.
pub(crate) fn row(hailer: &mut Hailer, id: AgentId, room: RoomId, post: &Post) -> Result<Row> {
    let agent = hailer.store.read()?.agent(id)?;
    let (seen, now) = (observe(hailer, &agent)?, hailer.now());
    let state = seen.binding.as_ref().map(|_| seen.observed.status.state);
    let tx = hailer.store.read()?;
    // From inside a sandbox no route can be seen, so the daemon's last look stands.
    let by_daemon = hailer.world.in_sandbox()
        && state.is_some()
        && post.started
        && post.lost_at.is_none()
        && post.heartbeat_at.is_none();
    let mut reach = Reach {
        waiting: scopes(&hailer.home, id, seen.observed.status.state.is_gone())
            .iter()
            .any(|scope| scope.watches(room)),
        wakeable: seen.is_wakeable(&agent, now) || by_daemon,
        state,
        last_wrote_at: None,
    };
    if id.is_remote() {
        reach = remote::reach(&tx, &agent, room, now)?;
    }
    let status = post.standing(reach, &hailer.config, now);
    if status.is_deaf() {
        reach.last_wrote_at = tx.last_wrote_at(&agent.name)?;
    }
    Ok(Row {
        last_heartbeat: if reach.waiting && status != Standing::Released {
            Some(now)
        } else {
            post.heartbeat_at
        },
        unread: tx.unread_mail(id)?.len(),
        cause: status.is_deaf().then(|| post.cause(reach)),
        reachable: reach.waiting || reach.wakeable,
        name: agent.name,
        status,
        id,
    })
}

pub(crate) fn roster_of(hailer: &mut Hailer, room: Room) -> Result<Roster> {
    let tx = hailer.store.read()?;
    let posts = tx.roster(room.id)?;
    let coordinator = tx
        .coordinator(room.id)?
        .map(|holder| tx.agent(holder.agent))
        .transpose()?
        .map(|agent| agent.name);
    drop(tx);
    let agents =
        posts.iter().map(|(id, post)| row(hailer, *id, room.id, post)).collect::<Result<_>>()?;
    Ok(Roster { room: room.name, coordinator, agents })
}

fn change_roster(
    hailer: &mut Hailer,
    caller: &Caller,
    room: Option<&RoomName>,
    names: &[AgentName],
    token: Option<&str>,
    change: impl Fn(&Work, &Me, &Agent, &Room) -> Result<()>,
) -> Result<Roster> {
    learn(hailer, names, false);
    let changed = hailer.write(|work| {
        let (me, room) = (Me::of(work, caller)?, room_or_project(work, caller, room)?);
        authorise(work, &me, &room, token)?;
        for name in names {
            if name.local().is_human() {
                return Err(
                    refusal!(ReservedName, "the human is on no roster").hint("name an agent")
                );
            }
            change(work, &me, &named(work, name)?, &room)?;
        }
        Ok(room)
    });
    let room = changed.map_err(|refusal| refusal.so("the roster is unchanged"))?;
    review_roster(hailer, room.id)?;
    hailer.keep_daemon_if_needed();
    roster_of(hailer, room)
}

/// Returns the agent's post, and whether it is new.
pub(crate) fn put_on_roster(work: &Work, agent: &Agent, room: &Room) -> Result<(Post, bool)> {
    admit(work, agent.id, room)?;
    if let Some((_, post)) = work.duties(agent.id)?.into_iter().find(|(duty, _)| duty.id == room.id)
    {
        return Ok((post, false));
    }
    let post = Post {
        required_at: work.now,
        released_at: None,
        heartbeat_at: None,
        started: false,
        lost_at: None,
        told: None,
        human_told: false,
    };
    work.put_post(agent.id, room.id, &post)?;
    work.changed(agent.id)?;
    work.soon(Job::Roster, room.id.0)?;
    Ok((post, true))
}

/// The one command that makes an agent reachable when hailer cannot wake it.
pub(crate) fn repair(name: &AgentName, caller: &Caller) -> String {
    match caller.acting_as {
        Some(_) => format!(
            "Nothing can wake you. Before anything else, run `hailer wait --as {name}`, and again \
             each time that it returns."
        ),
        None => {
            format!("Nothing can wake you. Before anything else, start `hailer wait` {REPAIR}.")
        }
    }
}

impl Names for Roster {
    fn names_mut(&mut self) -> Vec<&mut AgentName> {
        self.coordinator.iter_mut().chain(self.agents.iter_mut().map(|row| &mut row.name)).collect()
    }
}
