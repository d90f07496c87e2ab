//! Whether hailer itself can work. Bare `hailer`, the live page, `doctor` and a push all show what is found here.

mod tell;

use hailer_core::config::Loaded;
use hailer_core::time::between;
use hailer_core::{Config, Refusal, words};
use hailer_host::daemon::{self, Answer};
use hailer_host::home::Home;
use hailer_host::world::World;
use hailer_reach::{Configured, Reach};
use serde::Serialize;
pub use tell::Teller;

use crate::{Hailer, Result};

/// What the daemon keeps failing at, in its own words.
const FAILING: &str = "failing";
/// How long somebody who asks waits for a store that is locked.
const LOCK_WAIT: std::time::Duration = std::time::Duration::from_secs(3);

words! {
    pub enum Part {
        Config = "config",
        Disk = "disk",
        Store = "store",
        Daemon = "daemon",
        Notifier = "notifier",
    }
}

/// A reason why hailer cannot keep its promises. It is found afresh each time, so it is gone once it is mended.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Fault {
    pub part: Part,
    pub cause: String,
    pub fix: String,
}

impl Fault {
    fn new(part: Part, cause: impl Into<String>, fix: impl Into<String>) -> Self {
        Self { part, cause: cause.into(), fix: fix.into() }
    }

    pub fn of(part: Part, refusal: Refusal) -> Self {
        Self::new(part, refusal.message, refusal.hint.unwrap_or("hailer doctor".into()))
    }

    /// True if nothing can be stored.
    fn stops_mail(&self) -> bool {
        matches!(self.part, Part::Disk | Part::Store)
    }
}

/// Starts the daemon after a refusal that the human must hear of, since only it can push to them.
pub fn call_daemon(home: &Home, world: &dyn World, refusal: &Refusal) {
    let is_lost = || !home.store_file().exists() && home.has_had_mail();
    if refusal.code.is_storage() && (is_lost() || of_disk(home, world).is_some()) {
        // The caller has its own refusal to show.
        crate::daemon::keep(home, || home.load_config().config, world).ok();
    }
}

/// Saves the config as the last good one, unless it or one of its notifiers has a fault.
pub fn keep_good_config(home: &Home) {
    home.keep_good_config(|config| of_notifiers(&Configured, home, config).is_empty());
}

/// The faults of the files that the user writes.
pub fn of_config(home: &Home, loaded: &Loaded) -> Vec<Fault> {
    let all = loaded.problems().chain(home.load_patterns().faults);
    all.map(|refusal| Fault::of(Part::Config, refusal)).collect()
}

pub(crate) fn of_disk(home: &Home, world: &dyn World) -> Option<Fault> {
    let refusal = home.try_writing(world.in_sandbox()).err()?;
    Some(Fault::of(Part::Disk, refusal.so("no mail can be stored and no deadline kept")))
}

/// The faults of a home whose store gave that refusal.
pub fn without_store(home: &Home, world: &dyn World, refusal: Refusal) -> Vec<Fault> {
    let storage = of_disk(home, world).unwrap_or_else(|| Fault::of(Part::Store, refusal));
    [storage].into_iter().chain(of_config(home, &home.load_config())).collect()
}

fn of_notifiers(reach: &dyn Reach, home: &Home, config: &Config) -> Vec<Fault> {
    let slots = reach.notifiers(home, config).into_iter();
    let causes = slots.filter_map(|slot| Some(format!("{}: {}", slot.label, slot.notifier.err()?)));
    causes.map(|cause| Fault::new(Part::Notifier, cause, MEND_NOTIFIER)).collect()
}

pub(crate) const MEND_NOTIFIER: &str = "mend it in config.toml, then run `hailer notify test`";

/// For a daemon that is there and does nothing.
fn of_answer(home: &Home, answer: Answer) -> Option<Fault> {
    let what = match answer {
        Answer::Given | Answer::NoDaemon => return None,
        Answer::Suspended => "is suspended, as by Ctrl-Z",
        Answer::None => "does not answer",
    };
    let pid = daemon::process(home).map(|it| format!(" (pid {})", it.pid)).unwrap_or_default();
    let cause = format!("the daemon{pid} {what}, so no deadline is kept and nothing is pushed");
    Some(Fault::new(
        Part::Daemon,
        cause,
        "run `hailer daemon stop`; the next command starts another",
    ))
}

fn of_failing(failing: Vec<String>) -> impl Iterator<Item = Fault> {
    failing.into_iter().map(|cause| Fault::new(Part::Daemon, cause, "hailer doctor"))
}

impl Hailer {
    /// Every fault. It changes nothing that the live page shows, so the page may ask.
    pub fn faults(&mut self) -> Vec<Fault> {
        self.store.set_lock_wait(self.config.store_lock_wait.min(LOCK_WAIT));
        let mut faults = Vec::from_iter(self.storage_fault());
        self.store.set_lock_wait(self.config.store_lock_wait);
        // A daemon that waits for the store is not at fault, but a suspended one may be what locks it.
        faults.extend(match faults.is_empty() {
            true => self.daemon_faults(),
            false => Vec::from_iter(self.suspended_daemon()),
        });
        faults.extend(of_config(&self.home, &self.home.load_config()));
        faults.extend(of_notifiers(&*self.reach, &self.home, &self.config));
        let failure = self.why_no_push_gets_through();
        faults.extend(failure.map(|why| Fault::new(Part::Notifier, why, MEND_NOTIFIER)));
        faults
    }

    fn storage_fault(&mut self) -> Option<Fault> {
        of_disk(&self.home, &*self.world).or_else(|| {
            let locked: Result<()> = self.store.write().map(drop).map_err(Refusal::from);
            locked.err().map(|refusal| Fault::of(Part::Store, refusal))
        })
    }

    /// It waits for nothing, so `send` can afford it.
    pub(crate) fn suspended_daemon(&self) -> Option<Fault> {
        of_answer(&self.home, daemon::is_suspended(&self.home).then_some(Answer::Suspended)?)
    }

    /// Starts the daemon if it is missing and has work, and has it answer.
    fn daemon_faults(&mut self) -> Vec<Fault> {
        if !daemon::is_running(&self.home) {
            // Where nothing here may start it, its absence does no harm until work is overdue.
            let is_wanted = match self.config.daemon_autostart && !self.world.in_sandbox() {
                true => self.daemon_is_needed(),
                false => self.is_work_overdue(),
            };
            if is_wanted.unwrap_or(true)
                && let Err(why) = self.keep_daemon()
            {
                return vec![not_started(&why.message)];
            }
        }
        self.running_daemons_faults()
    }

    pub fn running_daemons_faults(&self) -> Vec<Fault> {
        match daemon::ask(&self.home) {
            Answer::Given => of_failing(self.home.read_note(FAILING).unwrap_or_default()).collect(),
            answer => Vec::from_iter(of_answer(&self.home, answer)),
        }
    }

    fn is_work_overdue(&mut self) -> Result<bool> {
        let (now, due) = (self.now(), self.daemon_status()?.next_due);
        let is_late = due.is_some_and(|due| between(due, now) > self.config.mail_deadline);
        Ok(is_late && self.store.read()?.paused()?.is_none())
    }
}

pub(crate) fn not_started(why: &str) -> Fault {
    let fix = "run `hailer daemon run` and read what it says";
    Fault::new(Part::Daemon, format!("{why}, so no deadline is kept"), fix)
}
