//! The faults that any operation may meet: a disk that takes nothing, and a daemon that does nothing.

use hailer_core::{Config, Refusal, words};
use hailer_host::daemon;
use hailer_host::daemon::Answer;
use hailer_host::home::Home;
use hailer_host::world::World;
use hailer_reach::{Configured, Reach};
use serde::Serialize;

use super::daemon::keep;
use crate::Hailer;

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
    pub(crate) fn new(part: Part, cause: impl Into<String>, fix: impl Into<String>) -> Self {
        Self { part, cause: cause.into(), fix: fix.into() }
    }

    pub fn of(part: Part, refusal: Refusal) -> Self {
        Self::new(part, refusal.message, refusal.hint.unwrap_or("hailer doctor".into()))
    }

    /// True if nothing can be stored.
    pub(crate) fn stops_mail(&self) -> bool {
        matches!(self.part, Part::Disk | Part::Store)
    }
}

pub(crate) const MEND_NOTIFIER: &str = "mend it in config.toml, then run `hailer notify test`";

impl Hailer {
    /// It waits for nothing, so `send` can afford it.
    pub(crate) fn suspended_daemon(&self) -> Option<Fault> {
        of_answer(&self.home, daemon::is_suspended(&self.home).then_some(Answer::Suspended)?)
    }
}

/// Starts the daemon after a refusal that the human must hear of, since only it can push to them.
pub fn call_daemon(home: &Home, world: &dyn World, refusal: &Refusal) {
    let is_lost = || !home.store_file().exists() && home.has_had_mail();
    if refusal.code.is_storage() && (is_lost() || of_disk(home, world).is_some()) {
        // The caller has its own refusal to show.
        keep(home, || home.load_config().config, world).ok();
    }
}

/// Saves the config as the last good one, unless it or one of its notifiers has a fault.
pub fn keep_good_config(home: &Home) {
    home.keep_good_config(|config| of_notifiers(&Configured, home, config).is_empty());
}

pub(crate) fn of_disk(home: &Home, world: &dyn World) -> Option<Fault> {
    let refusal = home.try_writing(world.in_sandbox()).err()?;
    Some(Fault::of(Part::Disk, refusal.so("no mail can be stored and no deadline kept")))
}

pub(crate) fn of_notifiers(reach: &dyn Reach, home: &Home, config: &Config) -> Vec<Fault> {
    let slots = reach.notifiers(home, config).into_iter();
    let causes = slots.filter_map(|slot| Some(format!("{}: {}", slot.label, slot.notifier.err()?)));
    causes.map(|cause| Fault::new(Part::Notifier, cause, MEND_NOTIFIER)).collect()
}

/// For a daemon that is there and does nothing.
pub(crate) fn of_answer(home: &Home, answer: Answer) -> Option<Fault> {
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
