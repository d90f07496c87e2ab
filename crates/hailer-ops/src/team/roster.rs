//! Reading a room's roster, and putting agents on it and taking them off.

use hailer_core::roster::{Cause, Post, Reach, Standing};
use hailer_core::wake::Route;
use hailer_core::{AgentName, RoomName, Timestamp, refusal};
use hailer_host::identity::Caller;
use hailer_store::{Agent, AgentId, Job, Room, RoomId};
use serde::Serialize;

use super::room_or_project;
use crate::agents::Seen;
use crate::agents::identity::{Me, named};
use crate::base::work::Work;
use crate::link::{self, Deed};
use crate::mail::notice::Notice;
use crate::mail::wait::waiter::scopes;
use crate::{Hailer, Result};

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

impl Seen {
    /// True if hailer can wake it without typing, and its latest such ring was not left unanswered.
    pub(crate) fn is_wakeable(&self, agent: &Agent, now: Timestamp) -> bool {
        agent.deaf_since.is_none()
            && !agent.hold.is_some_and(|hold| hold.in_force(now))
            && self.observed.open_routes().any(|route| route != Route::Typed)
    }
}

impl Hailer {
    /// Where the agent stands on the room's roster.
    pub(super) fn row(&mut self, id: AgentId, room: RoomId, post: &Post) -> Result<Row> {
        let agent = self.store.read()?.agent(id)?;
        let (seen, now) = (self.observe(&agent)?, self.now());
        let state = seen.binding.as_ref().map(|_| seen.observed.status.state);
        let tx = self.store.read()?;
        // From inside a sandbox no route can be seen, so the daemon's last look stands.
        let by_daemon = self.world.in_sandbox()
            && state.is_some()
            && post.started
            && post.lost_at.is_none()
            && post.heartbeat_at.is_none();
        let mut reach = Reach {
            waiting: scopes(&self.home, id, seen.observed.status.state.is_gone())
                .iter()
                .any(|scope| scope.watches(room)),
            wakeable: seen.is_wakeable(&agent, now) || by_daemon,
            state,
            last_wrote_at: None,
        };
        if id.is_remote() {
            reach = link::reach(&tx, &agent, room, now)?;
        }
        let status = post.standing(reach, &self.config, now);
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

    pub(crate) fn roster_of(&mut self, room: Room) -> Result<Roster> {
        let tx = self.store.read()?;
        let posts = tx.roster(room.id)?;
        let coordinator = tx
            .coordinator(room.id)?
            .map(|holder| tx.agent(holder.agent))
            .transpose()?
            .map(|agent| agent.name);
        drop(tx);
        let agents =
            posts.iter().map(|(id, post)| self.row(*id, room.id, post)).collect::<Result<_>>()?;
        Ok(Roster { room: room.name, coordinator, agents })
    }

    pub fn roster(&mut self, caller: &Caller, room: Option<&RoomName>) -> Result<Roster> {
        if let Some(there) = self.kept_remotely(caller, room)? {
            return self.in_room(caller, there, Deed::Roster);
        }

        let room = room_or_project(&self.store.read()?, caller, room)?;
        self.roster_of(room)
    }

    /// Puts the caller on the roster. That is a duty, and no heartbeat.
    pub fn enrol(&mut self, caller: &Caller, room: Option<&RoomName>) -> Result<Enrolled> {
        if let Some(there) = self.kept_remotely(caller, room)? {
            Me::member(&self.store.read()?, caller)?;
            self.in_room::<()>(caller, there, Deed::Enrol)?;
        }
        let (agent, room, post) = self.write(|work| {
            let (agent, room) = (Me::member(work, caller)?, room_or_project(work, caller, room)?);
            let (post, _) = work.put_on_roster(&agent, &room)?;
            Ok((agent, room, post))
        })?;
        self.review_roster(room.id)?;
        self.keep_daemon_if_needed();
        let Row { status, reachable, .. } = self.row(agent.id, room.id, &post)?;
        Ok(Enrolled {
            rearm: (!reachable).then(|| super::gate::repair(&agent.name, caller)),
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
        if let Some(there) = self.kept_remotely(caller, room)? {
            return self.in_room(
                caller,
                there,
                Deed::Require(names.to_vec(), token.map(Into::into)),
            );
        }
        self.change_roster(caller, room, names, token, |work, me, agent, room| {
            if work.put_on_roster(agent, room)?.1 && agent.name != me.name {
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
        if let Some(there) = self.kept_remotely(caller, room)? {
            return self.in_room(
                caller,
                there,
                Deed::Release(names.to_vec(), token.map(Into::into)),
            );
        }
        self.change_roster(caller, room, names, token, |work, me, agent, room| {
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

    fn change_roster(
        &mut self,
        caller: &Caller,
        room: Option<&RoomName>,
        names: &[AgentName],
        token: Option<&str>,
        change: impl Fn(&Work, &Me, &Agent, &Room) -> Result<()>,
    ) -> Result<Roster> {
        self.learn(names, false);
        let changed = self.write(|work| {
            let (me, room) = (Me::of(work, caller)?, room_or_project(work, caller, room)?);
            work.authorise(&me, &room, token)?;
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
        self.review_roster(room.id)?;
        self.keep_daemon_if_needed();
        self.roster_of(room)
    }
}

impl Work<'_> {
    /// Returns the agent's post, and whether it is new.
    pub(crate) fn put_on_roster(&self, agent: &Agent, room: &Room) -> Result<(Post, bool)> {
        self.admit(agent.id, room)?;
        if let Some((_, post)) =
            self.duties(agent.id)?.into_iter().find(|(duty, _)| duty.id == room.id)
        {
            return Ok((post, false));
        }
        let post = Post {
            required_at: self.now,
            released_at: None,
            heartbeat_at: None,
            started: false,
            lost_at: None,
            told: None,
            human_told: false,
        };
        self.put_post(agent.id, room.id, &post)?;
        self.changed(agent.id)?;
        self.soon(Job::Roster, room.id.0)?;
        Ok((post, true))
    }

    /// Refuses to let an agent leave a roster by leaving `room`, or with none the whole chat.
    pub(crate) fn refuse_escape(&self, agent: &Agent, room: Option<RoomId>) -> Result<()> {
        let duties = self.duties(agent.id)?;
        let Some((duty, _)) =
            duties.iter().find(|(duty, _)| room.is_none_or(|room| room == duty.id))
        else {
            return Ok(());
        };
        Err(refusal!(OnRoster, "{} is on the roster of #{}", agent.name, duty.name).hint(format!(
            "its coordinator, or with none another member, must first run: hailer roster \
                 release {} --room {}",
            agent.name, duty.name
        )))
    }
}
