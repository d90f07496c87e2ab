//! Keeping what has been told in step with an agent's need: each occurrence is told once, and taken back when it ends.

use crate::mail::exchange::{end_exchange, is_to_be_ended};
use std::time::Duration;

use hailer_core::Timestamp;
use hailer_core::agent::session::Phase;
use hailer_core::agent::status::State;
use hailer_core::need::{Kind, Need, Told, Verdict};
use hailer_core::time::between;
use hailer_core::watch::patterns::Patterns;
use hailer_store::{About, Agent, Job};

use super::Above;
use super::assess::{assess, dialog_of};
use super::tell::{Leads, remind, tell};
use crate::agents::observe::Seen;
use crate::agents::usage::count_against_budget;
use crate::base::Wiring;
use crate::human::dialogs::close_card;
use crate::mail::stale::{withdraw_notices, withdraw_stale_notices};
use crate::watch::events::look::look;
use crate::watch::events::want::Want;
use crate::{Hailer, Result, Work};

/// How long a client's status may take to follow its hook, or to follow an answer.
const LAG: Duration = Duration::from_secs(2);
const SOON: Duration = Duration::from_millis(200);

/// Looks at the agent, tries the `patterns` if there are any, and tells of what it needs.
pub(crate) fn follow_need(
    hailer: &mut Hailer,
    agent: &Agent,
    patterns: Option<&Patterns>,
) -> Result<()> {
    let (_, seen) = look(hailer, agent, patterns)?;
    let tx = hailer.store.read()?;
    // A sandbox hides too much, and cannot write what an answer is checked against.
    if hailer.world.in_sandbox() || tx.paused()?.is_some() {
        return Ok(());
    }
    let (before, has_timer) =
        (tx.told(agent.id)?, tx.timer_set_at(Job::Need, agent.id.0)?.is_some());
    let is_quiet = !has_timer && before.open.is_none() && tx.notices(Some(agent.id))?.is_empty();
    let has_ended = is_to_be_ended(&tx, &hailer.home, agent.id)?;
    drop(tx);
    if has_ended {
        hailer.write(|work| end_exchange(work, agent.id))?;
    }
    count_against_budget(hailer, agent)?;
    Wiring::recover(hailer, agent, &seen)?;
    let was_at_dialog = before.open.as_ref().is_some_and(|(kind, _)| kind.is_dialog());
    let verdict = match dialog_of(hailer, &seen) {
        // A client that is slow to answer has closed nothing.
        Err(_) if was_at_dialog => None,
        dialog => Some(assess(hailer, agent, &seen, dialog.unwrap_or_default())?),
    };
    if is_quiet
        && verdict == Some(Verdict::Fine)
        && !has_lead(&hailer.store.read()?, &hailer.home, agent)?
    {
        return Ok(());
    }
    let leads =
        matches!(verdict, Some(Verdict::Needs(_))).then(|| Leads::of(hailer, agent)).transpose()?;
    hailer.write(|work| {
        withdraw_stale_notices(work, agent.id)?;
        let next = match &verdict {
            _ if work.told(agent.id)? != before || work.binding(agent.id)? != seen.binding => {
                Some(work.now + SOON)
            }
            Some(verdict) => act(work, agent, &seen, verdict, leads.as_ref(), &before)?,
            None => None,
        };
        Ok(work.set_timer(Job::Need, agent.id.0, next, work.now)?)
    })
}

/// Returns when to look again.
fn act(
    work: &Work,
    agent: &Agent,
    seen: &Seen,
    verdict: &Verdict,
    leads: Option<&Leads>,
    before: &Told,
) -> Result<Option<Timestamp>> {
    let mut told = before.clone();
    if told.open.is_some() && !matches!(verdict, Verdict::Needs(need) if told.is_about(need)) {
        told.card.iter().try_for_each(|id| close_card(work, id))?;
        withdraw_notices(work, agent.id, About::Need)?;
        work.unstall_tasks(agent.id)?;
        told = Told { at: Some(work.now), streak: told.streak, ..Told::default() };
    }
    let poll = work.now + work.config.events_poll.min(work.config.task_idle);
    let next = match (verdict, leads) {
        (Verdict::Needs(need), _)
            if told.open.is_none() && is_unripe(work, agent, need, &told)? =>
        {
            Some(work.now + SOON)
        }
        (Verdict::Needs(need), Some(leads)) => {
            tell(work, agent, seen, need, leads, &mut told).map(|()| None)?
        }
        (Verdict::Remind, _) => remind(work, agent).map(|()| Some(poll))?,
        (Verdict::Until(at), _) => Some(poll.min(*at)),
        _ if is_about_to_change(work, seen) => Some(work.now + SOON),
        _ => is_at_work_for_a_lead(work, agent, seen)?.then_some(poll),
    };
    if told != *before {
        work.set_told(agent.id, &told)?;
    }
    Ok(next)
}

/// True while more may soon be known: what a dialog asks, or whether a failed turn has had its mail.
fn is_unripe(work: &Work, agent: &Agent, need: &Need, told: &Told) -> Result<bool> {
    let is_fresh = |at: Timestamp, limit| at <= work.now && between(at, work.now) < limit;
    Ok(match need.kind {
        Kind::Dialog => {
            is_fresh(need.since, LAG / 2) || told.at.is_some_and(|at| is_fresh(at, LAG))
        }
        kind => kind.silences_mail() && is_fresh(need.since, LAG) && work.follows_any(agent.id)?,
    })
}

/// True if a hook has just told of a dialog or of a turn's end, and the status has yet to.
fn is_about_to_change(work: &Work, seen: &Seen) -> bool {
    let stamp = seen
        .stamp
        .filter(|it| matches!(it.phase, Phase::AtDialog | Phase::Finished | Phase::Failed));
    seen.observed.status.state == State::Busy
        && stamp.is_some_and(|it| it.at <= work.now && between(it.at, work.now) < 2 * LAG)
}

/// No hook tells of a crash, so an agent for whose work somebody waits is looked at often.
fn is_at_work_for_a_lead(work: &Work, agent: &Agent, seen: &Seen) -> Result<bool> {
    let state = seen.observed.status.state;
    if seen.binding.is_none() || agent.retired_at.is_some() || state.is_gone() {
        return Ok(false);
    }
    let has_task = work
        .tasks_for(agent.id)?
        .iter()
        .any(|task| task.delivered_at.is_some() || task.told_at.is_none());
    Ok(has_task || (state == State::Busy && work.home.origin(&agent.name).is_some()))
}

fn has_lead(tx: &hailer_store::Tx, home: &hailer_host::home::Home, agent: &Agent) -> Result<bool> {
    Ok(!tx.tasks_for(agent.id)?.is_empty() || home.origin(&agent.name).is_some())
}

/// Mail or a hook has stirred the agent, which may begin or end a need.
pub(crate) fn stir_need(work: &Work, agent: &Agent) -> Result<()> {
    withdraw_stale_notices(work, agent.id)?;
    let may_change = !agent.id.is_remote()
        && (work.told(agent.id)?.open.is_some() || has_lead(work, work.home, agent)?);
    if may_change { work.soon(Job::Need, agent.id.0) } else { Ok(()) }
}

/// The daemon's rounds look often at an agent whose need may end with no hook to tell of it.
pub(crate) fn needy_want(hailer: &mut Hailer) -> Result<Option<Want>> {
    let agents = hailer.store.read()?.polled_agents()?;
    Ok((!agents.is_empty()).then_some(Want { agents, screens: None }))
}
