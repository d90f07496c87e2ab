//! One look at one agent: its client's record, its status and, if wanted, its screen.

use hailer_core::agent::hook::HookEvent;
use hailer_core::agent::session::{Binding, Stamp};
use hailer_core::agent::status::State;
use hailer_core::token;
use hailer_core::watch::detector::{EventDetector, Facts, Happening, Logged, TranscriptUpdate};
use hailer_core::watch::event::{Activity, EventKind};
use hailer_core::watch::patterns::{Patterns, Shown};
use hailer_core::watch::timeline::StateChange;
use hailer_host::home::signal::Topic;
use hailer_host::journal::Since;
use hailer_host::world::World;
use hailer_store::{Agent, AgentId, Job};

use super::record_event;
use super::timeline::{doing_after, keep_state_change};
use crate::agents::lineage::note_mode;
use crate::agents::observe::{Seen, observe};
use crate::agents::remote::stalled_at;
use crate::agents::runs::last_output;
use crate::base::daemon::woke_at;
use crate::{Hailer, Result, Work};

fn news(
    world: &dyn World,
    binding: Option<&Binding>,
    detector: &EventDetector,
) -> TranscriptUpdate {
    let read = |binding: &Binding| {
        world.news(&binding.session, Since { cursor: detector.cursor, bound_at: binding.bound_at })
    };
    binding.map(read).unwrap_or_default()
}

fn keep_look(work: &Work, agent: AgentId, detector: &EventDetector, logged: &Logged) -> Result<()> {
    work.set_detector(agent, detector)?;
    let may_be_need = |(kind, _): &(EventKind, String)| match kind {
        EventKind::TurnEnd => detector.question.is_some() || detector.plan.is_some(),
        kind => matches!(
            kind,
            EventKind::QuestionAsked
                | EventKind::Error
                | EventKind::Stalled
                | EventKind::Dead
                | EventKind::Offline
        ),
    };
    if logged.iter().any(may_be_need) || (!logged.is_empty() && work.told(agent)?.open.is_some()) {
        work.soon(Job::Need, agent.0)?;
    }
    logged.iter().try_for_each(|(kind, detail)| record_event(work, agent, *kind, detail).map(drop))
}

/// Whether the agent is at work, and when it last showed life. Whatever led to that is logged first.
/// Does I/O, so it is never called under the write lock.
pub(crate) fn activity(hailer: &mut Hailer, agent: &Agent) -> Result<Activity> {
    let (activity, _) = look(hailer, agent, None)?;
    // Time asleep makes nobody stalled.
    let woke = woke_at(&hailer.home).filter(|&at| at <= hailer.now()).unwrap_or_default();
    Ok(Activity { alive_at: activity.alive_at.max(woke), ..activity })
}

/// Logs what is new, and tries the `patterns` if there are any. It writes only if something has changed.
pub(crate) fn look(
    hailer: &mut Hailer,
    agent: &Agent,
    patterns: Option<&Patterns>,
) -> Result<(Activity, Seen)> {
    if agent.id.is_remote() {
        let seen = observe(hailer, agent)?;
        let state = seen.observed.status.state;
        let (in_turn, waiting) =
            (matches!(state, State::Busy | State::Waiting), state == State::Waiting);
        let stalled_at = stalled_at(&hailer.store.read()?, agent, hailer.world.now())?;
        let quiet_since = stalled_at.map(|at| at - hailer.config.events_stalled_after);
        let alive_at = quiet_since.unwrap_or(hailer.world.now());
        return Ok((Activity { in_turn, tasks: 0, waiting, alive_at }, seen));
    }
    let stored = hailer.store.read()?.detector(agent.id)?;
    // The status comes first: a record then holds at least the dialog or turn end that it tells of.
    let seen = observe(hailer, agent)?;
    let (binding, status) = (seen.binding.as_ref(), &seen.observed.status);
    let mut detector = stored.clone().of(binding);
    let TranscriptUpdate { told, cursor, written_at } = news(&*hailer.world, binding, &detector);
    let written_at = written_at.max(last_output(hailer, agent.id, status)?);
    let now = hailer.world.now();
    detector.cursor = cursor.or(detector.cursor);
    let mut logged: Logged = told.into_iter().flat_map(|it| detector.tell(it, now)).collect();

    if patterns.is_some() {
        note_mode(hailer, &agent.name, &seen);
    }
    let at_rest = patterns.zip(binding).filter(|_| status.state == State::Idle);
    let shown = at_rest.map(|(patterns, Binding { session, .. })| {
        let error = detector.period(EventKind::Error).map(|period| period.detail.clone());
        let screen = hailer.world.shown(session, &hailer.config);
        let unread = screen.is_none();
        let shown = Shown { error, ..screen.unwrap_or_default() };
        let mut found = patterns.find(session.key.client, &shown);
        found.extend(
            shown.error.filter(|_| detector.is_limited).map(|error| (EventKind::Limit, error)),
        );
        // A screen that cannot be read ends no period.
        let held = [EventKind::Filter, EventKind::Limit, EventKind::Paste].into_iter();
        let held = held.filter_map(|kind| Some((kind, detector.period(kind)?.detail.clone())));
        found.extend(held.filter(|_| unread));
        found
    });
    let [written_at, stamped_at] =
        detector.date_signs([written_at, seen.stamp.map(|stamp| stamp.at)], now);
    let facts = Facts {
        status,
        stamp: seen.stamp.zip(stamped_at).map(|(stamp, at)| Stamp { at, ..stamp }),
        bound_at: binding.map(|binding| binding.bound_at),
        written_at,
        shown: shown.as_deref(),
        awake_since: hailer.rounds.awake_since,
    };
    logged.extend(detector.see(&facts, &hailer.config, now));
    let last = hailer.store.read()?.last_state_change(agent.id)?;
    let state_change = StateChange::seen(status, last, &hailer.config, now);
    let shifted = last.is_none_or(|last| last.doing != state_change.doing);
    // A sandbox hides processes and servers, so what it shows is not logged.
    if (detector != stored || shifted || !logged.is_empty()) && !hailer.world.in_sandbox() {
        hailer.write(|work| {
            // If a hook or another look came between, the next look takes up what is left.
            if work.detector(agent.id)? != stored || work.binding(agent.id)?.as_ref() != binding {
                return Ok(());
            }
            if work.last_state_change(agent.id)? == last {
                keep_state_change(work, agent.id, state_change, &logged, seen.stamp)?;
            }
            work.signal(Topic::Events);
            keep_look(work, agent.id, &detector, &logged)
        })?;
    }
    Ok((detector.activity(&facts), seen))
}

/// Logs what a hook tells, after whatever the client's record holds from before it.
pub(crate) fn log_hook(hailer: &mut Hailer, event: &HookEvent, kept_going: bool) -> Result<()> {
    let tx = hailer.store.read()?;
    let Some(agent) = tx.agent_of(&event.key)? else {
        return Ok(());
    };
    let binding = tx.binding(agent.id)?;
    let before = tx.detector(agent.id)?.of(binding.as_ref());
    drop(tx);
    let news = news(&*hailer.world, binding.as_ref(), &before);
    hailer.write(|work| {
        let mut detector = work.detector(agent.id)?.of(binding.as_ref());
        let mut told = Vec::new();
        if detector.cursor == before.cursor {
            detector.cursor = news.cursor.or(detector.cursor);
            told = news.told;
        }
        let mark =
            |turn| format!("{:x?}", token::hash(&format!("{turn}{kept_going}{:?}", event.told)));
        if !event.turn.as_ref().is_some_and(|turn| detector.repeats_hook(mark(turn), work.now)) {
            let is_so = |it: &&Happening| match it {
                Happening::Replied(_) => !kept_going,
                Happening::Left => binding.as_ref().is_some_and(|it| it.ended_at.is_some()),
                _ => true,
            };
            told.extend(event.told.iter().filter(is_so).cloned());
        }
        let logged = told.into_iter().flat_map(|it| detector.tell(it, work.now)).collect();
        if let Some(doing) = doing_after(&logged) {
            let stamp = work.home.marker(&event.key)?.and_then(|marker| marker.stamp());
            keep_state_change(work, agent.id, StateChange { doing, at: work.now }, &logged, stamp)?;
        }
        keep_look(work, agent.id, &detector, &logged)
    })
}
