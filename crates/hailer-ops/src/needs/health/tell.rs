//! The daemon tells the human of each fault once: on their screen, and by a push once they are away.
//!
//! Nothing here needs a write to succeed, since the fault may be that none does.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use hailer_core::human::escalation::DAY;
use hailer_core::human::presence::State;
use hailer_core::human::push::Push;
use hailer_core::time::between;
use hailer_core::{Config, Priority, Timestamp};
use hailer_host::home::Home;
use hailer_host::home::signal::Topic;
use hailer_host::world::World;
use hailer_reach::{Configured, Reach};
use serde::{Deserialize, Serialize};
use tracing::warn;

use super::{FAILING, of_config, of_failing, storage_fault};
use crate::Hailer;
use crate::base::fault::{Fault, Part, keep_good_config, of_disk, of_notifiers};
use crate::human::{presence, push};

const NOTE: &str = "human/told";
const TITLE: &str = "hailer cannot work as it should";
/// The most pushes in a day, for a fault that comes and goes. The usual budget needs a write.
const MOST_PUSHES: usize = 10;

/// Kept in a note when that can be written, so that the next daemon repeats nothing.
#[derive(Debug, Default, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default)]
struct Told {
    /// The parts that are at fault, each with whether that has been pushed.
    pushed: BTreeMap<Part, bool>,
    pushed_at: Vec<Timestamp>,
}

#[derive(Debug, Default)]
pub struct Teller {
    told: Option<Told>,
    /// The notifiers that have refused for good since a fault last began.
    refused_by: BTreeSet<String>,
    failures: u32,
    retry_at: Option<Timestamp>,
    had_storage_fault: bool,
}

impl Teller {
    /// True until the first look, and while nothing can be stored: the daemon then has no other reason to stay.
    pub fn must_look_again(&self) -> bool {
        self.told.is_none() || self.had_storage_fault
    }

    /// Looks for faults, and tells of the new ones. `failing` is what the daemon keeps failing at.
    pub fn look(&mut self, home: &Home, world: Rc<dyn World>, mut failing: Vec<String>) {
        keep_good_config(home);
        let loaded = home.load_config();
        let (config, mut is_paused) = (&loaded.config, false);
        let storage = match Hailer::reopen(home.clone(), config.clone(), world.clone()) {
            Ok(mut hailer) => {
                is_paused = hailer.switch().is_ok_and(|switch| switch.paused);
                storage_fault(&mut hailer)
            }
            Err(refusal) => of_disk(home, &*world).or(Some(Fault::of(Part::Store, refusal))),
        };
        // Every job fails for that one cause, and then needs a moment to be tried again.
        if std::mem::replace(&mut self.had_storage_fault, storage.is_some()) || storage.is_some() {
            failing.clear();
        }
        if home.read_note::<Vec<String>>(FAILING).unwrap_or_default() != failing {
            home.write_note(FAILING, &failing).ok();
        }
        let mut faults: Vec<_> = storage.into_iter().chain(of_failing(failing)).collect();
        faults.extend(of_config(home, &loaded));
        faults.extend(of_notifiers(&Configured, home, config));

        let before = self.told.take().or_else(|| home.read_note(NOTE)).unwrap_or_default();
        let mut told = before.clone();
        told.pushed.retain(|part, _| faults.iter().any(|fault| fault.part == *part));
        if !is_paused {
            self.tell(&mut told, &faults, home, config, &*world);
        }
        if told != before {
            home.signal(Topic::Web);
        }
        if home.read_note::<Told>(NOTE).unwrap_or_default() != told {
            home.write_note(NOTE, &told).ok();
        }
        self.told = Some(told);
    }

    fn tell(
        &mut self,
        told: &mut Told,
        faults: &[Fault],
        home: &Home,
        config: &Config,
        world: &dyn World,
    ) {
        let new: Vec<_> = faults.iter().filter(|it| !told.pushed.contains_key(&it.part)).collect();
        if !new.is_empty() {
            new.iter()
                .for_each(|fault| warn!(target: "health", about = %fault.part, "{}", fault.cause));
            told.pushed.extend(new.iter().map(|fault| (fault.part, false)));
            (self.refused_by, self.failures, self.retry_at) = Default::default();
            if config.ladder_show {
                Configured.show(home, &push_of(&new, true));
            }
        }
        let now = world.now();
        told.pushed_at.retain(|&at| at <= now && between(at, now) < DAY);
        let mut due: Vec<_> = faults.iter().filter(|it| !told.pushed[&it.part]).collect();
        // With no earlier ones, no notifier has ceased to work by a change of the file.
        due.retain(|it| it.part != Part::Notifier || !config.earlier_notifiers.is_empty());
        let must_wait = self.retry_at.is_some_and(|at| at > now && at <= now + DAY);
        let mut slots = push::notifiers_to_try(&Configured, home, config);
        slots.retain(|slot| slot.notifier.is_ok() && !self.refused_by.contains(&slot.key));
        if due.is_empty() || slots.is_empty() || must_wait || told.pushed_at.len() >= MOST_PUSHES {
            return;
        }
        match presence::presence_in(home, config, world).state {
            State::Away => {}
            // Reading a keyboard takes a scratch file, and `hailer away` a write.
            State::Unknown if due.iter().any(|fault| fault.part == Part::Disk) => {}
            _ => return,
        }
        match push::push_unrecorded(&slots, &push_of(&due, config.push_text)) {
            Ok(_) => {
                told.pushed.extend(due.iter().map(|fault| (fault.part, true)));
                told.pushed_at.push(now);
            }
            Err(failures) => {
                let mut pause = config.push_retry.saturating_mul(1 << self.failures.min(16));
                pause = pause.min(config.push_retry_limit);
                for (slot, failure) in failures {
                    warn!(target: "push", "{}: {failure}", slot.label);
                    self.refused_by.extend(failure.retry.is_none().then(|| slot.key.clone()));
                    pause = pause.max(failure.retry.unwrap_or_default());
                }
                (self.failures, self.retry_at) = (self.failures + 1, Some(now + pause));
            }
        }
    }
}

/// A cause may quote the user's files, so it goes only `with_text`.
fn push_of(faults: &[&Fault], with_text: bool) -> Push {
    let line = |fault: &&Fault| match with_text {
        true => format!("{}. Fix: {}", fault.cause, fault.fix),
        false => format!("The fault is in its {}; `hailer doctor` says more.", fault.part),
    };
    let mut lines: Vec<_> = faults.iter().map(line).collect();
    lines.dedup();
    let is_grave = faults.iter().any(|fault| fault.stops_mail());
    let title = if is_grave { "hailer cannot store mail" } else { TITLE };
    Push::plain(title, &lines.join("\n"), Priority::Medium)
}
