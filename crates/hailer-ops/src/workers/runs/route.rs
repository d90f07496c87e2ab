//! The run route's rung of the ladder: which of an agent's mail may start a run, and whether one is due.

use hailer_core::Timestamp;
use hailer_core::budget::Allowance;
use hailer_core::run::{self, Cue, Delay, Load};
use hailer_core::status::{Source, State, Status};
use hailer_core::wake::{Ring, Route, WakePlan, plan_wake};
use hailer_store::{Agent, AgentId, Run, Waiting};

use super::RunTerms;
use super::standing::by_run;
use crate::Result;
use crate::base::work::Work;
use crate::mail::notice::Silence;

/// A message that may start a run now.
pub(super) struct Ready<'a> {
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

impl Work<'_> {
    fn place<'a>(
        &self,
        agent: &Agent,
        run_terms: &RunTerms,
        mail: &'a Waiting,
    ) -> Result<Place<'a>> {
        let cue = self.cue(mail.seq)?;
        let earlier = cue.continues.as_ref().map(|id| self.run_with_id(id)).transpose()?.flatten();
        let earlier = earlier.filter(|run| run.agent == agent.id);
        if let Some(earlier) = &earlier {
            let shares = |run: &Run| {
                run.id == earlier.id || (run.session.is_some() && run.session == earlier.session)
            };
            if self.open_runs(Some(agent.id))?.iter().any(shares) {
                return Ok(Place::Later);
            }
        }
        Ok(match run::bar(mail.kind, &cue, run_terms.converses, self.config) {
            Some(why) => Place::Barred(why),
            None => Place::Ready(Box::new(Ready { mail, cue, earlier })),
        })
    }

    /// Takes out the mail that can never start a run, and with `tell` reports it. Also returns the plan for
    /// the newest message, if that is an agent's and is among it.
    pub(crate) fn bar_from_runs(
        &self,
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
            let Place::Barred(why) = self.place(agent, run_terms, &mail)? else {
                newest = None;
                kept.push(mail);
                continue;
            };
            let plan = WakePlan::NoRoute { why };
            if tell && !mail.pending.reported {
                self.report(agent, &[mail.seq], &Silence::Unheard(&plan))?;
            }
            if !mail.from.is_hailer() {
                newest = Some(plan);
            }
        }
        Ok((kept, newest))
    }

    /// The mail for the agent's next run, or why that does not start yet.
    pub(super) fn next_run<'a>(
        &self,
        agent: &Agent,
        run_terms: &RunTerms,
        mail: &'a [Waiting],
    ) -> Result<std::result::Result<Vec<Ready<'a>>, Delay>> {
        let mut ready = Vec::new();
        for mail in mail {
            if let Place::Ready(next) = self.place(agent, run_terms, mail)? {
                ready.push(*next);
                if !run_terms.gathers() {
                    break;
                }
            }
        }
        let Some(first) = ready.first().map(|first| first.mail) else {
            return Ok(Err(Delay::OwnRuns));
        };
        let (open, tries) = (self.open_runs(None)?, self.false_starts(agent.id, first.seq)?);
        let load = Load {
            own_runs: open.iter().filter(|run| run.agent == agent.id).count() as u32,
            own_limit: run_terms.max_runs,
            all_runs: open.len() as u32,
            hour_full_since: self.nth_last_start(self.config.runs_hourly)?,
            false_starts: tries.last().and_then(|last| Some((tries.len() as u32, last.ended_at?))),
            gathering_since: run_terms.gathers().then_some(first.pending.queued_at),
            still_open: run_terms.still_open,
        };
        Ok(run::delay(&load, self.config, self.now).map_or(Ok(ready), Err))
    }

    /// Nothing tells of a runner's death, so it is looked for.
    pub(crate) fn next_look_at_runs(&self, agent: AgentId) -> Result<Option<Timestamp>> {
        Ok(self.open_runs(Some(agent))?.first().map(|_| self.now + self.config.wake_recheck))
    }

    pub(crate) fn plan_run(
        &self,
        agent: &Agent,
        run_terms: &RunTerms,
        mail: &[Waiting],
        mut rings: Vec<Ring>,
        allowance: Allowance,
    ) -> Result<WakePlan> {
        let ready = match self.next_run(agent, run_terms, mail)? {
            Ok(ready) => ready,
            Err(why) => return Ok(WakePlan::AwaitRun { why }),
        };
        rings.retain(|ring| ring.route == Route::Run);
        let free = by_run(Status::new(State::Idle, Source::Run, None));
        // As on any route, newer mail earns fresh rings after older mail was given up.
        let due = mail.iter().filter(|mail| ready.iter().any(|it| it.mail.seq <= mail.seq));
        let due: Vec<_> = due.map(|mail| mail.pending).collect();
        Ok(plan_wake(&free, &due, &rings, allowance, self.config, self.now))
    }
}
