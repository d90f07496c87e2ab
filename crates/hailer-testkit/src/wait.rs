//! Waiting for a condition, with a deadline.

use std::time::{Duration, Instant};

/// How long a wait lasts unless it says otherwise. Only a failing test spends it.
pub const PATIENCE: Duration = Duration::from_secs(45);

/// Polls until `probe` gives a value. Panics, naming `what`, after [`PATIENCE`].
#[track_caller]
pub fn eventually<T>(what: &str, probe: impl FnMut() -> Option<T>) -> T {
    eventually_within(PATIENCE, what, probe)
}

/// [`eventually`], with its own deadline.
#[track_caller]
pub fn eventually_within<T>(limit: Duration, what: &str, probe: impl FnMut() -> Option<T>) -> T {
    match poll(limit, probe) {
        Some(found) => found,
        None => panic!("waited {limit:?} in vain for {what}"),
    }
}

/// [`eventually`], for a plain condition.
#[track_caller]
pub fn until(what: &str, mut holds: impl FnMut() -> bool) {
    eventually(what, || holds().then_some(()));
}

pub(crate) fn poll<T>(limit: Duration, mut probe: impl FnMut() -> Option<T>) -> Option<T> {
    let start = Instant::now();
    loop {
        let waited = start.elapsed();
        let found = probe();
        if found.is_some() || waited >= limit {
            return found;
        }
        std::thread::sleep(
            (waited / 4).clamp(Duration::from_micros(500), Duration::from_millis(40)),
        );
    }
}
