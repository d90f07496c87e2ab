//! Jobs that may be slow. The daemon's loop hands each to a thread, so that it holds up no timer.

use hailer_core::Timestamp;
use hailer_core::time::between;
use hailer_store::{Job, Timer};

use crate::{Hailer, Result};

/// Doing one that is not due does no harm. It sets its own next timer.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Chore {
    job: Job,
    subject: i64,
}

impl Hailer {
    /// Leaves the job to a thread. Its timer stays set, so it is done again if that fails or dies.
    pub(crate) fn put_off(&mut self, timer: &Timer) -> Result<()> {
        let Timer { job, subject, .. } = *timer;
        self.write(|work| {
            let again = work.now + work.config.daemon_safety_net;
            Ok(work.set_timer(job, subject, Some(again), work.now)?)
        })?;
        self.chores.push(Chore { job, subject });
        Ok(())
    }

    pub fn take_chores(&mut self) -> Vec<Chore> {
        std::mem::take(&mut self.chores)
    }

    pub fn do_chore(&mut self, Chore { job, subject }: Chore) -> Result<()> {
        match job {
            Job::Climb => self.climb_ladder(),
            Job::Listen => self.listen_to_phone(subject),
            Job::Watchdog => self.check_watchdog(subject),
            _ => Ok(()),
        }
    }

    /// If the daemon's loop has stood still since `last`, as in sleep, that time counts against nobody.
    pub fn allow_for_sleep(&mut self, last: Timestamp) -> Result<()> {
        if between(last, self.now()) <= self.config.daemon_safety_net + self.config.daemon_sleep {
            return Ok(());
        }
        // The end of a pause allows for all of it.
        self.write(|work| {
            Ok(work.paused()?.map_or_else(|| work.discount(last, work.now), |_| Ok(()))?)
        })
    }
}
