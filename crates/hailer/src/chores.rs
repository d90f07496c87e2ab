//! The daemon's threads for slow jobs: one for each chore, for as long as that keeps falling due.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::rc::Rc;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use hailer_host::home::Home;
use hailer_host::world::Machine;
use hailer_ops::Hailer;
use hailer_ops::chores::Chore;

/// The chores under way, each with whether it has fallen due again meanwhile.
#[derive(Default, Clone)]
pub struct Chores(Arc<Mutex<HashMap<Chore, bool>>>);

impl Chores {
    fn under_way(&self) -> MutexGuard<'_, HashMap<Chore, bool>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn is_typing(&self) -> bool {
        self.under_way().keys().any(|chore| chore.is_typing())
    }

    pub fn start_due(&self, hailer: &mut Hailer) {
        for chore in hailer.take_chores() {
            match self.under_way().entry(chore) {
                // The agent's timer decides on each try at typing.
                Entry::Occupied(mut again) => *again.get_mut() = !chore.is_typing(),
                Entry::Vacant(place) => {
                    let (all, home) = (self.clone(), hailer.home().clone());
                    match std::thread::Builder::new().spawn(move || all.work(&home, chore)) {
                        Ok(_) => drop(place.insert_entry(false)),
                        Err(error) => hailer.home().log("daemon", &error),
                    }
                }
            }
        }
    }

    fn work(&self, home: &Home, chore: Chore) {
        loop {
            // A panic must not leave the chore marked as under way for ever.
            let done = std::panic::catch_unwind(|| {
                // Opening would bring back a home that has been removed.
                if !home.store_file().exists() {
                    return Ok(());
                }
                Hailer::open(home.clone(), home.load_config().config, Rc::new(Machine))?
                    .do_chore(chore)
            });
            match done {
                Ok(Ok(())) => {}
                Ok(Err(fault)) => home.log("daemon", &format_args!("{chore:?}: {fault}")),
                Err(_) => home.log("daemon", &format_args!("{chore:?} panicked")),
            }
            let mut under_way = self.under_way();
            if under_way.insert(chore, false) != Some(true) {
                under_way.remove(&chore);
                return;
            }
        }
    }
}
