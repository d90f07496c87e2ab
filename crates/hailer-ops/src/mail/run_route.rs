//! The run route: which of an agent's mail may start a run, and whether one is due.

use hailer_core::Timestamp;
use hailer_core::agent::status::{Source, State, Status};
use hailer_core::wake::budget::Allowance;
use hailer_core::wake::{Ring, Route, WakePlan, plan_wake};
use hailer_core::worker::run;
use hailer_core::worker::run::{Cue, Delay, Load};
use hailer_store::{Agent, AgentId, Run, Waiting};

use super::notice::{Silence, report};
use crate::agents::runs::{RunTerms, by_run};
use crate::{Result, Work};

/// A message that may start a run now.
pub(crate) struct Ready<'a> {
    pub mail: &'a Waiting,
    pub cue: Cue,
    /// The agent's own earlier run that it carries on from.
    pub earlier: Option<Run>,
}

enum Place<'a> {
    Ready(Box<Ready<'a>>),
    /// The run that it is for is still going, and may be waiting for it.
    Later,
    Barred(String),
}

fn place<'a>(
    work: &Work,
    agent: &Agent,
    run_terms: &RunTerms,
    mail: &'a Waiting,
) -> Result<Place<'a>> {
    let cue = work.cue(mail.seq)?;
    let earlier = cue.continues.as_ref().map(|id| work.run_with_id(id)).transpose()?.flatten();
    let earlier = earlier.filter(|run| run.agent == agent.id);
    if let Some(earlier) = &earlier {
        let shares = |run: &Run| {
            run.id == earlier.id || (run.session.is_some() && run.session == earlier.session)
        };
        if work.open_runs(Some(agent.id))?.iter().any(shares) {
            return Ok(Place::Later);
        }
    }
    Ok(match run::bar(mail.kind, &cue, run_terms.converses, work.config) {
        Some(why) => Place::Barred(why),
        None => Place::Ready(Box::new(Ready { mail, cue, earlier })),
    })
}

/// Takes out the mail that can never start a run, and with `tell` reports it. Also returns the plan for
/// the newest message, if that is an agent's and is among it.
pub(super) fn bar_from_runs(
    work: &Work,
    agent: &Agent,
    run_terms: Option<&RunTerms>,
    mail: Vec<Waiting>,
    tell: bool,
) -> Result<(Vec<Waiting>, Option<WakePlan>)> {
    let Some(run_terms) = run_terms else {
        return Ok((mail, None));
    };
    let (mut kept, mut newest) = (Vec::new(), None);
    for mail in mail {
        let Place::Barred(why) = place(work, agent, run_terms, &mail)? else {
            newest = None;
            kept.push(mail);
            continue;
        };
        let plan = WakePlan::NoRoute { why };
        if tell && !mail.pending.reported {
            report(work, agent, &[mail.seq], &Silence::Unheard(&plan))?;
        }
        if !mail.from.is_hailer() {
            newest = Some(plan);
        }
    }
    Ok((kept, newest))
}

/// The mail for the agent's next run, or why that does not start yet.
pub(crate) fn next_run<'a>(
    work: &Work,
    agent: &Agent,
    run_terms: &RunTerms,
    mail: &'a [Waiting],
) -> Result<std::result::Result<Vec<Ready<'a>>, Delay>> {
    let mut ready = Vec::new();
    for mail in mail {
        if let Place::Ready(next) = place(work, agent, run_terms, mail)? {
            ready.push(*next);
            if !run_terms.gathers() {
                break;
            }
        }
    }
    let Some(first) = ready.first().map(|first| first.mail) else {
        return Ok(Err(Delay::OwnRuns));
    };
    let (open, tries) = (work.open_runs(None)?, work.false_starts(agent.id, first.seq)?);
    let load = Load {
        own_runs: open.iter().filter(|run| run.agent == agent.id).count() as u32,
        own_limit: run_terms.max_runs,
        all_runs: open.len() as u32,
        hour_full_since: work.nth_last_start(work.config.runs_hourly)?,
        false_starts: tries.last().and_then(|last| Some((tries.len() as u32, last.ended_at?))),
        gathering_since: run_terms.gathers().then_some(first.pending.queued_at),
        still_open: run_terms.still_open,
    };
    Ok(run::delay(&load, work.config, work.now).map_or(Ok(ready), Err))
}

/// Nothing tells of a runner's death, so it is looked for.
pub(super) fn next_look_at_runs(work: &Work, agent: AgentId) -> Result<Option<Timestamp>> {
    Ok(work.open_runs(Some(agent))?.first().map(|_| work.now + work.config.wake_recheck))
}

pub(super) fn plan_run(
    work: &Work,
    agent: &Agent,
    run_terms: &RunTerms,
    mail: &[Waiting],
    mut rings: Vec<Ring>,
    allowance: Allowance,
) -> Result<WakePlan> {
    let ready = match next_run(work, agent, run_terms, mail)? {
        Ok(ready) => ready,
        Err(why) => return Ok(WakePlan::AwaitRun { why }),
    };
    rings.retain(|ring| ring.route == Route::Run);
    let free = by_run(Status::new(State::Idle, Source::Run, None));
    // As on any route, newer mail earns fresh rings after older mail was given up.
    let due = mail.iter().filter(|mail| ready.iter().any(|it| it.mail.seq <= mail.seq));
    let due: Vec<_> = due.map(|mail| mail.pending).collect();
    Ok(plan_wake(&free, &due, &rings, allowance, work.config, work.now))
}
