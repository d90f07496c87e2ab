//! Whether hailer itself can work. Bare `hailer`, the live page, `doctor` and a push all show what is found here.

mod tell;

use hailer_core::Refusal;
use hailer_core::config::Loaded;
use hailer_core::time::between;
use hailer_host::daemon;
use hailer_host::daemon::Answer;
use hailer_host::home::Home;
use hailer_host::world::World;
pub use tell::Teller;

use crate::base::fault::{Fault, MEND_NOTIFIER, Part, of_answer, of_disk, of_notifiers};
use crate::human::notifiers::why_no_push_gets_through;
use crate::{Hailer, Result};

/// What the daemon keeps failing at, in its own words.
const FAILING: &str = "failing";
/// How long somebody who asks waits for a store that is locked.
const LOCK_WAIT: std::time::Duration = std::time::Duration::from_secs(3);

/// The faults of the files that the user writes.
pub fn of_config(home: &Home, loaded: &Loaded) -> Vec<Fault> {
    let all = loaded.problems().chain(home.users_patterns().faults);
    all.map(|refusal| Fault::of(Part::Config, refusal)).collect()
}

/// The faults of a home whose store gave that refusal.
pub fn without_store(home: &Home, world: &dyn World, refusal: Refusal) -> Vec<Fault> {
    let storage = of_disk(home, world).unwrap_or_else(|| Fault::of(Part::Store, refusal));
    [storage].into_iter().chain(of_config(home, &home.load_config())).collect()
}

fn of_failing(failing: Vec<String>) -> impl Iterator<Item = Fault> {
    failing.into_iter().map(|cause| Fault::new(Part::Daemon, cause, "hailer doctor"))
}

impl Hailer {
    /// Every fault. It changes nothing that the live page shows, so the page may ask.
    pub fn faults(&mut self) -> Vec<Fault> {
        self.store.set_lock_wait(self.config.store_lock_wait.min(LOCK_WAIT));
        let mut faults = Vec::from_iter(storage_fault(self));
        self.store.set_lock_wait(self.config.store_lock_wait);
        // A daemon that waits for the store is not at fault, but a suspended one may be what locks it.
        faults.extend(match faults.is_empty() {
            true => daemon_faults(self),
            false => Vec::from_iter(self.suspended_daemon()),
        });
        faults.extend(of_config(&self.home, &self.home.load_config()));
        faults.extend(of_notifiers(&*self.reach, &self.home, &self.config));
        let failure = why_no_push_gets_through(self);
        faults.extend(failure.map(|why| Fault::new(Part::Notifier, why, MEND_NOTIFIER)));
        faults
    }

    pub fn running_daemons_faults(&self) -> Vec<Fault> {
        match daemon::ask(&self.home) {
            Answer::Given => of_failing(self.home.read_note(FAILING).unwrap_or_default()).collect(),
            answer => Vec::from_iter(of_answer(&self.home, answer)),
        }
    }
}

fn storage_fault(hailer: &mut Hailer) -> Option<Fault> {
    of_disk(&hailer.home, &*hailer.world).or_else(|| {
        let locked: Result<()> = hailer.store.write().map(drop).map_err(Refusal::from);
        locked.err().map(|refusal| Fault::of(Part::Store, refusal))
    })
}

/// Starts the daemon if it is missing and has work, and has it answer.
fn daemon_faults(hailer: &mut Hailer) -> Vec<Fault> {
    if !daemon::is_running(&hailer.home) {
        // Where nothing here may start it, its absence does no harm until work is overdue.
        let is_wanted = match hailer.config.daemon_autostart && !hailer.world.in_sandbox() {
            true => hailer.daemon_is_needed(),
            false => is_work_overdue(hailer),
        };
        if is_wanted.unwrap_or(true)
            && let Err(why) = hailer.keep_daemon()
        {
            return vec![not_started(&why.message)];
        }
    }
    hailer.running_daemons_faults()
}

fn is_work_overdue(hailer: &mut Hailer) -> Result<bool> {
    let (now, due) = (hailer.now(), hailer.daemon_status()?.next_due);
    let is_late = due.is_some_and(|due| between(due, now) > hailer.config.mail_deadline);
    Ok(is_late && hailer.store.read()?.paused()?.is_none())
}

pub(crate) fn not_started(why: &str) -> Fault {
    let fix = "run `hailer daemon run` and read what it says";
    Fault::new(Part::Daemon, format!("{why}, so no deadline is kept"), fix)
}
