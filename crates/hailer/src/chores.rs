//! The daemon's threads for slow jobs: one for each chore, for as long as that keeps falling due.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use hailer_host::home::Home;
use hailer_ops::Hailer;
use hailer_ops::chores::Chore;
use hailer_ops::daemon::Memory;

use crate::daemon::{Failures, reopen};

/// The chores under way, each with whether it has fallen due again meanwhile.
#[derive(Default, Clone)]
pub struct Chores {
    under_way: Arc<Mutex<HashMap<Chore, bool>>>,
    /// What all of the daemon's threads share.
    pub memory: Arc<Memory>,
}

impl Chores {
    fn under_way(&self) -> MutexGuard<'_, HashMap<Chore, bool>> {
        self.under_way.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn is_typing(&self) -> bool {
        self.under_way().keys().any(|chore| chore.is_typing())
    }

    pub fn start_due(&self, hailer: &mut Hailer, failures: &Failures) {
        for chore in hailer.take_chores() {
            match self.under_way().entry(chore) {
                // The agent's timer decides on each try at typing.
                Entry::Occupied(mut again) => *again.get_mut() = !chore.is_typing(),
                Entry::Vacant(place) => {
                    let (all, home, failures) =
                        (self.clone(), hailer.home().clone(), failures.clone());
                    match std::thread::Builder::new()
                        .spawn(move || all.work(&home, chore, &failures))
                    {
                        Ok(_) => drop(place.insert_entry(false)),
                        Err(error) => hailer.home().log("daemon", &error),
                    }
                }
            }
        }
    }

    fn work(&self, home: &Home, chore: Chore, failures: &Failures) {
        loop {
            failures.attempt(&chore.to_string(), || {
                let mut hailer = reopen(home)?;
                hailer.note_awake(&self.memory)?;
                hailer.do_chore(chore)
            });
            let mut under_way = self.under_way();
            if under_way.insert(chore, false) != Some(true) {
                under_way.remove(&chore);
                return;
            }
        }
    }
}
