//! The one table of timers. The daemon owns it, and killing the daemon loses none.

mod clock;

use hailer_core::{Timestamp, words};

use crate::column::micros;
use crate::{Result, Tx};

words! {
    /// What the daemon does when a timer is due. The job sets its next timer, or clears it.
    pub enum Job {
        /// Rings an agent, follows its deliveries and reports its unheard mail. The subject is the agent.
        Wake = "tend",
        /// Looks whether an agent is stuck, and tells of it. The subject is the agent.
        Need = "need",
        /// Looks at who is listening, and reports absences and returns. The subject is the room.
        Roster = "roster",
        /// Reads presence, and moves each page up the human's ladder. It has no subject.
        Climb = "climb",
        /// Fetches answers from the phone. The subject is the notifier's place in the config.
        Listen = "listen",
        /// Checks a watchdog, which is the subject.
        Watchdog = "watchdog",
        /// Sifts events for a watcher, looks at its agents and mails what is due. The subject is the watcher.
        Pace = "pace",
        /// Restarts a supervised agent, retries its turn or waits out its usage limit. The subject is the agent.
        Supervise = "supervise",
        /// Runs the check of a task that an agent has called done. The subject is the agent.
        Check = "check",
        /// Waits for a phone call to end, and passes on what came of it. The subject is the call.
        Call = "call",
        Schedule = "schedule",
        /// Looks at the agents, and logs what their hooks do not tell. It has no subject.
        Observe = "observe",
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Timer {
    pub job: Job,
    pub subject: i64,
    pub due_at: Timestamp,
}

impl Tx<'_> {
    /// Sets the job's one timer for that subject, or clears it.
    pub fn set_timer(
        &self,
        job: Job,
        subject: i64,
        due_at: Option<Timestamp>,
        now: Timestamp,
    ) -> Result<()> {
        match due_at {
            Some(due_at) => self.run(
                "REPLACE INTO timers VALUES (?, ?, ?, ?)",
                (job.as_str(), subject, micros(due_at), micros(now)),
            ),
            None => self
                .run("DELETE FROM timers WHERE job = ? AND subject = ?", (job.as_str(), subject)),
        }
        .map(|rows| self.count_timers(rows))
    }

    pub(crate) fn count_timers(&self, rows: usize) {
        self.unremarkable.update(|count| count + rows as u64);
    }

    /// False for a write that has only moved timers, as a round of the daemon's that finds nothing does.
    pub fn changed_more_than_timers(&self) -> bool {
        self.sql.total_changes() > self.unremarkable.get()
    }

    /// Makes the timer due no later than `due_at`.
    pub fn hasten_timer(
        &self,
        job: Job,
        subject: i64,
        due_at: Timestamp,
        now: Timestamp,
    ) -> Result<()> {
        self.run(
            "INSERT INTO timers VALUES (?1, ?2, ?3, ?4)
             ON CONFLICT DO UPDATE SET due_at = min(due_at, ?3), set_at = max(set_at, ?4)",
            (job.as_str(), subject, micros(due_at), micros(now)),
        )
        .map(|rows| self.count_timers(rows))
    }

    /// When the timer was last set or hastened.
    pub fn timer_set_at(&self, job: Job, subject: i64) -> Result<Option<Timestamp>> {
        let sql = "SELECT set_at FROM timers WHERE job = ? AND subject = ?";
        Ok(self.first(sql, (job.as_str(), subject), |row| Ok(row.time().ok()))?.flatten())
    }

    /// Every timer, soonest first. One that was set after `now` is due now: the clock has been set back.
    pub fn timers(&self, now: Timestamp) -> Result<Vec<Timer>> {
        let sql =
            "SELECT job, subject, iif(set_at > ?1, ?1, due_at) AS due FROM timers ORDER BY due";
        let timers = self.all(sql, [micros(now)], |row| {
            // One bad row must not stop the others. A job that is run early sets its timer afresh.
            let (job, subject, due_at) = (row.word(), row.get(), row.time().unwrap_or(now));
            Ok(job.ok().zip(subject.ok()).map(|(job, subject)| Timer { job, subject, due_at }))
        })?;
        Ok(timers.into_iter().flatten().collect())
    }
}
