//! Waiting for SQLite's locks, which can only be tried again and again.
//!
//! SQLite's own handler backs off to 100 ms, which starves one writer among many. But many that try often leave the
//! holder no time to run. So a writer that has waited a little sleeps in a queue, whose first alone tries often.

use std::cell::RefCell;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

const TRIES_BEFORE_QUEUE: i32 = 2;
/// Those in the queue still try this often, since its first may have been suspended.
const SELDOM: Duration = Duration::from_millis(250);

#[derive(Default)]
struct Wait {
    limit: Duration,
    since: Option<Instant>,
    place: Place,
}

/// The queue is that for an `flock` of the store's folder.
#[derive(Default)]
enum Place {
    #[default]
    Apart,
    Before(PathBuf),
    Queued(Receiver<File>),
    First {
        _lock: File,
    },
}

thread_local! {
    /// SQLite's busy handler can capture nothing.
    static WAIT: RefCell<Wait> = RefCell::default();
}

/// Sets how long this thread's next statements wait.
pub(crate) fn wait_up_to(limit: Duration) {
    WAIT.set(Wait { limit, ..Wait::default() });
}

/// Runs the statement that takes the write lock of that store.
pub(crate) fn in_turn<T>(store: &Path, begin: impl FnOnce() -> T) -> T {
    WAIT.with_borrow_mut(|wait| wait.place = Place::Before(store.with_file_name(".")));
    let begun = begin();
    WAIT.with_borrow_mut(|wait| wait.place = Place::Apart);
    begun
}

/// An `flock` cannot time out, so a thread waits for it.
fn join_queue(folder: &Path) -> Option<Place> {
    let (folder, (sender, receiver)) = (File::open(folder).ok()?, mpsc::channel());
    let wait = move || folder.lock().map(|()| sender.send(folder).is_ok());
    std::thread::Builder::new().spawn(wait).ok().map(|_| Place::Queued(receiver))
}

/// SQLite's busy handler: pauses, and says whether to try again.
pub(crate) fn pause(tries: i32) -> bool {
    WAIT.with_borrow_mut(|Wait { limit, since, place }| {
        let since = *since.insert(since.filter(|_| tries > 0).unwrap_or_else(Instant::now));
        if let (Place::Before(folder), TRIES_BEFORE_QUEUE..) = (&*place, tries) {
            *place = join_queue(folder).unwrap_or_default();
        }
        let doublings = match place {
            Place::Queued(turn) => {
                match turn.recv_timeout(SELDOM.min(limit.saturating_sub(since.elapsed()))) {
                    Ok(_lock) => *place = Place::First { _lock },
                    Err(RecvTimeoutError::Disconnected) => *place = Place::Apart,
                    Err(RecvTimeoutError::Timeout) => {}
                }
                return since.elapsed() < *limit;
            }
            Place::First { .. } => 1,
            Place::Apart | Place::Before(_) => tries.clamp(0, 4),
        };
        std::thread::sleep(Duration::from_micros(100 << doublings));
        since.elapsed() < *limit
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Options, Store};

    #[test]
    fn a_writer_gets_past_a_suspended_first_of_the_queue_and_gives_up_at_its_limit() {
        let folder = tempfile::tempdir().unwrap();
        let open = |lock_wait| {
            Store::open(&folder.path().join("store.db"), Options { sync: false, lock_wait })
                .unwrap()
        };
        let (mut holder, mut hasty, mut patient) =
            (open(Duration::ZERO), open(SELDOM), open(Duration::from_secs(60)));
        let first = File::open(folder.path()).unwrap();
        first.lock().unwrap();
        let held = holder.write().unwrap();
        std::thread::scope(|scope| {
            let waiting = scope.spawn(move || patient.write().is_ok());
            assert!(hasty.write().is_err());
            drop(held);
            assert!(waiting.join().unwrap());
        });
    }
}
