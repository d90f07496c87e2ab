//! Jobs that may be slow. The daemon's loop hands each to a thread, so that it holds up no timer.

use hailer_core::Timestamp;
use hailer_core::time::between;
use hailer_host::home::Home;
use hailer_store::{AgentId, Job};

use crate::daemon::Task;
use crate::{Hailer, Result};

const WOKE: &str = "human/woke";

/// Doing one that is not due does no harm. It sets its own next timer.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct SlowJob {
    job: Job,
    subject: i64,
}

impl SlowJob {
    /// The slow part of waking an agent: one try at the typed route.
    pub(crate) fn typing(agent: AgentId) -> Self {
        Self { job: Job::Wake, subject: agent.0 }
    }

    pub fn is_typing(self) -> bool {
        self.job == Job::Wake
    }
}

/// Words that follow "cannot". They differ from those of its timer, which fails or succeeds by itself.
impl std::fmt::Display for SlowJob {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.is_typing() {
            true => write!(f, "type at agent {}", self.subject),
            false => write!(f, "{} to the end", Task { job: self.job, subject: self.subject }),
        }
    }
}

impl Hailer {
    /// Leaves the job to a thread. Its timer stays set, so it is done again if that fails or dies.
    pub(crate) fn put_off(&mut self, Task { job, subject }: Task) -> Result<()> {
        self.write(|work| {
            let again = work.now + work.config.daemon_safety_net;
            Ok(work.set_timer(job, subject, Some(again), work.now)?)
        })?;
        self.slow_jobs.push(SlowJob { job, subject });
        Ok(())
    }

    pub fn take_slow_jobs(&mut self) -> Vec<SlowJob> {
        std::mem::take(&mut self.slow_jobs)
    }

    pub fn do_slow_job(&mut self, SlowJob { job, subject }: SlowJob) -> Result<()> {
        match job {
            Job::Wake => self.type_doorbell(AgentId(subject)),
            Job::Climb => self.climb_ladder(),
            Job::Listen => self.listen_to_phone(subject),
            Job::Watchdog => self.check_watchdog(subject),
            _ => Ok(()),
        }
    }

    /// Brings `awake_at` up to date. If the daemon has stood still since, as in sleep, that time counts
    /// against nobody.
    pub fn allow_for_sleep(&mut self, awake_at: &mut Timestamp) -> Result<()> {
        let now = self.now();
        if between(*awake_at, now) > self.config.daemon_safety_net + self.config.daemon_sleep {
            self.write(|work| {
                // The end of a pause allows for all of it.
                if work.paused()?.is_none() {
                    work.discount(*awake_at, now)?;
                }
                note_waking(work.home, now)
            })?;
        }
        *awake_at = now;
        Ok(())
    }
}

pub(crate) fn note_waking(home: &Home, now: Timestamp) -> Result<()> {
    home.write_note(WOKE, &now)
}

/// When the machine last woke from sleep, or a pause ended. A slow job's thread has no memory of its own.
pub(crate) fn woke_at(home: &Home) -> Option<Timestamp> {
    home.read_note(WOKE)
}
