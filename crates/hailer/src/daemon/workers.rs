//! The threads that run the timers' jobs. One does them in order, and another joins when that one is held up,
//! as by a client that is frozen.

use std::collections::{HashSet, VecDeque};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use hailer_host::home::Home;
use hailer_host::home::signal::Topic;
use hailer_host::os::patience::Patience;
use hailer_ops::Hailer;
use hailer_ops::base::daemon::Task;
use tracing::warn;

use super::{Failures, reopen};
use crate::slow_jobs::SlowJobs;

/// How long the queue may stand still before another thread joins.
const HELD_UP: Duration = Duration::from_millis(50);
const MOST_THREADS: usize = 64;
/// How long a thread waits for another job before it ends.
const LINGER: Duration = Duration::from_secs(5);
/// What clients that do not answer may cost one job in all.
const PATIENCE: Duration = Duration::from_secs(15);

#[derive(Default)]
struct Queue {
    waiting: VecDeque<Task>,
    /// Those that wait, and those that are being done.
    under_way: HashSet<Task>,
    threads: usize,
    /// When a job was last taken, or a thread started.
    moved_at: Option<Instant>,
}

struct Shared {
    queue: Mutex<Queue>,
    added: Condvar,
    home: Home,
    failures: Failures,
    slow_jobs: SlowJobs,
}

pub struct Workers(Arc<Shared>);

impl Workers {
    pub fn new(home: &Home, failures: &Failures, slow_jobs: &SlowJobs) -> Self {
        let (home, failures, slow_jobs) = (home.clone(), failures.clone(), slow_jobs.clone());
        let (queue, added) = Default::default();
        Self(Arc::new(Shared { queue, added, home, failures, slow_jobs }))
    }

    pub fn under_way(&self) -> HashSet<Task> {
        self.0.queue().under_way.clone()
    }

    pub fn is_idle(&self) -> bool {
        self.0.queue().under_way.is_empty()
    }

    pub fn add(&self, task: Task) {
        let mut queue = self.0.queue();
        queue.under_way.insert(task);
        queue.waiting.push_back(task);
    }

    /// Sees that the queue moves. Returns the time until it must be looked at again.
    pub fn staff(&self) -> Option<Duration> {
        let mut queue = self.0.queue();
        queue.waiting.front()?;
        let is_held_up = queue.moved_at.is_none_or(|at| at.elapsed() >= HELD_UP);
        if queue.threads > queue.under_way.len() - queue.waiting.len() {
            self.0.added.notify_one();
        } else if queue.threads == 0 || (is_held_up && queue.threads < MOST_THREADS) {
            let shared = self.0.clone();
            match std::thread::Builder::new().spawn(move || shared.work()) {
                Ok(_) => {
                    (queue.threads, queue.moved_at) = (queue.threads + 1, Some(Instant::now()))
                }
                Err(error) => warn!(target: "daemon", "{error}"),
            }
        }
        Some(HELD_UP)
    }
}

impl Shared {
    fn queue(&self) -> MutexGuard<'_, Queue> {
        self.queue.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn take(&self) -> Option<Task> {
        let waited =
            self.added.wait_timeout_while(self.queue(), LINGER, |it| it.waiting.is_empty());
        let mut queue = waited.unwrap_or_else(PoisonError::into_inner).0;
        let task = queue.waiting.pop_front();
        match task {
            Some(_) => queue.moved_at = Some(Instant::now()),
            None => queue.threads -= 1,
        }
        task
    }

    fn work(&self) {
        let mut kept: Option<Hailer> = None;
        while let Some(task) = self.take() {
            let _patience = Patience::of(PATIENCE);
            // After a failure the store is opened afresh.
            kept = self.failures.attempt(&task.to_string(), || {
                let mut hailer = kept.take().map_or_else(|| reopen(&self.home), Ok)?;
                hailer.reload_config();
                hailer.run_task_with(task, &self.slow_jobs.memory).map(|()| hailer)
            });
            kept.iter_mut().for_each(|hailer| self.slow_jobs.start_due(hailer, &self.failures));
            let mut queue = self.queue();
            queue.under_way.remove(&task);
            if queue.waiting.is_empty() {
                drop(queue);
                self.home.signal(Topic::Daemon);
            }
        }
    }
}
