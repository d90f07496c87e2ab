//! What the daemon has failed at: each thing is tried again ever more slowly, and is a fault if it keeps failing.

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use hailer_core::{ErrorCode, Refusal, refusal};
use hailer_ops::Result;
use tracing::warn;

const FIRST_PAUSE: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_secs(8);
/// This many failures in a row are a fault.
const LASTING: u32 = 3;
/// What has not been tried for this long is no longer wanted.
const STALE: Duration = Duration::from_secs(120);

struct Failure {
    refusal: Refusal,
    count: u32,
    at: Instant,
    is_taken: bool,
}

/// By what was tried, in words that follow "cannot".
#[derive(Clone, Default)]
pub struct Failures {
    all: Arc<Mutex<BTreeMap<String, Failure>>>,
}

impl Failures {
    fn all(&self) -> MutexGuard<'_, BTreeMap<String, Failure>> {
        self.all.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// How long until it may be tried again.
    pub fn pause(&self, what: &str) -> Duration {
        self.all().get(what).map_or(Duration::ZERO, |it| {
            let pause = FIRST_PAUSE * (1 << (it.count - 1).min(8));
            pause.min(LONGEST_PAUSE).saturating_sub(it.at.elapsed())
        })
    }

    /// `None` if it fails or panics, or has done so too lately to be tried.
    pub fn attempt<T>(&self, what: &str, act: impl FnOnce() -> Result<T>) -> Option<T> {
        if !self.pause(what).is_zero() {
            return None;
        }
        let panicked = |_| Err(refusal!(Panic, "it panicked"));
        match catch_unwind(AssertUnwindSafe(act)).unwrap_or_else(panicked) {
            Ok(done) => {
                self.all().remove(what);
                Some(done)
            }
            Err(refusal) => {
                warn!(target: "daemon", "cannot {what}: {refusal}");
                let mut all = self.all();
                let count = all.get(what).map_or(1, |it| it.count.saturating_add(1));
                let failure = Failure { refusal, count, at: Instant::now(), is_taken: false };
                all.insert(what.to_owned(), failure);
                None
            }
        }
    }

    /// A failure with that code, if there has been one since this was last asked.
    pub fn take(&self, code: ErrorCode) -> Option<Refusal> {
        let mut all = self.all();
        let new = all.values_mut().filter(|it| it.refusal.code == code && !it.is_taken);
        new.fold(None, |_, it| {
            it.is_taken = true;
            Some(it.refusal.clone())
        })
    }

    pub fn forget_all(&self) {
        self.all().clear();
    }

    /// A line for each of the first few that keep failing.
    pub fn lasting(&self) -> Vec<String> {
        let mut all = self.all();
        all.retain(|_, it| it.at.elapsed() < STALE);
        let lasting = all.iter().filter(|(_, it)| it.count >= LASTING).take(5);
        lasting.map(|(what, it)| format!("the daemon cannot {what}: {}", it.refusal)).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_is_a_failure_of_that_one_thing() {
        let failures = Failures::default();
        assert_eq!(failures.attempt("count", || -> Result<u8> { panic!("a bug") }), None);
        assert_eq!(failures.attempt("add", || Ok(1)), Some(1));
        assert!(
            failures.take(ErrorCode::Panic).is_some() && failures.take(ErrorCode::Panic).is_none()
        );
    }
}
