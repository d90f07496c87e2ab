//! Recording what agents do over time.

use hailer_core::Timestamp;
use hailer_core::agent::session::Stamp;
use hailer_core::watch::detector::Logged;
use hailer_core::watch::event::EventKind;
use hailer_core::watch::timeline::{Doing, StateChange};
use hailer_store::{AgentId, Tx};

use crate::{Result, Work};

/// What the last of these events shows the agent to be doing.
pub(super) fn doing_after(logged: &Logged) -> Option<Doing> {
    logged.iter().rev().find_map(|(kind, _)| match kind {
        EventKind::TurnEnd | EventKind::Error => Some(Doing::Idle),
        EventKind::QuestionAsked => Some(Doing::Waiting),
        EventKind::Dead | EventKind::Offline => Some(Doing::Gone),
        _ => None,
    })
}

/// A turn starts with a prompt or a ring, and neither is given to an agent that is in one.
fn turn_began(
    tx: &Tx,
    agent: AgentId,
    stamp: Option<Stamp>,
    after: Timestamp,
) -> Result<Option<Timestamp>> {
    let rung = tx.rings(agent, after)?.into_iter().rfind(|ring| ring.error.is_none());
    Ok(rung.map(|ring| ring.at).max(stamp.and_then(|stamp| stamp.prompted_at)))
}

/// Records the state change and, if the events prove that there was a turn before it, that turn.
pub(super) fn keep_state_change(
    work: &Work,
    agent: AgentId,
    state_change: StateChange,
    logged: &Logged,
    stamp: Option<Stamp>,
) -> Result<()> {
    let (last, horizon) = (work.last_state_change(agent)?, work.now - work.config.timeline_keep);
    let began = match doing_after(logged) {
        Some(Doing::Idle | Doing::Waiting) => {
            turn_began(work, agent, stamp, last.map_or(horizon, |last| last.at))?
        }
        _ => None,
    };
    Ok(state_change
        .after(last, began)
        .into_iter()
        .try_for_each(|it| work.add_state_change(agent, it))?)
}

/// Forgets the state changes and wakes that have passed out of the timeline.
pub(crate) fn trim_timeline(work: &Work) -> Result<()> {
    let horizon = work.surely_now() - work.config.timeline_keep;
    for agent in work.agents_with_state_changes()? {
        work.trim_state_changes(agent, horizon)?;
    }
    forget_wakes(work, horizon)
}

/// Those that a budget still counts stay.
pub(crate) fn forget_wakes(work: &Work, before: Timestamp) -> Result<()> {
    let counted = work.config.budget_long_window.max(work.config.budget_short_window);
    Ok(work.prune_wakes(before.min(work.now - counted))?)
}
