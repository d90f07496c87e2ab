//! The daemon's threads for slow jobs: one for each job, for as long as that keeps falling due.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use hailer_host::home::Home;
use hailer_ops::Hailer;
use hailer_ops::base::daemon::SlowJob;
use hailer_ops::daemon::Memory;
use tracing::warn;

use crate::daemon::{Failures, reopen};

/// The slow jobs under way, each with whether it has fallen due again meanwhile.
#[derive(Default, Clone)]
pub struct SlowJobs {
    under_way: Arc<Mutex<HashMap<SlowJob, bool>>>,
    /// What all of the daemon's threads share.
    pub memory: Arc<Memory>,
}

impl SlowJobs {
    fn under_way(&self) -> MutexGuard<'_, HashMap<SlowJob, bool>> {
        self.under_way.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn is_typing(&self) -> bool {
        self.under_way().keys().any(|slow_job| slow_job.is_typing())
    }

    pub fn start_due(&self, hailer: &mut Hailer, failures: &Failures) {
        for slow_job in hailer.take_slow_jobs() {
            match self.under_way().entry(slow_job) {
                // The agent's timer decides on each try at typing.
                Entry::Occupied(mut again) => *again.get_mut() = !slow_job.is_typing(),
                Entry::Vacant(place) => {
                    let (all, home, failures) =
                        (self.clone(), hailer.home().clone(), failures.clone());
                    match std::thread::Builder::new()
                        .spawn(move || all.work(&home, slow_job, &failures))
                    {
                        Ok(_) => drop(place.insert_entry(false)),
                        Err(error) => warn!(target: "daemon", "{error}"),
                    }
                }
            }
        }
    }

    fn work(&self, home: &Home, slow_job: SlowJob, failures: &Failures) {
        loop {
            failures.attempt(&slow_job.to_string(), || {
                let mut hailer = reopen(home)?;
                hailer.note_awake(&self.memory)?;
                hailer.do_slow_job(slow_job)
            });
            let mut under_way = self.under_way();
            if under_way.insert(slow_job, false) != Some(true) {
                under_way.remove(&slow_job);
                return;
            }
        }
    }
}
