//! What the daemon does for a supervised agent, and whom it tells.

use hailer_core::AgentName;
use hailer_core::agent::status::State;
use hailer_core::text::count;
use hailer_core::time::{between, rough};
use hailer_core::watch::event::EventKind;
use hailer_core::worker::supervision::{Condition, RETRIES, Restarts, Step, Supervision, Trouble};
use hailer_host::launch::launcher;
use hailer_store::{Agent, AgentId, Job};
use tracing::info;

use super::deferred_action::{DeferredAction, send_deferred_action};
use super::recover::{condition_under, open_task};
use super::respawn::Replacement;
use super::revive::{crash_loop, give_up_on, tell_about};
use crate::agents::lineage::note_mode;
use crate::agents::observe::{Seen, observe};
use crate::remote::requests::Respawn;
use crate::{Hailer, Result, Work};

/// The daemon's job. A restart is counted before it is made, and is left to a deferred action.
pub(crate) fn look_after(hailer: &mut Hailer, id: AgentId) -> Result<()> {
    let agent = hailer.store.read()?.agent(id)?;
    let name = &agent.name;
    let seen = observe(hailer, &agent)?;
    note_mode(hailer, name, &seen);
    let known = hailer.home.supervision(name);
    let condition = known
        .map_or(Ok(Condition::Fine), |order| condition_under(hailer, &agent, &seen, &order))?;
    let is_at_ease = hailer
        .store
        .read()?
        .detector(id)?
        .of(seen.binding.as_ref())
        .period(EventKind::Error)
        .is_none();
    let decided = hailer.write(|work| {
        let Some(before) = work.home.supervision(name) else {
            return stop_supervising(work, &agent).map(|()| None);
        };
        work.set_timer(Job::Supervise, id.0, Some(work.now + work.config.events_poll), work.now)?;
        // What was seen in the middle of a respawn or stop is over by now.
        if work.home.is_being_replaced(name) || work.binding(id)? != seen.binding {
            return Ok(None);
        }
        if before.for_tasks && open_task(work, &agent)?.is_none() {
            return stop_supervising(work, &agent).map(|()| None);
        }
        // It ends for good only when the clock is believed.
        if work.now >= before.until && work.surely_now() < before.until {
            return Ok(None);
        }
        let (mut order, restarts) = (before.clone(), work.home.restarts(name).unwrap_or_default());
        order.fallback.take_if(|client| {
            seen.binding.as_ref().is_some_and(|it| it.session.key.client == *client)
        });
        // A turn that ended well ends a run of failures.
        order.failures.take_if(|_| {
            condition == Condition::Fine && seen.observed.status.state == State::Idle && is_at_ease
        });
        let step = order.step(condition, &restarts, work.config, work.now);
        tell_of_step(work, &agent, &order, step, &seen)?;
        Ok((step != Step::Nothing || order != before).then_some((before, order, step)))
    })?;
    let Some((before, order, step)) = decided else {
        return Ok(());
    };
    // The order is a file, so it is changed only once the mail is committed. A crash between repeats that.
    let restart = hailer.write(|work| {
        if work.home.supervision(name) != Some(before) || work.home.is_being_replaced(name) {
            return Ok(None);
        }
        record_step(work, &agent, &order, step, &seen)
    })?;
    let Some((order, binding)) = restart.zip(seen.binding) else {
        return Ok(());
    };
    let process = binding.session.process;
    send_deferred_action(hailer, &DeferredAction::Replace { order, process })
}

pub(super) fn stop_supervising(work: &Work, agent: &Agent) -> Result<()> {
    work.home.forget_supervision(&agent.name)?;
    work.set_timer(Job::Supervise, agent.id.0, None, work.now)?;
    // Its rings may have been held.
    work.wake_soon(agent.id)
}

/// Returns the respawn to make, if the step is one.
fn record_step(
    work: &Work,
    agent: &Agent,
    order: &Supervision,
    step: Step,
    seen: &Seen,
) -> Result<Option<Replacement>> {
    if matches!(step, Step::OutOfRestarts | Step::CrashLoop(_)) {
        let given_up_on = seen.binding.as_ref().and_then(|it| it.session.process.clone());
        let restarts = work.home.restarts(&agent.name).unwrap_or_default();
        work.home.set_restarts(&agent.name, &Restarts { given_up_on, ..restarts })?;
    }
    // Whether it needs anybody depends on what is done for it.
    work.soon(Job::Need, agent.id.0)?;
    if matches!(step, Step::Expire | Step::Leave | Step::OutOfRestarts | Step::CrashLoop(_)) {
        return stop_supervising(work, agent).map(|()| None);
    }
    work.home.set_supervision(&agent.name, order)?;
    work.wake_soon(agent.id)?;
    match step {
        Step::Restart(trouble) => {
            count_restart(work, &agent.name, &order.by, trouble, seen).map(Some)
        }
        Step::HandOver(client) => {
            let request = Respawn {
                client: Some(client),
                report_to: Some(order.by.clone()),
                ignore_cooldown: true,
                ..Respawn::new(agent.name.clone())
            };
            Ok(Some(Replacement { request, by: AgentName::hailer(), automatic: true }))
        }
        _ => Ok(None),
    }
}

fn tell_of_step(
    work: &Work,
    agent: &Agent,
    order: &Supervision,
    step: Step,
    seen: &Seen,
) -> Result<()> {
    let (name, by, restarts) = (&agent.name, &order.by, count(order.restarts as usize, "restart"));
    let tell = |text: String, quiet| {
        info!(about = %name, "{text}");
        tell_about(work, agent, by, &text, quiet)
    };
    match step {
        Step::Nothing | Step::Restart(_) => {}
        // Nobody asked for it, and the agent's need tells its lead.
        Step::Expire | Step::Leave if order.for_tasks => {}
        Step::HoldRings(_) if order.for_tasks && !by.is_reserved() => {}
        Step::HandOver(client) => {
            tell(format!("{name} has hit its usage limit, so {client} takes over."), true)?
        }
        Step::Retry(count) => {
            info!(about = %name, "woken after a failed turn");
            let text = format!(
                "Your turn failed on an error that may have passed (try {count} of {RETRIES}). Carry on where you stopped."
            );
            work.tell(agent, &text, false)?;
            if count == 1 {
                tell(
                    format!(
                        "A turn of {name} failed on a passing error, so hailer woke it again. You are told if that does not help."
                    ),
                    true,
                )?;
            }
        }
        Step::HoldRings(at) => {
            let wait = rough(between(work.now, at));
            tell(
                format!("{name} has hit its usage limit. It is woken in {wait}; its mail waits."),
                true,
            )?;
        }
        Step::Wake => {
            match order.for_tasks {
                true => tell(
                    format!("{name}'s usage limit should have reset, so hailer woke it."),
                    true,
                )?,
                false => info!(about = %name, "woken after its usage limit"),
            }
            work.tell(
                agent,
                "Your usage limit should have reset. Carry on where you stopped.",
                false,
            )?;
        }
        Step::Expire => {
            tell(format!("The supervision of {name} is over, after {restarts}."), true)?
        }
        Step::Leave => {
            let status = &seen.observed.status;
            tell(
                format!("{name} is no longer supervised: it is {status}, and did not crash."),
                false,
            )?;
        }
        Step::OutOfRestarts => {
            give_up_on(work, agent, by, &format!("it is down after its {restarts}"))?
        }
        Step::CrashLoop(tries) => give_up_on(work, agent, by, &crash_loop(work, tries))?,
    }
    Ok(())
}

fn count_restart(
    work: &Work,
    name: &AgentName,
    by: &AgentName,
    trouble: Trouble,
    seen: &Seen,
) -> Result<Replacement> {
    let mut restarts = work.home.restarts(name).unwrap_or_default();
    restarts.record(true, work.config, work.now);
    work.home.set_restarts(name, &restarts)?;
    info!(about = %name, "its supervisor found a {trouble}");
    let session = seen.binding.as_ref().map(|binding| &binding.session);
    let request = Respawn {
        resume: trouble == Trouble::Crash
            && session.is_some_and(|it| launcher(it.key.client).can_resume(it)),
        report_to: Some(by.clone()),
        ignore_cooldown: true,
        ..Respawn::new(name.clone())
    };
    Ok(Replacement { request, by: AgentName::hailer(), automatic: true })
}
