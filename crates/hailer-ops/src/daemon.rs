//! The daemon's work: run the timers that are due, and know when it is no longer needed.

use std::time::Duration;

use hailer_core::status::Liveness;
use hailer_core::time::between;
use hailer_core::{Config, Timestamp};
use hailer_host::daemon;
use hailer_host::home::Home;
use hailer_host::home::signal::Topic;
use hailer_host::world::World;
use hailer_store::{AgentId, Job, RoomId, Timer};
use serde::Serialize;

use crate::{Hailer, Result};

/// How long a job that failed waits for its next try.
const RETRY: Duration = Duration::from_secs(1);

/// Starts the daemon if it is missing. The error says why none is running.
pub fn keep(
    home: &Home,
    config: impl FnOnce() -> Config,
    world: &dyn World,
) -> std::result::Result<(), String> {
    if daemon::is_running(home) {
        Ok(())
    } else if world.in_sandbox() {
        Err("the daemon is not running, and cannot be started from inside a sandbox".to_owned())
    } else if let Err(refusal) = home.refuse_backup() {
        Err(format!("the daemon is not running, because {refusal}"))
    } else if !config().daemon_autostart {
        Err("the daemon is not running, and daemon.autostart is off".to_owned())
    } else {
        world.start_daemon(home).map_err(|why| format!("the daemon is not running: {why}"))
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
    pub(crate) fn keep_daemon(&self) -> std::result::Result<(), String> {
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
            self.home.log("daemon", &why);
        }
    }

    /// Runs each job that is due, and returns when the next one is. One job's failure stops no other.
    pub fn run_due(&mut self) -> Result<Option<Timestamp>> {
        self.follow_clock();
        let is_paused = self.store.read()?.paused()?.is_some();
        if !is_paused {
            self.find_mail_to_carry()?;
            self.stir_watchers()?;
        }
        // What the human says in a call that is under way is stored even so.
        let runs = |timer: &Timer| !is_paused || timer.job == Job::Call;
        let now = self.world.now();
        let timers = self.store.read()?.timers(now)?;
        let mut failed = false;
        for timer in timers.iter().filter(|timer| runs(timer) && timer.due_at <= now) {
            let done = match timer.job {
                Job::Tend => self.tend_as_daemon(AgentId(timer.subject)),
                Job::Pace => self.pace_watcher(AgentId(timer.subject)),
                Job::Climb | Job::Listen | Job::Watchdog => self.put_off(timer),
                Job::Roster => self.review_roster(RoomId(timer.subject)),
                Job::Supervise => self.look_after(AgentId(timer.subject)),
                Job::Call => self.follow_call(timer.subject),
                Job::Observe => self.make_round(),
                Job::Schedule => self.run_schedule(timer.subject),
            };
            if let Err(error) = done {
                if error.code == "store_damaged" {
                    return Err(error);
                }
                self.home.log("daemon", &format_args!("{} {}: {error}", timer.job, timer.subject));
                failed = true;
            }
        }
        let now = self.world.now();
        let next = self.store.read()?.timers(now)?.into_iter().find(runs).map(|timer| timer.due_at);
        Ok(next.map(|next| if failed { next.max(now + RETRY) } else { next }))
    }

    pub fn daemon_is_needed(&mut self) -> Result<bool> {
        let (now, tx) = (self.world.now(), self.store.read()?);
        let has_timer = tx.timers(now)?.iter().any(|timer| timer.job != Job::Observe);
        let is_linked = || self.home.book().is_ok_and(|book| book.in_use(now).next().is_some());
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

    /// Takes up the config file as it is now. A faulty key keeps its default.
    pub fn reload_config(&mut self) {
        self.config = self.home.load_config().config;
        self.home = self.home.syncing(self.config.store_sync);
    }
}
