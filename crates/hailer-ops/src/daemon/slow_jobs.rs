//! Jobs that may be slow. The daemon's loop hands each to a thread, so that it holds up no timer.

use hailer_core::Timestamp;
use hailer_core::time::between;
use hailer_store::{AgentId, Job};

use crate::base::daemon::{SlowJob, Task, note_waking};
use crate::human::escalate::escalate;
use crate::human::phone::listen_to_phone;
use crate::human::watchdog::check::check_watchdog;
use crate::mail::typed::type_doorbell;
use crate::team::check::run_checks;
use crate::{Hailer, Result};

impl Hailer {
    pub fn take_slow_jobs(&mut self) -> Vec<SlowJob> {
        std::mem::take(&mut self.slow_jobs)
    }

    pub fn do_slow_job(&mut self, SlowJob { job, subject }: SlowJob) -> Result<()> {
        match job {
            Job::Wake => type_doorbell(self, AgentId(subject)),
            Job::Climb => escalate(self),
            Job::Listen => listen_to_phone(self, subject),
            Job::Watchdog => check_watchdog(self, subject),
            Job::Check => run_checks(self, AgentId(subject)),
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

/// Leaves the job to a thread. Its timer stays set, so it is done again if that fails or dies.
pub(super) fn put_off(hailer: &mut Hailer, Task { job, subject }: Task) -> Result<()> {
    hailer.write(|work| {
        let again = work.now + work.config.daemon_safety_net;
        Ok(work.set_timer(job, subject, Some(again), work.now)?)
    })?;
    hailer.slow_jobs.push(SlowJob { job, subject });
    Ok(())
}
