//! The daemon's loop: sleep until the next timer or a signal, then hand what is due to other threads.
//!
//! It calls no client, and no fault of a job, the store or the disk ends it: it stays to tell the human.

mod failures;
mod health;
mod probes;
mod workers;

use std::rc::Rc;
use std::time::Duration;

pub(crate) use failures::Failures;
use hailer_core::time::between;
use hailer_core::{ErrorCode, refusal};
use hailer_host::daemon;
use hailer_host::home::Home;
use hailer_host::home::lock::Lock;
use hailer_host::home::signal::Topic;
use hailer_host::os::program;
use hailer_host::world::Machine;
use hailer_ops::{Hailer, Result, upkeep};
use health::Health;
use tracing::warn;
use workers::Workers;

use crate::slow_jobs::SlowJobs;

/// How long files may be missing before they are made again. Somebody may be removing the whole home.
const GRACE: Duration = Duration::from_secs(1);

/// Serves until it is signalled or its home is gone. One that was `detached` also leaves when it has no work.
pub fn run(home: &Home, detached: bool) -> Result<()> {
    if detached {
        daemon::detach();
    } else {
        daemon::succeed_when_stopped();
    }
    serve(home, detached).inspect_err(|fault| warn!(target: "daemon", "{fault}"))
}

/// The process of one phone call. Like the daemon it has nowhere to print, and outlives a faulty key.
pub fn conduct_call(home: &Home, number: i64) -> Result<()> {
    daemon::detach();
    Hailer::open(home.clone(), home.load_config().config, Rc::new(Machine))
        .and_then(|mut hailer| hailer.conduct_call(number))
        .inspect_err(|fault| warn!(target: "call", "{fault}"))
}

/// Opens the home for one of the daemon's threads.
pub(crate) fn reopen(home: &Home) -> Result<Hailer> {
    Hailer::reopen(home.clone(), home.load_config().config, Rc::new(Machine))
}

fn serve(home: &Home, detached: bool) -> Result<()> {
    if detached && !home.store_file().exists() && !home.has_had_mail() {
        return Ok(());
    }
    home.refuse_backup()?;
    home.create()?;
    let hailer = Hailer::open(home.clone(), home.load_config().config, Rc::new(Machine)).ok();
    let (failures, slow_jobs) = (Failures::default(), SlowJobs::default());
    let workers = Workers::new(home, &failures, &slow_jobs);
    let health = Health::default();
    let mut daemon = Daemon { home, hailer, failures, slow_jobs, workers, health };
    loop {
        let Some(lock) = daemon::claim(home)? else {
            let rival = refusal!(DaemonRunning, "a daemon is running already")
                .hint("`hailer daemon stop` ends it");
            return if detached { Ok(()) } else { Err(rival) };
        };
        if !daemon.keep_time(&lock, detached)? {
            return Ok(());
        }
        // Whoever set a timer while this daemon still listened has started no other, so it looks once more.
        drop(lock);
        if !daemon.is_needed() {
            return Ok(());
        }
    }
}

struct Daemon<'a> {
    home: &'a Home,
    /// `None` until the store can be opened.
    hailer: Option<Hailer>,
    failures: Failures,
    slow_jobs: SlowJobs,
    workers: Workers,
    health: Health,
}

impl Daemon<'_> {
    /// Returns true when there is no work left or the lock is lost, and false when the home is gone.
    fn keep_time(&mut self, lock: &Lock, leave_when_idle: bool) -> Result<bool> {
        let (home, edition) = (self.home, program::edition());
        let mut listener = home.listen(Topic::Daemon)?;
        loop {
            let is_lost = self.hailer.as_ref().is_some_and(Hailer::store_is_deleted);
            if is_lost || !listener.is_in_place() || !lock.still_counts() {
                std::thread::sleep(GRACE);
            }
            if !lock.still_counts() {
                // If only the lock's file has gone, there are still deadlines to keep.
                return Ok(home.store_file().exists() && home.refuse_backup().is_ok());
            }
            // This is as safe as being killed, which only a line that is half typed would mind.
            if !self.slow_jobs.is_typing()
                && program::edition().is_some_and(|it| Some(it) != edition)
            {
                warn!(target: "upgrade", "{}", daemon::become_new(home, leave_when_idle));
            }
            self.mend_store();
            if !listener.is_in_place() {
                listener = home.create().and_then(|()| home.listen(Topic::Daemon))?;
            }
            probes::answer(home);
            let is_idle = self.workers.is_idle();
            let pause = self.make_round();
            if let Some(newer) = self.failures.take(ErrorCode::StoreNewer) {
                return Err(newer);
            }
            let is_idle = is_idle && pause.is_none() && !self.health.keeps_daemon();
            if leave_when_idle && is_idle && !self.is_needed() {
                return Ok(true);
            }
            let safety_net = match &self.hailer {
                Some(hailer) => hailer.config().daemon_safety_net,
                None => home.load_config().config.daemon_safety_net,
            };
            let next_look = self.health.look_if_due(home, &self.failures, safety_net);
            listener.wait(pause.map_or(next_look, |pause| pause.min(next_look)))?;
        }
    }

    /// A store that cannot say may have work, and the human has yet to hear of it.
    fn is_needed(&mut self) -> bool {
        self.hailer.as_mut().is_none_or(|hailer| hailer.daemon_is_needed().unwrap_or(true))
    }

    /// Puts back a store that was deleted while it was open, repairs a damaged one, and opens it.
    fn mend_store(&mut self) {
        let home = self.home;
        if let Some(hailer) = &mut self.hailer
            && hailer.store_is_deleted()
        {
            self.failures.attempt("put the store back", || hailer.put_store_back());
        }
        if self.hailer.is_none() {
            self.hailer = self.failures.attempt("open the store", || reopen(home));
        }
        // The human may have a deleted store elsewhere, so only they start an empty one.
        if self.failures.take(ErrorCode::StoreDamaged).is_some() && home.store_file().exists() {
            let repair =
                || upkeep::repair_and_escalate(home, &home.load_config().config, Rc::new(Machine));
            if self.failures.attempt("repair the store", repair) == Some(true) {
                self.failures.forget_all();
                self.hailer = reopen(home).ok();
            }
        }
    }

    /// Hands out what is due, and returns the time until something else is. Each step goes on without the others.
    fn make_round(&mut self) -> Option<Duration> {
        let Self { hailer: Some(hailer), failures, workers, slow_jobs, .. } = self else {
            return None;
        };
        hailer.reload_config();
        failures.attempt("allow for sleep", || hailer.note_awake(&slow_jobs.memory));
        failures.attempt("plan its rounds", || hailer.keep_rounds());
        failures.attempt("look for new mail and events", || hailer.find_work());
        crate::link::keep(hailer);
        // Before the timers are read, so that one whose job ends meanwhile is not run again.
        let under_way = workers.under_way();
        let Some(timers) = failures.attempt("read its timers", || hailer.timers_to_run()) else {
            return Some(GRACE);
        };
        let (now, mut pauses) = (hailer.now(), Vec::new());
        for timer in timers.iter().filter(|timer| !under_way.contains(&timer.task)) {
            let pause = between(now, timer.due_at).max(failures.pause(&timer.task.to_string()));
            match pause.is_zero() {
                true => workers.add(timer.task),
                false => pauses.push(pause),
            }
        }
        let is_busy = !workers.is_idle();
        pauses.into_iter().chain(workers.staff()).chain(is_busy.then_some(Duration::MAX)).min()
    }
}
