//! Standby teammates: a process that holds a name, waits for its mail, and rings for a run for each message.

use std::os::fd::BorrowedFd;
use std::path::Path;
use std::time::{Duration, Instant};

use hailer_core::agent::role::Profile;
use hailer_core::time::between;
use hailer_core::worker::run::{RunId, RunState};
use hailer_core::{AgentName, Client, ErrorCode, RoomName, refusal};
use hailer_host::clients::acp;
use hailer_host::headless;
use hailer_host::home::signal::{Listener, Topic, is_readable};
use hailer_host::home::worker::{Means, Worker};
use hailer_host::identity::Caller;
use hailer_store::{Agent, AgentId, Role, Standby, Tx};
use serde::Serialize;

use super::finish::reap_runs;
use super::view::{RunFilter, RunView};
use super::wake::{Choice, chosen_means};
use crate::agents::identity::named;
use crate::agents::names::to_give;
use crate::agents::observe::observe;
use crate::agents::rooms::admit;
use crate::agents::runs::{standby_tag, stands_by};
use crate::agents::{lineage, rooms};
use crate::base::daemon::Rings;
use crate::mail::pick::pass_on_picks;
use crate::mail::wake::ring_now;
use crate::sessions::register::{register, require_claimable};
use crate::{Hailer, Result, Work};

#[derive(Debug, Clone)]
pub struct Enlist {
    pub team: RoomName,
    /// By default its role or team, with the first number that is free.
    pub name: Option<AgentName>,
    /// Its role and capabilities.
    pub profile: Profile,
    pub choice: Choice,
    pub max_runs: Option<u32>,
}

/// A teammate's hold on its name. If this is dropped before it has left, it counts as dead.
pub struct Teammate {
    pub name: AgentName,
    agent: AgentId,
    holder: String,
    listener: Listener,
}

#[derive(Debug, Serialize)]
pub struct TeammateView {
    pub name: AgentName,
    #[serde(flatten)]
    pub profile: Profile,
    /// Absent if it runs a command.
    pub client: Option<Client>,
    pub folder: String,
    pub max_runs: u32,
    /// Configured flags that are wider than its starter's own.
    pub withheld: Vec<String>,
}

#[derive(Debug, Serialize)]
pub struct Farewell {
    pub name: AgentName,
    /// They go on, and their senders get their results.
    pub runs_going: Vec<RunId>,
}

impl Hailer {
    /// Takes a name for a teammate. Mail starts runs once the caller [stands by](Self::stand_by).
    pub fn enlist(&mut self, caller: &Caller, enlist: &Enlist) -> Result<(Teammate, TeammateView)> {
        let starter = lineage::starter(self, caller)?;
        let origin = starter.origin(&self.config, self.world.now())?;
        let (mut means, withheld) = chosen_means(self, caller, &starter, &enlist.choice)?;
        // Its one conversation is never prompted while it is busy.
        let only = (means.client() == Some(acp::CLIENT)).then_some(1);
        let max_runs = only.or(enlist.max_runs).unwrap_or(self.config.teammate_max_runs);
        if max_runs == 0 {
            return Err(refusal!(BadArgument, "a teammate with no runs could do nothing")
                .hint("give --max-runs 1 or more"));
        }
        let known = match &enlist.name {
            Some(name) => {
                require_claimable(name)?;
                self.store.read()?.agent_named(name)?
            }
            None => None,
        };
        let seen = known.map(|agent| observe(self, &agent)).transpose()?;
        let session = seen.as_ref().and_then(|seen| seen.binding.as_ref());
        let is_live = seen.as_ref().is_some_and(|seen| !seen.observed.status.state.is_gone());
        let profile = Profile { team: Some(enlist.team.clone()), ..enlist.profile.clone() };
        let teammate = self.write(|work| {
            let name = enlist
                .name
                .clone()
                .map_or_else(|| free_name(work, &profile, &enlist.team, means.folder()), Ok)?;
            if let Some(agent) = work.agent_named(&name)?
                && (stands_by(work, &agent)?
                    || work.binding(agent.id)?.as_ref() != session
                    || (is_live && session.is_some())
                    || work.home.is_being_replaced(&name))
            {
                return Err(refusal!(NameTaken, "'{name}' is held by a live agent")
                    .hint("pick another --name, or leave it out to get a free one"));
            }
            register(work, &name, None, means.folder())?;
            let (agent, holder) = (named(work, &name)?.id, format!("{:x}", work.world.random()));
            admit(work, agent, &rooms::existing_or_new(work, &enlist.team)?.0)?;
            let listener = work.home.listen_as(Topic::Agent(agent.0), &standby_tag(&holder))?;
            let standby = Some(Standby {
                holder: holder.clone(),
                client: means.client(),
                max_runs,
                beat_at: work.now,
                left_at: None,
            });
            work.put_role(&Role { agent, profile: profile.clone(), standby, picked: 0 })?;
            work.set_collected(agent, work.now)?;
            work.set_deaf(agent, None)?;
            // Mail may wait at an absent teammate for just such a one.
            work.roles(None)?.iter().try_for_each(|role| work.wake_soon(role.agent))?;
            work.signal(Topic::Log);
            let wake = work.home.worker(&name).and_then(|worker| worker.wake);
            if !work.home.wakes(&name, work.config) {
                means.env.clear();
            }
            let worker = Worker { wake, means: Some(means.clone()), ..Worker::default() };
            work.home.set_worker(&name, &worker)?;
            work.home.set_origin(&name, &origin)?;
            Ok(Teammate { name, agent, holder, listener })
        })?;
        self.keep_daemon_if_needed();
        let (name, folder) = (teammate.name.clone(), means.folder().display().to_string());
        let client = Means::client(&means);
        Ok((teammate, TeammateView { name, profile, client, folder, max_runs, withheld }))
    }

    /// Hands the teammate to a detached process, and returns once that listens.
    pub fn send_to_background(&mut self, teammate: Teammate) -> Result<()> {
        let (tag, start) = (standby_tag(&teammate.holder), Instant::now());
        let words = ["runs", "stand-by", teammate.name.key(), &teammate.holder];
        let mut started = headless::start_own(&self.home, words);
        let listening = |it: &Self| {
            it.home.tags(Topic::Agent(teammate.agent.0)).iter().filter(|it| **it == tag).count()
        };
        while started.is_ok() && listening(self) < 2 {
            if start.elapsed() > self.config.teammate_stale {
                started = Err(refusal!(NotStarted, "it did not begin to listen"));
            }
            teammate.listener.wait(Duration::from_millis(100))?;
        }
        started.or_else(|why| {
            self.leave_post(&teammate)?;
            Err(refusal!(TeammateFailed, "the teammate did not start: {why}")
                .hint("run it without --bg to see why"))
        })
    }

    /// The other end of [`send_to_background`](Self::send_to_background).
    pub fn take_over_teammate(&mut self, name: &AgentName, holder: &str) -> Result<Teammate> {
        let Agent { id: agent, name, .. } = named(&self.store.read()?, name)?;
        let listener = self.home.listen_as(Topic::Agent(agent.0), &standby_tag(holder))?;
        self.home.signal(Topic::Agent(agent.0));
        Ok(Teammate { name, agent, holder: holder.to_owned(), listener })
    }

    /// Blocks until `cancel` is readable or the name is taken away, and tells of each run's start and end.
    pub fn stand_by(
        &mut self,
        teammate: &Teammate,
        cancel: BorrowedFd,
        tell: &mut dyn FnMut(&RunView),
    ) -> Result<Farewell> {
        let filter = RunFilter { agent: Some(teammate.name.clone()), ..RunFilter::default() };
        let state = |run: RunView| (run.id, run.state);
        let mut told: Vec<(String, RunState)> =
            self.runs(&filter)?.into_iter().map(state).collect();
        while !is_readable(cancel) {
            if !teammate.listener.is_in_place() {
                return Err(refusal!(HomeGone, "hailer's home is gone"));
            }
            self.reload_config();
            let pause = match self.attend(teammate) {
                Ok(Some(pause)) => pause,
                Ok(None) => break,
                Err(fault) if fault.code == ErrorCode::StoreNewer => return Err(fault),
                Err(fault) => {
                    tracing::warn!(target: "teammate", "{fault}");
                    self.config.wake_recheck
                }
            };
            if let Ok(runs) = self.runs(&filter) {
                let is_new = |run: &&RunView| !told.contains(&(run.id.clone(), run.state));
                runs.iter().rev().filter(is_new).for_each(&mut *tell);
                told = runs.into_iter().map(state).collect();
            }
            teammate.listener.wait_or(&[cancel], pause)?;
        }
        self.leave_post(teammate)
    }

    /// Does all that is due for a teammate, and says how long it may sleep. `None` once it has lost its name.
    pub fn attend(&mut self, teammate: &Teammate) -> Result<Option<Duration>> {
        let (agent, now) = (teammate.agent, self.world.now());
        let standby = self.store.read()?.role(agent)?.and_then(|role| role.standby);
        let Some(standby) =
            standby.filter(|it| it.holder == teammate.holder && it.left_at.is_none())
        else {
            return Ok(None);
        };
        let every = self.config.teammate_heartbeat.min(self.config.teammate_stale / 2);
        let mut silence = between(standby.beat_at, now);
        if silence >= every || standby.beat_at > now {
            self.write(|work| amend(work, teammate, |standby| standby.beat_at = work.now))?;
            self.keep_daemon_if_needed();
            silence = Duration::ZERO;
        }
        reap_runs(self, agent)?;
        self.rings = Rings::Teammate(agent);
        let plan = ring_now(self, agent);
        self.rings = Rings::Nobody;
        let has_work = plan?.is_some() || !self.store.read()?.open_runs(Some(agent))?.is_empty();
        let look = if has_work { self.config.wake_recheck } else { self.config.daemon_safety_net };
        Ok(Some(look.min(every - silence)))
    }

    /// Leaves the tombstone that frees the name.
    pub fn leave_post(&mut self, teammate: &Teammate) -> Result<Farewell> {
        let farewell = self.write(|work| {
            amend(work, teammate, |standby| standby.left_at = standby.left_at.or(Some(work.now)))?;
            self::farewell(work, &work.agent(teammate.agent)?)
        });
        self.keep_daemon_if_needed();
        farewell
    }

    /// Has a teammate leave. `None` if no teammate holds the name.
    pub fn dismiss(&mut self, name: &AgentName) -> Result<Option<Farewell>> {
        let farewell = self.write(|work| {
            let agent = named(work, name)?;
            let mut role = work.role(agent.id)?;
            let standby = role.as_mut().and_then(|role| role.standby.as_mut());
            let Some(standby) = standby.filter(|standby| standby.left_at.is_none()) else {
                return Ok(None);
            };
            standby.left_at = Some(work.now);
            role.iter().try_for_each(|role| work.put_role(role))?;
            self::farewell(work, &agent).map(Some)
        });
        self.keep_daemon_if_needed();
        farewell
    }
}

/// Changes the teammate's record, unless another has the name by now.
fn amend(tx: &Tx, teammate: &Teammate, change: impl FnOnce(&mut Standby)) -> Result<()> {
    let Some(mut role) = tx.role(teammate.agent)? else {
        return Ok(());
    };
    role.standby.as_mut().filter(|standby| standby.holder == teammate.holder).map(change);
    Ok(tx.put_role(&role)?)
}

fn farewell(work: &Work, agent: &Agent) -> Result<Farewell> {
    pass_on_picks(work, agent.id)?;
    work.signal(Topic::Log);
    work.changed(agent.id)?;
    work.wake_soon(agent.id)?;
    let runs_going = work.open_runs(Some(agent.id))?.into_iter().map(|run| run.id).collect();
    Ok(Farewell { name: agent.name.clone(), runs_going })
}

/// A name that is new, or was that of just such a teammate, whose mail it then takes on.
fn free_name(work: &Work, profile: &Profile, team: &RoomName, folder: &Path) -> Result<AgentName> {
    let stem = profile.role.as_ref().map_or(team.as_str(), |role| role.as_str());
    let (project, mut number) = (rooms::Project::of(work, folder)?, 0);
    loop {
        number += 1;
        let address = format!("{}-{number}", hailer_core::text::prefix(stem, 50)).parse()?;
        let name = to_give(work, project.name(), &address)?;
        let Some(agent) = work.agent_ever_named(&name)? else {
            return Ok(name);
        };
        let alike = |role: Role| {
            role.standby.is_some()
                && (&role.profile.team, &role.profile.role) == (&profile.team, &profile.role)
        };
        if work.role(agent.id)?.is_some_and(alike) && !stands_by(work, &agent)? {
            return Ok(name);
        }
    }
}
