//! The thread on which the daemon looks for faults of its own and tells the human, since either may be slow.

use std::rc::Rc;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use hailer_host::home::Home;
use hailer_host::home::signal::Topic;
use hailer_host::world::Machine;
use hailer_ops::needs::health::Teller;
use tracing::warn;

use super::Failures;

#[derive(Default)]
pub struct Health {
    teller: Arc<Mutex<Teller>>,
    /// When the latest look began, and what was failing then.
    latest: Option<(Instant, Vec<String>)>,
}

impl Health {
    /// A look holds the teller until it ends, even by a panic.
    fn is_looking(&self) -> bool {
        Arc::strong_count(&self.teller) > 1
    }

    pub fn keeps_daemon(&self) -> bool {
        self.is_looking() || self.teller.lock().is_ok_and(|teller| teller.must_look_again())
    }

    /// Starts a look `every` so often, and when what is failing changes. Returns the time until the next.
    pub fn look_if_due(&mut self, home: &Home, failures: &Failures, every: Duration) -> Duration {
        let failing = failures.lasting();
        let unchanged = self.latest.as_ref().filter(|(_, before)| *before == failing);
        if let Some(left) = unchanged.and_then(|(at, _)| every.checked_sub(at.elapsed())) {
            return left;
        }
        if !self.is_looking() {
            self.latest = Some((Instant::now(), failing.clone()));
            let (teller, own_home) = (self.teller.clone(), home.clone());
            let started = std::thread::Builder::new().spawn(move || {
                let mut held = teller.lock().unwrap_or_else(PoisonError::into_inner);
                held.look(&own_home, Rc::new(Machine), failing);
                drop(held);
                drop(teller);
                // The loop may be waiting for this in order to leave.
                own_home.signal(Topic::Daemon);
            });
            started.inspect_err(|error| warn!(target: "daemon", "{error}")).ok();
        }
        every
    }
}
