//! Keeping an agent on a roster from going deaf: the gate at the end of a turn, the prompts before it, and `rearm`.

use hailer_core::agent::session::Session;
use hailer_core::agent::status::State;
use hailer_core::team::roster::Standing;
use hailer_core::text::list;
use hailer_core::wake::budget::Allowance;
use hailer_core::{AgentName, RoomName, refusal};
use hailer_host::identity::Caller;
use hailer_store::Agent;
use serde::Serialize;

use super::register::{attach, refuse_subagent};
use crate::agents::identity::{Me, nameless};
use crate::agents::observe::observe;
use crate::agents::rooms::Project;
use crate::mail::wake::allowance;
use crate::team::roster;
use crate::team::roster::{REPAIR, repair};
use crate::{Hailer, Result};

/// What the gate says at the end of a turn.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Verdict {
    /// For the model, and worth keeping the turn going for.
    Deaf(String),
    /// For the person: hailer cannot tell.
    Unsure(String),
}

impl Verdict {
    /// For a turn that ends all the same.
    pub fn for_person(self, name: &AgentName) -> String {
        match self {
            Self::Deaf(_) => format!(
                "hailer: {name} is on a roster, and nothing can wake it. Type /rearm-watch to \
                 repair that."
            ),
            Self::Unsure(text) => text,
        }
    }
}

#[derive(Debug, Serialize)]
pub struct Rearmed {
    pub name: AgentName,
    /// The session had no name, and took that of the one gone agent on this project's rosters.
    pub adopted: bool,
    pub rooms: Vec<Duty>,
    /// What the caller must do to be reachable, if anything.
    pub rearm: Option<String>,
}

#[derive(Debug, Serialize)]
pub struct Duty {
    pub room: RoomName,
    pub status: Standing,
    /// False even while it still reads `watching`, once its last wait has returned.
    pub reachable: bool,
}

impl std::fmt::Display for Duty {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.status {
            Standing::Watching if !self.reachable => {
                write!(f, "no longer waiting in #{}", self.room)
            }
            status => write!(f, "{status} in #{}", self.room),
        }
    }
}

impl Hailer {
    /// Works out who the caller is and on which rosters, renews its binding, and says what is left to do.
    /// It writes no heartbeat.
    pub fn rearm(&mut self, caller: &Caller) -> Result<Rearmed> {
        let known = Me::of(&self.store.read()?, caller)?.into_member();
        let adopted = known.is_none();
        let agent = known.map_or_else(|| orphaned_post(self, caller), Ok)?;
        if let Some(session) = caller.locate().filter(|_| caller.acting_as.is_none()) {
            if adopted {
                refuse_subagent(caller)?;
                self.register(&agent.name, Some(&session), &caller.cwd, false)?;
            } else {
                self.write(|work| attach(work, &agent, &session))?;
            }
        }
        self.keep_daemon_if_needed();
        let rooms = duties(self, &agent)?;
        let deaf = rooms.iter().any(|duty| !duty.reachable);
        Ok(Rearmed {
            rearm: deaf.then(|| repair(&agent.name, caller)),
            name: agent.name,
            adopted,
            rooms,
        })
    }
}

fn duties(hailer: &mut Hailer, agent: &Agent) -> Result<Vec<Duty>> {
    let duties = hailer.store.read()?.duties(agent.id)?;
    duties
        .into_iter()
        .map(|(room, post)| {
            let row = roster::row(hailer, agent.id, room.id, &post)?;
            Ok(Duty { status: row.status, reachable: row.reachable, room: room.name })
        })
        .collect()
}

/// `None` if all is well.
pub(super) fn gate(hailer: &mut Hailer, agent: &Agent) -> Result<Option<Verdict>> {
    let duties = self::duties(hailer, agent)?;
    let deaf: Vec<_> = duties.iter().filter(|duty| !duty.reachable).collect();
    if deaf.is_empty() || hailer.store.read()?.paused()?.is_some() {
        return Ok(None);
    }
    let (name, deaf) = (&agent.name, list(deaf));
    // Its own hook is running, so a session that looks gone or unknown is one that hailer cannot see truly.
    let state = observe(hailer, agent)?.observed.status.state;
    Ok(Some(if matches!(state, State::Unknown | State::Unlocated) || state.is_gone() {
        Verdict::Unsure(format!(
            "hailer cannot tell whether {name} is listening: it reads {deaf}. Run `hailer \
             doctor`."
        ))
    } else {
        Verdict::Deaf(format!(
            "[hailer] {name} is on a roster but is not listening: {deaf}. No mail is lost, \
             but nothing can wake you. Start `hailer wait` {REPAIR}."
        ))
    }))
}

/// Charges the budget for a turn that the gate keeps going. False if there is none left.
pub(super) fn spend_on_gate(hailer: &mut Hailer, agent: &Agent) -> Result<bool> {
    hailer.write(|work| match allowance(work, &work.agent(agent.id)?, None)? {
        Allowance::Ample | Allowance::Scarce => {
            Ok(work.add_wake(agent.id, None, work.now).map(|_| true)?)
        }
        Allowance::Spent(_) | Allowance::Held(_) => Ok(false),
    })
}

/// For a starting session: its rosters, and whether the gate is in place.
pub(super) fn preflight(
    hailer: &mut Hailer,
    agent: &Agent,
    session: &Session,
) -> Result<Option<String>> {
    let rooms: Vec<_> = hailer
        .store
        .read()?
        .duties(agent.id)?
        .into_iter()
        .map(|(room, _)| format!("#{}", room.name))
        .collect();
    if rooms.is_empty() {
        return Ok(None);
    }
    let inert = if hailer.world.has_stop_hook(session) {
        ""
    } else {
        " hailer's Stop hook is missing, so nothing will stop you from going deaf; tell your \
         user to run `hailer setup`."
    };
    Ok(Some(format!(
        "You are on the roster of {}; `hailer rearm` says whether you can be reached.{inert}",
        list(rooms)
    )))
}

/// The one agent of the caller's project that is on a roster and has no live session.
fn orphaned_post(hailer: &mut Hailer, caller: &Caller) -> Result<Agent> {
    let tx = hailer.store.read()?;
    let project = Project::of(&tx, &caller.cwd)?;
    let mut candidates = Vec::new();
    for agent in tx.agents()?.into_iter().filter(|agent| agent.project.name == *project.name()) {
        if caller.session.is_some()
            && tx.binding(agent.id)?.is_some()
            && !tx.duties(agent.id)?.is_empty()
        {
            candidates.push(agent);
        }
    }
    drop(tx);
    let mut gone = Vec::new();
    for agent in candidates {
        if observe(hailer, &agent)?.observed.status.state.is_gone() {
            gone.push(agent);
        }
    }
    if gone.len() > 1 {
        let names = list(gone.iter().map(|agent| &agent.name));
        return Err(refusal!(
            NotRegistered,
            "this session has no name, and could be any of: {names}"
        )
        .hint("run `hailer register NAME`, then `hailer rearm`"));
    }
    gone.pop().ok_or_else(|| nameless(caller))
}
