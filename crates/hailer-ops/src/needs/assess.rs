//! Gathering the facts about an agent, for the rule that says what it needs.

use crate::mail::exchange::loop_of;
use hailer_core::agent::session::Phase;
use hailer_core::agent::status::State;
use hailer_core::agent::usage::short;
use hailer_core::need::dialog::Dialog;
use hailer_core::need::{Facts, Failure, OpenTask, Verdict, judge};
use hailer_core::watch::detector::{EventDetector, Period};
use hailer_core::watch::event::EventKind;
use hailer_core::watch::patterns::Shown;
use hailer_core::worker::supervision::{may_pass, reset_time};
use hailer_host::os::zone;
use hailer_store::{Agent, LaterTask, Task, Tx};

use super::Above;
use crate::agents::ending::stranded;
use crate::agents::observe::Seen;
use crate::agents::usage::spent_budget;
use crate::base::Wiring;
use crate::{Hailer, Result};

/// What its client says that its dialog asks. It fails if the client does not answer.
pub(crate) fn dialog_of(hailer: &Hailer, seen: &Seen) -> Result<Option<Dialog>> {
    let state = seen.observed.status.state;
    // A hook tells of a dialog before the status does, and a sub-agent's may never show there.
    let by_hook =
        seen.stamp.is_some_and(|stamp| stamp.phase == Phase::AtDialog) && !state.is_gone();
    match seen.binding.as_ref().filter(|_| state == State::Waiting || by_hook) {
        Some(binding) => hailer.world.dialog(&hailer.home, &binding.session),
        None => Ok(None),
    }
}

/// Does I/O, so it is never called under the write lock.
pub(crate) fn assess(
    hailer: &mut Hailer,
    agent: &Agent,
    seen: &Seen,
    dialog: Option<Dialog>,
) -> Result<Verdict> {
    let (status, name) = (&seen.observed.status, &agent.name);
    let looping =
        loop_of(&hailer.store.read()?, &hailer.home, &hailer.config, agent.id, hailer.world.now())?;
    // Nothing can be known of a script's progress, and of a remote agent only that it waits.
    if agent.retired_at.is_some() || (seen.binding.is_none() && status.state != State::Waiting) {
        return Ok(looping
            .filter(|_| agent.retired_at.is_none())
            .map_or(Verdict::Fine, |it| Verdict::Needs(it.need())));
    }
    let is_gone = status.state.is_gone();
    let supervision = hailer.home.supervision(name);
    let is_stranded = || {
        seen.binding.as_ref().is_some_and(|it| stranded(&hailer.home, name, &it.session).is_some())
    };
    let is_looked_after = is_gone
        && ((supervision.is_some() && !is_stranded()) || hailer.home.is_being_replaced(name));
    let has_crashed =
        is_gone && seen.run_terms.is_none() && Wiring::has_crashed(hailer, agent, seen)?;
    let detector = hailer.store.read()?.detector(agent.id)?.of(seen.binding.as_ref());
    let failure = failure_of(hailer, seen, &detector, None)?.map(|it| {
        let is_waited_out = supervision.is_some_and(|order| match it.is_limit {
            true => order.limit.is_none_or(|limit| limit.hit_at != it.period.since || !limit.woken),
            false => may_pass(&it.period.detail) && order.will_retry(it.period.since),
        });
        Failure { is_waited_out, ..it }
    });
    let (now, tx) = (hailer.world.now(), hailer.store.read()?);
    let tasks = tx.given_tasks(agent.id)?;
    let mentions = tasks.iter().flat_map(|task| [task.delivered_at, task.reminded_at]).flatten();
    let is_reminded = tasks.iter().all(|task| task.reminded_at.is_some());
    let is_idle = status.state == State::Idle;
    // Escape ends a turn with no word, so only its prompt shows that there was one.
    let is_last =
        |it: &Period| seen.observed.prompted_at.is_none_or(|at| at <= it.since || at > now);
    let last_call =
        detector.last_call().map(|call| format!("; its last call: {call}")).unwrap_or_default();
    let silence = detector
        .period(EventKind::Stalled)
        .filter(|it| seen.stamp.is_none_or(|stamp| stamp.at <= it.since));
    let facts = Facts {
        status,
        run: detector.run(),
        dialog,
        asked: detector.period(EventKind::QuestionAsked).cloned(),
        failure: failure.filter(|it| is_last(&it.period)),
        plan: detector.plan.clone().filter(is_last),
        question: detector.question.clone().filter(is_last),
        last_words: if tasks.is_empty() { None } else { tx.last_words(agent.id)? },
        silence: silence
            .map(|it| Period { detail: format!("{}{last_call}", it.detail), since: it.since }),
        overspent: spent_budget(&tx, &hailer.home, agent)?.map(|(budget, used)| Period {
            since: budget.since,
            detail: format!("{} of {} tokens", short(used), short(budget.tokens)),
        }),
        looping,
        has_crashed,
        is_looked_after,
        task: mentions.max().map(|mentioned_at| OpenTask { mentioned_at, is_reminded }),
        is_being_woken: is_idle && is_being_woken(&tx, agent)?,
        waits_on_others: is_idle && !tasks.is_empty() && waits_on_others(&tx, agent)?,
    };
    Ok(judge(&facts, &hailer.config, now))
}

/// The error that ended its latest turn. Its client writes times in `zone`, or else in local time.
pub(crate) fn failure_of(
    hailer: &Hailer,
    seen: &Seen,
    detector: &EventDetector,
    zone: Option<&str>,
) -> Result<Option<Failure>> {
    let Some((failed, binding)) = detector.period(EventKind::Error).zip(seen.binding.as_ref())
    else {
        return Ok(None);
    };
    let on_screen = detector.period(EventKind::Limit);
    let is_limit = detector.is_limited || on_screen.is_some() || {
        let shown = Shown { error: Some(failed.detail.clone()), ..Shown::default() };
        let found = hailer.home.load_patterns().find(binding.session.key.client, &shown);
        found.iter().any(|(kind, _)| *kind == EventKind::Limit)
    };
    let (_, local) = zone::find(zone).or_else(|_| zone::find(None))?;
    let mut said = [failed].into_iter().chain(on_screen).filter(|_| is_limit);
    let resets_at = said.find_map(|it| reset_time(&it.detail, it.since, &local, zone::named));
    Ok(Some(Failure { period: failed.clone(), is_limit, resets_at, is_waited_out: false }))
}

fn is_being_woken(tx: &Tx, agent: &Agent) -> Result<bool> {
    Ok(tx.follows_any(agent.id)?
        || tx.waiting(agent.id, u32::MAX)?.iter().any(|mail| !mail.pending.reported))
}

/// True if it has handed work on since it got its own, and that work has not stalled.
fn waits_on_others(tx: &Tx, agent: &Agent) -> Result<bool> {
    let newest_own = tx.tasks_for(agent.id)?.iter().map(|task| task.seq).max();
    // Only later tasks count, so that agents who owe each other are not all excused.
    let is_under_way = |task: &Task| {
        task.told_at.is_none() && task.agent != agent.id && Some(task.seq) > newest_own
    };
    let is_to_come = |task: &LaterTask| task.from == agent.name && Some(task.seq) > newest_own;
    Ok(tx.tasks_from(&agent.name)?.iter().any(is_under_way)
        || tx.waiting_tasks()?.iter().any(is_to_come))
}
