//! Keeping the daemon running for as long as it has work.

use std::collections::HashMap;
use std::fmt;

use hailer_core::agent::status::Liveness;
use hailer_core::time::between;
use hailer_core::{AgentName, Config, Timestamp, refusal};
use hailer_host::daemon;
use hailer_host::home::Home;
use hailer_host::home::signal::Topic;
use hailer_host::world::World;
use hailer_store::{AgentId, Job, Tx};
use serde::Serialize;

use super::fault::keep_good_config;
use crate::{Hailer, Result};

/// One timer's job.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Task {
    pub(crate) job: Job,
    pub(crate) subject: i64,
}

/// Words that follow "cannot".
impl fmt::Display for Task {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let subject = self.subject;
        match self.job {
            Job::Wake => write!(f, "follow the mail of agent {subject}"),
            Job::Need => write!(f, "look whether agent {subject} is stuck"),
            Job::Pace => write!(f, "mail events to agent {subject}"),
            Job::Supervise => write!(f, "supervise agent {subject}"),
            Job::Check => write!(f, "check the work of agent {subject}"),
            Job::Roster => write!(f, "review the roster of room {subject}"),
            Job::Climb => write!(f, "escalate to the human"),
            Job::Listen => write!(f, "fetch answers from notifier {subject:x}"),
            Job::Watchdog => write!(f, "check watchdog w{subject}"),
            Job::Call => write!(f, "follow call {subject}"),
            Job::Schedule => write!(f, "run schedule {subject}"),
            Job::Observe => write!(f, "look at the agents"),
        }
    }
}

#[derive(Debug, Serialize)]
pub struct DaemonStatus {
    pub running: bool,
    pub pid: Option<u32>,
    /// True if a timer is set, a live session is bound, somebody watches or a machine is linked.
    pub needed: bool,
    pub timers: usize,
    pub next_due: Option<Timestamp>,
}

#[derive(Debug, Serialize)]
pub struct Switch {
    pub paused: bool,
    pub since: Option<Timestamp>,
    pub by: Option<AgentName>,
}

const WOKE: &str = "human/woke";

/// Doing one that is not due does no harm. It sets its own next timer.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct SlowJob {
    pub(crate) job: Job,
    pub(crate) subject: i64,
}

impl SlowJob {
    /// The slow part of waking an agent: one try at the typed route.
    pub(crate) fn typing(agent: AgentId) -> Self {
        Self { job: Job::Wake, subject: agent.0 }
    }

    pub fn is_typing(self) -> bool {
        self.job == Job::Wake
    }
}

/// Words that follow "cannot". They differ from those of its timer, which fails or succeeds by itself.
impl std::fmt::Display for SlowJob {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.is_typing() {
            true => write!(f, "type at agent {}", self.subject),
            false => write!(f, "{} to the end", Task { job: self.job, subject: self.subject }),
        }
    }
}

/// When this process last did each thing. Forgetting it only brings a look forward.
#[derive(Debug, Default, Clone)]
pub(crate) struct Rounds {
    pub first: Option<Timestamp>,
    pub last: Option<Timestamp>,
    pub everyone: Option<Timestamp>,
    pub trimmed: Option<Timestamp>,
    pub screens: HashMap<AgentId, Timestamp>,
    pub awake_since: Option<Timestamp>,
}

/// Whom this process rings by the run route. A run must not be the child of whoever happens to write.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Rings {
    #[default]
    Nobody,
    /// It is the daemon.
    Woken,
    /// It is that teammate.
    Teammate(AgentId),
}

impl Hailer {
    pub(crate) fn keep_daemon(&self) -> Result<()> {
        keep(&self.home, || self.config.clone(), &*self.world)
    }

    /// Starts the daemon if it is missing and has work. `doctor` tells of a failure.
    pub fn keep_daemon_if_needed(&mut self) {
        if self.config.daemon_autostart
            && !daemon::is_running(&self.home)
            && self.daemon_is_needed().unwrap_or(false)
            && let Err(why) = self.keep_daemon()
            && !self.world.in_sandbox()
        {
            tracing::warn!(target: "daemon", "{why}");
        }
    }

    pub fn daemon_is_needed(&mut self) -> Result<bool> {
        let (now, tx) = (self.world.now(), self.store.read()?);
        let has_timer = tx.timers(now)?.iter().any(|timer| timer.job != Job::Observe);
        let is_linked = || {
            self.home
                .link_config()
                .is_ok_and(|link_config| link_config.in_use(now).next().is_some())
        };
        if has_timer || self.home.has_listener(Topic::Events) || is_linked() {
            return Ok(true);
        }
        let bindings = tx.open_bindings()?;
        drop(tx);
        Ok(bindings.iter().any(|binding| match self.world.liveness(&binding.session) {
            Liveness::Alive => true,
            Liveness::Gone => false,
            Liveness::Unseen => {
                let stamp = self
                    .home
                    .marker(&binding.session.key)
                    .ok()
                    .flatten()
                    .and_then(|marker| marker.stamp());
                between(stamp.map_or(binding.bound_at, |stamp| stamp.at), now)
                    < self.config.mail_follow
            }
        }))
    }

    pub fn daemon_status(&mut self) -> Result<DaemonStatus> {
        let mut timers = self.store.read()?.timers(self.world.now())?;
        // Its rounds and its listening go on for as long as it runs, and are no work that waits.
        timers.retain(|timer| !matches!(timer.job, Job::Observe | Job::Listen));
        Ok(DaemonStatus {
            running: daemon::is_running(&self.home),
            pid: daemon::process(&self.home).map(|process| process.pid),
            needed: self.daemon_is_needed()?,
            timers: timers.len(),
            next_due: timers.first().map(|timer| timer.due_at),
        })
    }

    /// Takes up the config file as it is now.
    pub fn reload_config(&mut self) {
        self.config = self.home.load_config().config;
        self.home = self.home.syncing(self.config.store_sync);
        keep_good_config(&self.home);
    }

    pub fn switch(&mut self) -> Result<Switch> {
        switch(&self.store.read()?)
    }

    /// Starts the daemon if notes may wait for it.
    pub(crate) fn keep_link(&mut self) {
        if self.store.read().and_then(|tx| tx.links()).is_ok_and(|links| !links.is_empty()) {
            self.keep_daemon_if_needed();
        }
    }
}

/// Starts the daemon if it is missing. The error says why none is running.
pub fn keep(home: &Home, config: impl FnOnce() -> Config, world: &dyn World) -> Result<()> {
    if daemon::is_running(home) {
        Ok(())
    } else if world.in_sandbox() {
        Err(refusal!(
            NoDaemon,
            "the daemon is not running, and cannot be started from inside a sandbox"
        ))
    } else if let Err(refusal) = home.refuse_backup() {
        Err(refusal!(NoDaemon, "the daemon is not running, because {refusal}"))
    } else if !config().daemon_autostart {
        Err(refusal!(NoDaemon, "the daemon is not running, and daemon.autostart is off"))
    } else {
        world
            .start_daemon(home)
            .map_err(|why| refusal!(NoDaemon, "the daemon is not running: {why}"))
    }
}

pub(crate) fn switch(tx: &Tx) -> Result<Switch> {
    let (since, by) = tx.paused()?.unzip();
    Ok(Switch { paused: since.is_some(), since, by })
}

pub(crate) fn note_waking(home: &Home, now: Timestamp) -> Result<()> {
    home.write_note(WOKE, &now)
}

/// When the machine last woke from sleep, or a pause ended. A slow job's thread has no memory of its own.
pub(crate) fn woke_at(home: &Home) -> Option<Timestamp> {
    home.read_note(WOKE)
}
