//! What the end of a turn proves about the mail that it was handed.

use std::time::Duration;

use hailer_core::agent::session::{Session, TurnRecord};
use hailer_core::mail::deadline::Outcome;
use hailer_store::Agent;

use crate::mail::confirm::{settle, turn_records};
use crate::mail::printed::await_printed;
use crate::{Hailer, Result};

/// How long the end of a turn waits for the record to show what the turn's commands printed.
const RECORD_LAG: Duration = Duration::from_millis(600);

/// A turn that ends well has had all that the conversation holds.
pub(super) fn turn_finished(hailer: &mut Hailer, agent: &Agent, session: &Session) -> Result<()> {
    await_printed(hailer, agent.id, RECORD_LAG)?;
    let records = turn_records(hailer, agent.id)?;
    if records.is_empty() {
        return Ok(());
    }
    // The record lags, so it may yet show that Escape took an earlier prompt back, mail and all.
    let stamp = hailer.home.marker(&session.key)?.and_then(|marker| marker.stamp());
    let prompted_at = stamp.and_then(|stamp| stamp.prompted_at);
    let prompted_at = prompted_at.filter(|_| hailer.world.record_end(session) > 0);
    hailer.write(|work| {
        settle(work, agent, &records, |mail, record| match record {
            TurnRecord::Dropped => Outcome::Dropped,
            TurnRecord::Silent if prompted_at > Some(mail.delivered_at) => Outcome::NotYet,
            _ => Outcome::Heard,
        })
    })
}

pub(super) fn turn_failed(
    hailer: &mut Hailer,
    agent: &Agent,
    session: &Session,
    why: &str,
) -> Result<()> {
    await_printed(hailer, agent.id, RECORD_LAG)?;
    // The client's record lags by up to 100 ms, and may yet show a step before the failure.
    let mut records = turn_records(hailer, agent.id)?;
    if hailer.world.record_end(session) > 0
        && records.iter().any(|(_, record)| *record == TurnRecord::Silent)
    {
        std::thread::sleep(Duration::from_millis(200));
        records = turn_records(hailer, agent.id)?;
    }
    hailer.write(|work| {
        settle(work, agent, &records, |_, record| match record {
            TurnRecord::Stepped => Outcome::Heard,
            TurnRecord::Dropped => Outcome::Dropped,
            TurnRecord::Failed(_) | TurnRecord::Silent => Outcome::TurnFailed(why.to_owned()),
        })
    })
}
