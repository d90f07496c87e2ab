//! The daemon's work: run the timers that are due, and know when it is no longer needed.

mod pause;
mod rounds;
mod slow_jobs;

use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use hailer_core::Timestamp;
use hailer_store::{AgentId, Job, RoomId, Timer};
use rounds::make_round;
use slow_jobs::put_off;

use crate::base::daemon::{Rings, Rounds, Task};
use crate::human::calls::follow::follow_call;
use crate::mail::inject::find_mail_to_inject;
use crate::mail::wake::wake_agent;
use crate::needs::follow::follow_need;
use crate::team::review::review_roster;
use crate::team::schedule::run_schedule;
use crate::upkeep::clock::follow_clock;
use crate::watch::subscribe::pace::{pace_watcher, stir_watchers};
use crate::workers::runs::wake::forget_unused_environment;
use crate::workers::spawn::supervise_steps::look_after;
use crate::{Hailer, Result};

/// How long a job that failed waits for its next try.
const RETRY: Duration = Duration::from_secs(1);

#[derive(Debug, Clone, Copy)]
pub struct Due {
    pub task: Task,
    pub due_at: Timestamp,
}

/// What the daemon's threads remember from one round to the next.
#[derive(Debug, Default)]
pub struct Memory {
    rounds: Mutex<Rounds>,
    awake_at: Mutex<Option<Timestamp>>,
}

impl Hailer {
    /// Sets timers for what has changed with none.
    pub fn find_work(&mut self) -> Result<()> {
        follow_clock(self);
        if self.store.read()?.paused()?.is_some() {
            return Ok(());
        }
        let injected = find_mail_to_inject(self);
        stir_watchers(self).and(injected)
    }

    /// Soonest first.
    pub fn timers_to_run(&mut self) -> Result<Vec<Due>> {
        let (now, tx) = (self.world.now(), self.store.read()?);
        let is_paused = tx.paused()?.is_some();
        // What the human says in a call that is under way is stored even so.
        let timers = tx.timers(now)?.into_iter().filter(|it| !is_paused || it.job == Job::Call);
        let due = |Timer { job, subject, due_at }| Due { task: Task { job, subject }, due_at };
        Ok(timers.map(due).collect())
    }

    /// Whichever of the daemon's threads is first to go on after a sleep allows for it.
    pub fn note_awake(&mut self, memory: &Memory) -> Result<()> {
        let mut awake_at = memory.awake_at.lock().unwrap_or_else(PoisonError::into_inner);
        self.allow_for_sleep(awake_at.get_or_insert(self.now()))
    }

    /// Runs a timer's job on one of several threads. It may wait for a client.
    pub fn run_task_with(&mut self, task: Task, memory: &Memory) -> Result<()> {
        self.note_awake(memory)?;
        let rounds = || memory.rounds.lock().unwrap_or_else(PoisonError::into_inner);
        self.rounds = rounds().clone();
        let done = run_task(self, task);
        if task.job == Job::Observe {
            *rounds() = self.rounds.clone();
        }
        done
    }

    /// Runs each job that is due on this one thread, as a simulation needs, and returns when the next one is.
    pub fn run_due(&mut self) -> Result<Option<Timestamp>> {
        self.find_work()?;
        let (now, mut failed) = (self.world.now(), false);
        for Due { task, .. } in self.timers_to_run()?.into_iter().filter(|it| it.due_at <= now) {
            if let Err(error) = run_task(self, task) {
                tracing::warn!(target: "daemon", "cannot {task}: {error}");
                failed = true;
            }
        }
        let (next, now) = (self.timers_to_run()?.first().map(|it| it.due_at), self.world.now());
        Ok(next.map(|next| if failed { next.max(now + RETRY) } else { next }))
    }
}

fn run_task(hailer: &mut Hailer, task @ Task { job, subject }: Task) -> Result<()> {
    hailer.as_job(task, |hailer| match job {
        Job::Wake => wake_as_daemon(hailer, AgentId(subject)),
        Job::Need => {
            let agent = hailer.store.read()?.agent(AgentId(subject))?;
            follow_need(hailer, &agent, None)
        }
        Job::Pace => pace_watcher(hailer, AgentId(subject)),
        Job::Climb | Job::Listen | Job::Watchdog | Job::Check => put_off(hailer, task),
        Job::Roster => review_roster(hailer, RoomId(subject)),
        Job::Supervise => look_after(hailer, AgentId(subject)),
        Job::Call => follow_call(hailer, subject),
        Job::Observe => make_round(hailer),
        Job::Schedule => run_schedule(hailer, subject),
    })
}

/// Wakes the agent, and may start a run for one that wakes on message.
fn wake_as_daemon(hailer: &mut Hailer, agent: AgentId) -> Result<()> {
    let known = hailer.store.read()?.agent(agent)?;
    forget_unused_environment(hailer, &known.name)?;
    if known.retired_at.is_some() {
        hailer.write(|work| {
            let agent = work.agent(agent)?;
            let has_left = agent.retired_at.is_some() && !work.home.is_being_replaced(&agent.name);
            if has_left { work.home.forget_starts(&agent.name) } else { Ok(()) }
        })?;
    }
    hailer.rings = Rings::Woken;
    let woken = wake_agent(hailer, agent);
    hailer.rings = Rings::Nobody;
    woken
}
