//! Waking: ring an agent for its mail, and report what stays unheard.
//!
//! A sender makes the first ring itself. The daemon does the rest, by each agent's one timer.

use std::time::Duration;

use hailer_core::agent::session::Phase;
use hailer_core::agent::status::State;
use hailer_core::mail::deadline::Pending;
use hailer_core::mail::frame;
use hailer_core::mail::printed::Moment;
use hailer_core::time::between;
use hailer_core::wake::budget::{Allowance, Hold};
use hailer_core::wake::{Route, WakePlan, budget, plan_wake, typing};
use hailer_core::{AgentName, Kind, Timestamp};
use hailer_host::home::Home;
use hailer_host::launch::LaunchSpec;
use hailer_store::{Agent, AgentId, Job, Waiting};
use tracing::warn;

use super::confirm::{next_look_at_deliveries, settle_deliveries, turn_records};
use super::inject::ride;
use super::injections::{follow_injections, still_to_ring};
use super::notice::{Silence, report, tell_human_of_hold};
use super::pick::pass_on_picks;
use super::printed::settle_printed;
use super::ring;
use super::ring::Reserved;
use super::run_route::{bar_from_runs, next_look_at_runs, plan_run};
use super::sandbox::answer_forecast;
use super::typed::with_objection;
use super::wait::waiter::leave_to_waits;
use crate::agents::observe::{Seen, observe};
use crate::agents::remote::down;
use crate::agents::usage::{count_against_budget, spent_budget};
use crate::base::Wiring;
use crate::base::daemon::SlowJob;
use crate::mail::Above;
use crate::{Hailer, Result, Work};

/// A sender looks at no more of the mail than this, so that a long queue does not slow it.
const SENDER_VIEW: u32 = 64;
/// How long a client may take from its start hook to its first prompt.
const FIRST_PROMPT: Duration = Duration::from_secs(10);

#[derive(Clone, Copy, PartialEq, Eq)]
enum Duty {
    RingOnly,
    Everything,
}

/// An agent's unread mail.
struct Sorted {
    /// What calls for a ring.
    mail: Vec<Waiting>,
    /// Until when some is left to a blocked wait, and whether the newest is.
    left_until: Option<Timestamp>,
    newest_was_left: bool,
    /// The plan for the newest, if that can never start a run.
    barred: Option<WakePlan>,
}

enum Step {
    /// The name changed sessions while it was being observed.
    Stale,
    Settled(Option<WakePlan>),
    Ring(WakePlan, Reserved),
}

/// Rings the agent if that is called for. `None` if no mail waits, or if this process cannot see enough to say.
pub(crate) fn ring_now(hailer: &mut Hailer, agent: AgentId) -> Result<Option<WakePlan>> {
    if hailer.world.in_sandbox() { Ok(None) } else { try_routes(hailer, agent, Duty::RingOnly) }
}

/// Does all that is due for the agent, and sets its timer for whatever comes next.
pub(crate) fn wake_agent(hailer: &mut Hailer, agent: AgentId) -> Result<()> {
    let asked = hailer.store.read()?.forecast(agent)? == Some(None);
    Wiring::end_lost_runs(hailer, agent)?;
    let plan = try_routes(hailer, agent, Duty::Everything)?;
    if asked {
        answer_forecast(hailer, agent, plan.as_ref())?;
    }
    if let Some(WakePlan::AwaitTyping { at, .. }) = plan
        && at <= hailer.world.now()
    {
        hailer.slow_jobs.push(SlowJob::typing(agent));
    }
    Ok(())
}

/// Puts the next ring on record, if one is called for.
pub(super) fn reserve(hailer: &mut Hailer, id: AgentId, seen: &Seen) -> Result<Option<Reserved>> {
    hailer.write(|work| {
        if work.binding(id)? != seen.binding {
            return Ok(None);
        }
        Ok(match step(work, &work.agent(id)?, seen, Duty::RingOnly)? {
            Step::Ring(_, ring) => Some(ring),
            Step::Stale | Step::Settled(_) => None,
        })
    })
}

fn try_routes(hailer: &mut Hailer, id: AgentId, duty: Duty) -> Result<Option<WakePlan>> {
    loop {
        let agent = hailer.store.read()?.agent(id)?;
        count_against_budget(hailer, &agent)?;
        let seen = observe(hailer, &agent)?;
        follow_injections(hailer, id)?;
        if duty == Duty::Everything {
            settle_printed(hailer, id, Moment::Observed(&seen.observed.status))?;
        }
        let records = if duty == Duty::Everything { turn_records(hailer, id)? } else { Vec::new() };
        let step = hailer.write(|work| {
            if work.binding(id)? != seen.binding {
                return Ok(Step::Stale);
            }
            if duty == Duty::Everything {
                work.rewind(id, work.now)?;
                pass_on_picks(work, id)?;
                settle_deliveries(work, &agent, &records, &seen.observed.status)?;
            }
            self::step(work, &work.agent(id)?, &seen, duty)
        })?;
        match step {
            Step::Stale => {}
            Step::Settled(plan) => {
                ride(hailer, id, &seen)?;
                let is_sender = duty == Duty::RingOnly;
                return Ok(plan.map(|plan| {
                    if is_sender { with_objection(hailer, plan, &seen) } else { plan }
                }));
            }
            Step::Ring(plan, ring) if ring::ring(hailer, id, &seen, &ring)? => {
                return Ok(Some(plan));
            }
            Step::Ring(..) => {}
        }
    }
}

/// Takes the agent's mail apart by who sees to it.
fn sort_mail(work: &Work, agent: &Agent, seen: &Seen, duty: Duty, is_due: bool) -> Result<Sorted> {
    let is_sender = duty == Duty::RingOnly && !seen.run_terms.is_some_and(|it| it.is_mine);
    let mail = work.waiting(agent.id, if is_sender { SENDER_VIEW } else { u32::MAX })?;
    let mail = still_to_ring(work, agent.id, mail)?;
    let newest = mail.last().map(|mail| mail.seq);
    let (mail, left_until) = leave_to_waits(work, agent, seen, mail)?;
    let newest_was_left = newest != mail.last().map(|mail| mail.seq);
    let (mail, barred) = bar_from_runs(work, agent, seen.run_terms.as_ref(), mail, is_due)?;
    Ok(Sorted { mail, left_until, newest_was_left, barred })
}

/// Reports what is overdue, and sets the agent's timer for whatever comes next.
fn keep_time(
    work: &Work,
    agent: &Agent,
    seen: &Seen,
    sorted: &Sorted,
    plan: Option<&WakePlan>,
    allowance: Allowance,
) -> Result<()> {
    Wiring::stirred(work, agent)?;
    let mut looks = vec![
        next_look_at_deliveries(work, agent.id)?,
        sorted.left_until,
        next_look_at_runs(work, agent.id)?,
    ];
    if let Some(plan) = plan {
        if let (WakePlan::Held(hold), Allowance::Spent(_)) = (plan, allowance) {
            begin_hold(work, agent, *hold, &sorted.mail)?;
        }
        looks.push(report_unheard(work, agent, seen, &sorted.mail, plan)?);
        // A marker that was lost would leave the session's hooks blind.
        if let Some(Err(fault)) =
            seen.binding.as_ref().map(|it| work.home.ensure_marker(&it.session.key))
        {
            warn!(target: "daemon", "{fault}");
        }
    }
    let next =
        looks.into_iter().flatten().min().map(|at| at.max(work.now + Duration::from_millis(10)));
    Ok(work.set_timer(Job::Wake, agent.id.0, next, work.now)?)
}

fn step(work: &Work, agent: &Agent, seen: &Seen, duty: Duty) -> Result<Step> {
    // While hailer is paused nothing is due, and the timer stays as it is.
    let is_due = duty == Duty::Everything && work.paused()?.is_none();
    let sorted = sort_mail(work, agent, seen, duty, is_due)?;
    let allowance = self::allowance(work, agent, seen.observed.prompted_at)?;
    let plan = self::plan(work, agent, seen, &sorted.mail, allowance)?;
    if is_due {
        keep_time(work, agent, seen, &sorted, plan.as_ref(), allowance)?;
    }
    let Sorted { mail, newest_was_left, barred, .. } = sorted;
    let (plan, route) = match plan {
        Some(plan @ WakePlan::Ring { route, .. }) if seen.run_terms.is_none_or(|it| it.is_mine) => {
            (plan, route)
        }
        _ if newest_was_left => return Ok(Step::Settled(Some(WakePlan::LeaveToWait))),
        plan => return Ok(Step::Settled(barred.or(plan))),
    };
    let serial = work.add_wake(agent.id, Some(route), work.now)?;
    let compose = if route == Route::Typed { typing::doorbell } else { frame::doorbell };
    let doorbell = compose(&senders(&mail), serial);
    // A runner marks the mail that it collects.
    let seqs = mail.iter().filter(|_| route != Route::Run).map(|mail| mail.seq).collect();
    Ok(Step::Ring(plan, Reserved { serial, route, at: work.now, doorbell, seqs }))
}

fn plan(
    work: &Work,
    agent: &Agent,
    seen: &Seen,
    mail: &[Waiting],
    allowance: Allowance,
) -> Result<Option<WakePlan>> {
    let Some(oldest) = mail.first() else {
        return Ok(None);
    };
    if work.paused()?.is_some() {
        return Ok(Some(WakePlan::Paused));
    }
    if let Some(machine) = agent.name.machine() {
        return Ok(Some(match down(work, &machine, work.now)? {
            Some(why) => WakePlan::LinkDown { why },
            None => WakePlan::over_link(machine, &seen.observed),
        }));
    }
    let limit = work.home.supervision(&agent.name).and_then(|it| it.held_until(work.now));
    if let Some(until) = limit.filter(|_| seen.observed.status.state == State::Idle) {
        return Ok(Some(WakePlan::Limited { until }));
    }
    if awaits_first_prompt(work, agent, seen) {
        return Ok(Some(WakePlan::LeaveToHook));
    }
    // A ring for mail that has since been withdrawn may still be on its way.
    let since = agent.collected_at.max(oldest.pending.queued_at - work.config.wake_turn_end);
    let rings = work.rings(agent.id, since)?;
    if let Some(run_terms) = &seen.run_terms {
        return plan_run(work, agent, run_terms, mail, rings, allowance).map(Some);
    }
    let (mail, observed) = (pending(mail), &seen.observed);
    let plan = plan_wake(observed, &mail, &rings, allowance, work.config, work.now);
    let has_run_out = matches!(plan, WakePlan::Ring { .. } | WakePlan::Unanswered { .. });
    if has_run_out && rings.iter().any(|ring| ring.route != Route::Typed) {
        work.set_deaf(agent.id, Some(work.now))?;
    }
    Ok(Some(typing::pace(plan, observed, &mail, &rings, work.config, work.now)))
}

/// True while a session that hailer started has its name, and has yet to submit the prompt that it was started with.
/// That prompt's hook takes the mail, and a ring would cost a turn of its own.
fn awaits_first_prompt(work: &Work, agent: &Agent, seen: &Seen) -> bool {
    let is_new = seen
        .stamp
        .is_some_and(|it| it.phase == Phase::Started && between(it.at, work.now) < FIRST_PROMPT);
    let is_launched = |it: LaunchSpec| {
        it.launched.is_some()
            && it.earlier_sessions.is_empty()
            && it.session.client.profile().named_at_start
    };
    is_new
        && seen.observed.status.state == State::Idle
        && work.home.launch_spec(&agent.name).is_some_and(is_launched)
}

pub(crate) fn allowance(
    work: &Work,
    agent: &Agent,
    prompted_at: Option<Timestamp>,
) -> Result<Allowance> {
    if let Some((budget, _)) = spent_budget(work, work.home, agent)? {
        return Ok(Allowance::Held(Hold { since: budget.since, until: None, count: 1 }));
    }
    let wakes = work.wake_times(agent.id, work.now - budget::horizon(work.config))?;
    Ok(budget::allowance(&wakes, agent.hold, prompted_at, work.config, work.now))
}

pub(super) fn begin_hold(work: &Work, agent: &Agent, hold: Hold, mail: &[Waiting]) -> Result<()> {
    work.set_hold(agent.id, hold)?;
    tell_human_of_hold(work, agent, hold, &senders(mail))
}

/// Reports the mail that is overdue, and returns when to look again.
fn report_unheard(
    work: &Work,
    agent: &Agent,
    seen: &Seen,
    mail: &[Waiting],
    plan: &WakePlan,
) -> Result<Option<Timestamp>> {
    let spawned_for = task_of_spawn(work.home, agent, seen, mail);
    let unheard_at = |mail: &Waiting| match plan {
        WakePlan::Held(_) => work.now,
        WakePlan::Gone { .. } if agent.retired_at.is_some() => work.now,
        // A notice does not wait for a session that has ended; a script's name may yet read it.
        WakePlan::Gone { .. } if mail.from.is_hailer() && seen.binding.is_some() => work.now,
        // A spawn or respawn that is under way reports its own failure.
        WakePlan::Gone { .. }
            if spawned_for == Some(mail.seq) && !work.home.is_being_replaced(&agent.name) =>
        {
            work.now
        }
        _ => mail.pending.unheard_at(plan, work.config),
    };
    let unreported = || mail.iter().filter(|mail| !mail.pending.reported);
    let mut overdue = senders(unreported().filter(|mail| unheard_at(mail) <= work.now));
    overdue.sort();
    let (due, later): (Vec<&Waiting>, Vec<&Waiting>) = unreported().partition(|mail| {
        overdue.binary_search(&mail.from).is_ok()
            && unheard_at(mail) <= work.now + mail.pending.slack()
    });
    let seqs: Vec<i64> = due.iter().map(|mail| mail.seq).collect();
    report(work, agent, &seqs, &Silence::Unheard(plan))?;
    let deadlines = later.iter().map(|mail| unheard_at(mail));
    // No hook tells of a death, so it is looked for.
    let recheck = spawned_for.map(|_| work.now + work.config.wake_recheck);
    let again = plan.look_again(&pending(mail), work.config, work.now);
    Ok(deadlines.chain(again).chain(recheck).min())
}

/// The task for which the agent's session was spawned, while it is neither heard nor reported.
fn task_of_spawn(home: &Home, agent: &Agent, seen: &Seen, mail: &[Waiting]) -> Option<i64> {
    let bound_at = seen.binding.as_ref()?.bound_at;
    let mut early = mail.iter().filter(|it| {
        it.kind == Kind::Task && !it.pending.reported && it.pending.queued_at <= bound_at
    });
    let is_from_spawn = |it: &&Waiting| {
        let origin = home.origin(&agent.name);
        origin.is_some_and(|by| by.starter == it.from && by.at <= it.pending.queued_at)
    };
    early.find(is_from_spawn).map(|it| it.seq)
}

fn pending(mail: &[Waiting]) -> Vec<Pending> {
    mail.iter().map(|mail| mail.pending).collect()
}

/// Each sender once, in the order in which they wrote.
fn senders<'a>(mail: impl IntoIterator<Item = &'a Waiting>) -> Vec<AgentName> {
    let mut seen = std::collections::HashSet::new();
    mail.into_iter().filter(|mail| seen.insert(&mail.from)).map(|mail| mail.from.clone()).collect()
}
