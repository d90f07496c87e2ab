//! The daemon's work: run the timers that are due, and know when it is no longer needed.

pub mod pause;
pub mod slow_jobs;

use std::fmt;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use hailer_core::status::Liveness;
use hailer_core::time::between;
use hailer_core::{Config, Timestamp, refusal};
use hailer_host::daemon;
use hailer_host::home::Home;
use hailer_host::home::signal::Topic;
use hailer_host::world::World;
use hailer_store::{AgentId, Job, RoomId, Timer};
use serde::Serialize;

use crate::watch::events::Rounds;
use crate::{Hailer, Result};

/// How long a job that failed waits for its next try.
const RETRY: Duration = Duration::from_secs(1);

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
            Job::Pace => write!(f, "mail events to agent {subject}"),
            Job::Supervise => write!(f, "supervise agent {subject}"),
            Job::Roster => write!(f, "review the roster of room {subject}"),
            Job::Climb => write!(f, "page the human"),
            Job::Listen => write!(f, "fetch answers from notifier {subject:x}"),
            Job::Watchdog => write!(f, "check watchdog {}", crate::human::watchdog::name(subject)),
            Job::Call => write!(f, "follow call {subject}"),
            Job::Schedule => write!(f, "run schedule {subject}"),
            Job::Observe => write!(f, "look at the agents"),
        }
    }
}

#[derive(Debug, Clone, Copy)]
pub struct Due {
    pub task: Task,
    pub due_at: Timestamp,
}

/// What the daemon's threads remember from one round to the next.
#[derive(Debug, Default)]
pub struct Memory {
    rounds: Mutex<Rounds>,
    awake_at: Mutex<Option<Timestamp>>,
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

#[derive(Debug, Serialize)]
pub struct DaemonStatus {
    pub running: bool,
    pub pid: Option<u32>,
    /// True if a timer is set, a live session is bound, somebody watches or a machine is linked.
    pub needed: bool,
    pub timers: usize,
    pub next_due: Option<Timestamp>,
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

    /// Sets timers for what has changed with none.
    pub fn find_work(&mut self) -> Result<()> {
        self.follow_clock();
        if self.store.read()?.paused()?.is_some() {
            return Ok(());
        }
        let injected = self.find_mail_to_inject();
        self.stir_watchers().and(injected)
    }

    /// Soonest first.
    pub fn timers_to_run(&mut self) -> Result<Vec<Due>> {
        let (now, tx) = (self.world.now(), self.store.read()?);
        let is_paused = tx.paused()?.is_some();
        // What the human says in a call that is under way is stored even so.
        let timers = tx.timers(now)?.into_iter().filter(|it| !is_paused || it.job == Job::Call);
        let due = |Timer { job, subject, due_at }| Due { task: Task { job, subject }, due_at };
        Ok(timers.map(due).collect())
    }

    fn run_task(&mut self, task @ Task { job, subject }: Task) -> Result<()> {
        self.as_job(task, |hailer| match job {
            Job::Wake => hailer.wake_as_daemon(AgentId(subject)),
            Job::Pace => hailer.pace_watcher(AgentId(subject)),
            Job::Climb | Job::Listen | Job::Watchdog => hailer.put_off(task),
            Job::Roster => hailer.review_roster(RoomId(subject)),
            Job::Supervise => hailer.look_after(AgentId(subject)),
            Job::Call => hailer.follow_call(subject),
            Job::Observe => hailer.make_round(),
            Job::Schedule => hailer.run_schedule(subject),
        })
    }

    /// Whichever of the daemon's threads is first to go on after a sleep allows for it.
    pub fn note_awake(&mut self, memory: &Memory) -> Result<()> {
        let mut awake_at = memory.awake_at.lock().unwrap_or_else(PoisonError::into_inner);
        self.allow_for_sleep(awake_at.get_or_insert(self.now()))
    }

    /// Runs a timer's job on one of several threads. It may wait for a client.
    pub fn run_task_with(&mut self, task: Task, memory: &Memory) -> Result<()> {
        self.note_awake(memory)?;
        let rounds = || memory.rounds.lock().unwrap_or_else(PoisonError::into_inner);
        self.rounds = rounds().clone();
        let done = self.run_task(task);
        if task.job == Job::Observe {
            *rounds() = self.rounds.clone();
        }
        done
    }

    /// Runs each job that is due on this one thread, as a simulation needs, and returns when the next one is.
    pub fn run_due(&mut self) -> Result<Option<Timestamp>> {
        self.find_work()?;
        let (now, mut failed) = (self.world.now(), false);
        for Due { task, .. } in self.timers_to_run()?.into_iter().filter(|it| it.due_at <= now) {
            if let Err(error) = self.run_task(task) {
                tracing::warn!(target: "daemon", "cannot {task}: {error}");
                failed = true;
            }
        }
        let (next, now) = (self.timers_to_run()?.first().map(|it| it.due_at), self.world.now());
        Ok(next.map(|next| if failed { next.max(now + RETRY) } else { next }))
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
        // Its rounds go on for as long as it runs, and are no work that waits.
        timers.retain(|timer| timer.job != Job::Observe);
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
        crate::needs::health::keep_good_config(&self.home);
    }
}
