//! The ladder: ring an agent for its mail, and report what stays unheard.
//!
//! A sender climbs the first rung itself. The daemon does the rest, by each agent's one timer.

use std::time::Duration;

use hailer_core::budget::{self, Allowance, Hold};
use hailer_core::deadline::Pending;
use hailer_core::printed::Moment;
use hailer_core::status::State;
use hailer_core::wake::{Route, WakePlan, plan_wake};
use hailer_core::{AgentName, Kind, Timestamp, frame, typing};
use hailer_store::{Agent, AgentId, Job, Waiting};
use tracing::warn;

use crate::agents::Seen;
use crate::base::work::Work;
use crate::mail::notice::Silence;
use crate::mail::ring::Reserved;
use crate::{Hailer, Result};

/// A sender looks at no more of the mail than this, so that a long queue does not slow it.
const SENDER_VIEW: u32 = 64;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Duty {
    RingOnly,
    Everything,
}

enum Step {
    /// The name changed sessions while it was being observed.
    Stale,
    Settled(Option<WakePlan>),
    Ring(WakePlan, Reserved),
}

impl Hailer {
    /// Rings the agent if that is called for. `None` if no mail waits, or if this process cannot see enough to say.
    pub(crate) fn ring_now(&mut self, agent: AgentId) -> Result<Option<WakePlan>> {
        if self.world.in_sandbox() { Ok(None) } else { self.climb(agent, Duty::RingOnly) }
    }

    /// Does all that is due for the agent, and sets its timer for whatever comes next.
    pub(crate) fn wake_agent(&mut self, agent: AgentId) -> Result<()> {
        let asked = self.store.read()?.forecast(agent)? == Some(None);
        self.reap_runs(agent)?;
        let plan = self.climb(agent, Duty::Everything)?;
        if asked {
            self.answer_forecast(agent, plan.as_ref())?;
        }
        if let Some(WakePlan::AwaitTyping { at, .. }) = plan
            && at <= self.world.now()
        {
            self.slow_jobs.push(crate::daemon::slow_jobs::SlowJob::typing(agent));
        }
        Ok(())
    }

    /// Puts the next ring on record, if one is called for.
    pub(crate) fn reserve(&mut self, id: AgentId, seen: &Seen) -> Result<Option<Reserved>> {
        self.write(|work| {
            if work.binding(id)? != seen.binding {
                return Ok(None);
            }
            Ok(match work.step(&work.agent(id)?, seen, Duty::RingOnly)? {
                Step::Ring(_, ring) => Some(ring),
                Step::Stale | Step::Settled(_) => None,
            })
        })
    }

    fn climb(&mut self, id: AgentId, duty: Duty) -> Result<Option<WakePlan>> {
        loop {
            let agent = self.store.read()?.agent(id)?;
            let seen = self.observe(&agent)?;
            self.follow_injections(id)?;
            if duty == Duty::Everything {
                self.settle_printed(id, Moment::Observed(&seen.observed.status))?;
            }
            let records =
                if duty == Duty::Everything { self.turn_records(id)? } else { Vec::new() };
            let step = self.write(|work| {
                if work.binding(id)? != seen.binding {
                    return Ok(Step::Stale);
                }
                if duty == Duty::Everything {
                    work.rewind(id, work.now)?;
                    work.pass_on_picks(id)?;
                    work.settle_deliveries(&agent, &records, &seen.observed.status)?;
                }
                work.step(&work.agent(id)?, &seen, duty)
            })?;
            match step {
                Step::Stale => {}
                Step::Settled(plan) => {
                    self.ride(id, &seen)?;
                    let is_sender = duty == Duty::RingOnly;
                    return Ok(plan.map(|plan| {
                        if is_sender { self.with_objection(plan, &seen) } else { plan }
                    }));
                }
                Step::Ring(plan, ring) if self.ring(id, &seen, &ring)? => return Ok(Some(plan)),
                Step::Ring(..) => {}
            }
        }
    }
}

impl Work<'_> {
    fn step(&self, agent: &Agent, seen: &Seen, duty: Duty) -> Result<Step> {
        let is_sender = duty == Duty::RingOnly && !seen.run_terms.is_some_and(|it| it.is_mine);
        let mail = self.waiting(agent.id, if is_sender { SENDER_VIEW } else { u32::MAX })?;
        let mail = self.still_to_ring(agent.id, mail)?;
        let newest = mail.last().map(|mail| mail.seq);
        let (mail, left_until) = self.leave_to_waits(agent, seen, mail)?;
        let newest_was_left = newest != mail.last().map(|mail| mail.seq);
        let is_due = duty == Duty::Everything && self.paused()?.is_none();
        let (mail, barred) = self.bar_from_runs(agent, seen.run_terms.as_ref(), mail, is_due)?;
        let allowance = self.allowance(agent, seen.observed.prompted_at)?;
        let plan = self.plan(agent, seen, &mail, allowance)?;
        // While hailer is paused nothing is due, and the timer stays as it is.
        if is_due {
            let looks = [
                self.next_look_at_deliveries(agent.id)?,
                left_until,
                self.next_look_at_runs(agent.id)?,
                self.chase_tasks(agent, seen)?,
            ];
            let mut next = looks.into_iter().flatten().min();
            if let Some(plan) = &plan {
                if let (WakePlan::Held(hold), Allowance::Spent(_)) = (plan, allowance) {
                    self.begin_hold(agent, *hold, &mail)?;
                }
                next = next.into_iter().chain(self.report_unheard(agent, seen, &mail, plan)?).min();
            }
            // A marker that was lost would leave the session's hooks blind.
            if let Some(binding) = seen.binding.as_ref().filter(|_| plan.is_some()) {
                let made = self.home.ensure_marker(&binding.session.key);
                made.inspect_err(|fault| warn!(target: "daemon", "{fault}")).ok();
            }
            let earliest = self.now + Duration::from_millis(10);
            self.set_timer(Job::Wake, agent.id.0, next.map(|at| at.max(earliest)), self.now)?;
        }
        let (plan, route) = match plan {
            Some(plan @ WakePlan::Ring { route, .. })
                if seen.run_terms.is_none_or(|it| it.is_mine) =>
            {
                (plan, route)
            }
            _ if newest_was_left => return Ok(Step::Settled(Some(WakePlan::LeaveToWait))),
            plan => return Ok(Step::Settled(barred.or(plan))),
        };
        let serial = self.add_wake(agent.id, Some(route), self.now)?;
        let compose = if route == Route::Typed { typing::doorbell } else { frame::doorbell };
        let doorbell = compose(&senders(&mail), serial);
        // A runner marks the mail that it collects.
        let seqs = mail.iter().filter(|_| route != Route::Run).map(|mail| mail.seq).collect();
        Ok(Step::Ring(plan, Reserved { serial, route, at: self.now, doorbell, seqs }))
    }

    fn plan(
        &self,
        agent: &Agent,
        seen: &Seen,
        mail: &[Waiting],
        allowance: Allowance,
    ) -> Result<Option<WakePlan>> {
        let Some(oldest) = mail.first() else {
            return Ok(None);
        };
        if self.paused()?.is_some() {
            return Ok(Some(WakePlan::Paused));
        }
        if let Some(machine) = agent.name.machine() {
            return Ok(Some(match crate::link::down(self, &machine, self.now)? {
                Some(why) => WakePlan::LinkDown { why },
                None => WakePlan::over_link(machine, &seen.observed),
            }));
        }
        let limit = self.home.supervision(&agent.name).and_then(|it| it.held_until(self.now));
        if let Some(until) = limit.filter(|_| seen.observed.status.state == State::Idle) {
            return Ok(Some(WakePlan::Limited { until }));
        }
        // A ring for mail that has since been withdrawn may still be on its way.
        let since = agent.collected_at.max(oldest.pending.queued_at - self.config.wake_turn_end);
        let rings = self.rings(agent.id, since)?;
        if let Some(run_terms) = &seen.run_terms {
            return self.plan_run(agent, run_terms, mail, rings, allowance).map(Some);
        }
        let (mail, observed) = (pending(mail), &seen.observed);
        let plan = plan_wake(observed, &mail, &rings, allowance, self.config, self.now);
        let has_run_out = matches!(plan, WakePlan::Ring { .. } | WakePlan::Unanswered { .. });
        if has_run_out && rings.iter().any(|ring| ring.route != Route::Typed) {
            self.set_deaf(agent.id, Some(self.now))?;
        }
        Ok(Some(typing::pace(plan, observed, &mail, &rings, self.config, self.now)))
    }

    pub(crate) fn allowance(
        &self,
        agent: &Agent,
        prompted_at: Option<Timestamp>,
    ) -> Result<Allowance> {
        let wakes = self.wake_times(agent.id, self.now - budget::horizon(self.config))?;
        Ok(budget::allowance(&wakes, agent.hold, prompted_at, self.config, self.now))
    }

    pub(crate) fn begin_hold(&self, agent: &Agent, hold: Hold, mail: &[Waiting]) -> Result<()> {
        self.set_hold(agent.id, hold)?;
        self.tell_human_of_hold(agent, hold, &senders(mail))
    }

    /// Reports the mail that is overdue, and returns when to look again.
    fn report_unheard(
        &self,
        agent: &Agent,
        seen: &Seen,
        mail: &[Waiting],
        plan: &WakePlan,
    ) -> Result<Option<Timestamp>> {
        let spawned_for = self.task_of_spawn(agent, seen, mail);
        let unheard_at = |mail: &Waiting| match plan {
            WakePlan::Held(_) => self.now,
            WakePlan::Gone { .. } if agent.retired_at.is_some() => self.now,
            // A notice does not wait for a session that has ended; a script's name may yet read it.
            WakePlan::Gone { .. } if mail.from.is_hailer() && seen.binding.is_some() => self.now,
            // A spawn or respawn that is under way reports its own failure.
            WakePlan::Gone { .. }
                if spawned_for == Some(mail.seq) && !self.home.is_being_replaced(&agent.name) =>
            {
                self.now
            }
            _ => mail.pending.unheard_at(plan, self.config),
        };
        let unreported = || mail.iter().filter(|mail| !mail.pending.reported);
        let mut overdue = senders(unreported().filter(|mail| unheard_at(mail) <= self.now));
        overdue.sort();
        let (due, later): (Vec<&Waiting>, Vec<&Waiting>) = unreported().partition(|mail| {
            overdue.binary_search(&mail.from).is_ok()
                && unheard_at(mail) <= self.now + mail.pending.slack()
        });
        let seqs: Vec<i64> = due.iter().map(|mail| mail.seq).collect();
        self.report(agent, &seqs, &Silence::Unheard(plan))?;
        let deadlines = later.iter().map(|mail| unheard_at(mail));
        // No hook tells of a death, so it is looked for.
        let recheck = spawned_for.map(|_| self.now + self.config.wake_recheck);
        let again = plan.look_again(&pending(mail), self.config, self.now);
        Ok(deadlines.chain(again).chain(recheck).min())
    }

    /// The task for which the agent's session was spawned, while it is neither heard nor reported.
    fn task_of_spawn(&self, agent: &Agent, seen: &Seen, mail: &[Waiting]) -> Option<i64> {
        let bound_at = seen.binding.as_ref()?.bound_at;
        let mut early = mail.iter().filter(|it| {
            it.kind == Kind::Task && !it.pending.reported && it.pending.queued_at <= bound_at
        });
        let is_from_spawn = |it: &&Waiting| {
            let origin = self.home.origin(&agent.name);
            origin.is_some_and(|by| by.starter == it.from && by.at <= it.pending.queued_at)
        };
        early.find(is_from_spawn).map(|it| it.seq)
    }
}

fn pending(mail: &[Waiting]) -> Vec<Pending> {
    mail.iter().map(|mail| mail.pending).collect()
}

/// Each sender once, in the order in which they wrote.
fn senders<'a>(mail: impl IntoIterator<Item = &'a Waiting>) -> Vec<AgentName> {
    let mut seen = std::collections::HashSet::new();
    mail.into_iter().filter(|mail| seen.insert(&mail.from)).map(|mail| mail.from.clone()).collect()
}
