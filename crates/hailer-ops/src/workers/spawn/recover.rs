//! An agent with an open task is supervised unasked, from its first trouble until its last task is closed.

use hailer_core::agent::status::State;
use hailer_core::worker::supervision::{Condition, Supervision, Trouble, may_pass};
use hailer_host::os::zone;
use hailer_store::{Agent, Job, Task, Tx};

use super::revive::condition;
use super::stranded::note_leaving;
use crate::agents::ending::stranded;
use crate::agents::observe::Seen;
use crate::agents::usage::spent_budget;
use crate::needs::assess::failure_of;
use crate::{Hailer, Result};

/// The oldest that it has yet to call done.
pub(super) fn open_task(tx: &Tx, agent: &Agent) -> Result<Option<Task>> {
    Ok(tx.tasks_for(agent.id)?.into_iter().find(|task| task.claimed_at.is_none()))
}

pub(crate) fn recover(hailer: &mut Hailer, agent: &Agent, seen: &Seen) -> Result<()> {
    if agent.id.is_remote() || seen.binding.is_none() || seen.run_terms.is_some() {
        return Ok(());
    }
    note_leaving(hailer, agent, seen)?;
    let task = open_task(&hailer.store.read()?, agent)?;
    let Some(task) = task.filter(|_| hailer.home.supervision(&agent.name).is_none()) else {
        return Ok(());
    };
    let order = Supervision {
        for_tasks: true,
        ..Supervision::new(task.from, zone::find(None)?.0, &hailer.config, hailer.now())
    };
    if matches!(
        condition_under(hailer, agent, seen, &order)?,
        Condition::Fine | Condition::Ended | Condition::Stranded
    ) {
        return Ok(());
    }
    hailer.write(|work| {
        if work.home.supervision(&agent.name).is_some() || work.binding(agent.id)? != seen.binding {
            return Ok(());
        }
        work.soon(Job::Supervise, agent.id.0)?;
        work.home.set_supervision(&agent.name, &order)
    })
}

/// The agent as that order's supervisor sees it. A limit or an error holds from the turn that failed on it until the next starts.
pub(super) fn condition_under(
    hailer: &mut Hailer,
    agent: &Agent,
    seen: &Seen,
    order: &Supervision,
) -> Result<Condition> {
    let (name, state) = (&agent.name, seen.observed.status.state);
    let Some(session) = seen.binding.as_ref().map(|it| &it.session) else {
        return Ok(Condition::Ended);
    };
    if state.is_gone() && stranded(&hailer.home, name, session).is_some() {
        return Ok(Condition::Stranded);
    }
    let is_spent = spent_budget(&hailer.store.read()?, &hailer.home, agent)?.is_some();
    match condition(hailer, agent, seen)? {
        Condition::Fine => {}
        Condition::Troubled(Trouble::Crash) if is_spent => return Ok(Condition::Ended),
        Condition::Troubled(Trouble::Crash) if order.for_tasks => {
            let was_given_up = hailer
                .home
                .restarts(name)
                .is_some_and(|it| it.given_up_on.is_some() && it.given_up_on == session.process);
            let is_ours = hailer.home.origin(name).is_some() && seen.run_terms.is_none();
            let resumes = is_ours && !was_given_up;
            return Ok(if resumes {
                Condition::Troubled(Trouble::Crash)
            } else {
                Condition::Ended
            });
        }
        // To drop a conversation takes somebody's word.
        Condition::Troubled(Trouble::Filter) if order.for_tasks || is_spent => {
            return Ok(Condition::Fine);
        }
        other => return Ok(other),
    }
    let detector = hailer.store.read()?.detector(agent.id)?.of(seen.binding.as_ref());
    Ok(match (failure_of(hailer, seen, &detector, Some(&order.zone))?, state) {
        _ if is_spent => Condition::Fine,
        (Some(it), State::Idle | State::Waiting) if it.is_limit => {
            Condition::Limited { hit_at: it.period.since, resets_at: it.resets_at }
        }
        // A person who has prompted it since has taken over.
        (Some(it), State::Idle)
            if may_pass(&it.period.detail)
                && seen.observed.prompted_at <= Some(it.period.since) =>
        {
            Condition::Failed(it.period.since)
        }
        _ => Condition::Fine,
    })
}
