//! A blocked wait as the first route to an agent.

use hailer_core::agent::session::{Phase, Session};
use hailer_core::agent::status::State;
use hailer_core::wake::budget::Allowance;
use hailer_core::{Kind, Timestamp};
use hailer_store::{Agent, Waiting};

use crate::agents::observe::Seen;
use crate::agents::waits::{Scope, scopes};
use crate::mail::wake::{allowance, begin_hold};
use crate::{Result, Work};

/// A wait that returns to an idle session is a wake like any other. False if the budget holds it.
pub(crate) fn spend_on_wait(work: &Work, agent: &Agent, session: Option<&Session>) -> Result<bool> {
    let marker = session.map(|session| work.home.marker(&session.key)).transpose()?.flatten();
    let Some(stamp) =
        marker.and_then(|marker| marker.stamp()).filter(|stamp| stamp.phase == Phase::Finished)
    else {
        return Ok(true);
    };
    match allowance(work, agent, stamp.prompted_at)? {
        Allowance::Ample | Allowance::Scarce => {
            Ok(work.add_wake(agent.id, None, work.now).map(|_| true)?)
        }
        Allowance::Spent(hold) => {
            begin_hold(work, agent, hold, &work.waiting(agent.id, u32::MAX)?).map(|()| false)
        }
        Allowance::Held(_) => Ok(false),
    }
}

/// Takes out the mail that a blocked wait is about to return, and says when to look at it again.
/// A wait is the first route, and like any other it gets only so long.
pub(crate) fn leave_to_waits(
    work: &Work,
    agent: &Agent,
    seen: &Seen,
    mut mail: Vec<Waiting>,
) -> Result<(Vec<Waiting>, Option<Timestamp>)> {
    let state = seen.observed.status.state;
    let scopes =
        if mail.is_empty() { Vec::new() } else { scopes(work.home, agent.id, state.is_gone()) };
    let mut again = None;
    for scope in scopes {
        let asked =
            if let Scope::Answer(other) = scope { Some(work.agent(other)?.name) } else { None };
        mail.retain(|mail| {
            let brief =
                mail.pending.queued_at + work.config.wake_turn_end.min(mail.pending.span() / 4);
            let until = match (scope, mail.kind) {
                // A wait for all of its tasks returns each result with the last.
                (Scope::Tasks, Kind::Done | Kind::Failed) if state != State::Idle => {
                    Some(work.now + work.config.task_idle)
                }
                (Scope::Tasks, Kind::Question) => Some(brief),
                (Scope::Answer(_), Kind::Chat) if asked.as_ref() == Some(&mail.from) => Some(brief),
                _ => scope.watches(mail.room).then_some(brief),
            };
            let until = until.filter(|&until| until > work.now);
            again = again.into_iter().chain(until).min();
            until.is_none()
        });
    }
    Ok((mail, again))
}
