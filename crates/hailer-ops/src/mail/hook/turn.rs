//! What the end of a turn proves about the mail that it was handed.

use std::time::Duration;

use hailer_core::deadline::Outcome;
use hailer_core::session::{Session, TurnRecord};
use hailer_store::Agent;

use crate::{Hailer, Result};

/// How long the end of a turn waits for the record to show what the turn's commands printed.
const RECORD_LAG: Duration = Duration::from_millis(600);

impl Hailer {
    /// A turn that ends well has had all that the conversation holds.
    pub(super) fn turn_finished(&mut self, agent: &Agent, session: &Session) -> Result<()> {
        self.await_printed(agent.id, RECORD_LAG)?;
        let records = self.turn_records(agent.id)?;
        if records.is_empty() {
            return Ok(());
        }
        // The record lags, so it may yet show that Escape took an earlier prompt back, mail and all.
        let stamp = self.home.marker(&session.key)?.and_then(|marker| marker.stamp());
        let prompted_at = stamp.and_then(|stamp| stamp.prompted_at);
        let prompted_at = prompted_at.filter(|_| self.world.record_end(session) > 0);
        self.write(|work| {
            work.settle(agent, &records, |mail, record| match record {
                TurnRecord::Dropped => Outcome::Dropped,
                TurnRecord::Silent if prompted_at > Some(mail.delivered_at) => Outcome::NotYet,
                _ => Outcome::Heard,
            })
        })
    }

    pub(super) fn turn_failed(
        &mut self,
        agent: &Agent,
        session: &Session,
        why: &str,
    ) -> Result<()> {
        self.await_printed(agent.id, RECORD_LAG)?;
        // The client's record lags by up to 100 ms, and may yet show a step before the failure.
        let mut records = self.turn_records(agent.id)?;
        if self.world.record_end(session) > 0
            && records.iter().any(|(_, record)| *record == TurnRecord::Silent)
        {
            std::thread::sleep(Duration::from_millis(200));
            records = self.turn_records(agent.id)?;
        }
        self.write(|work| {
            work.settle(agent, &records, |_, record| match record {
                TurnRecord::Stepped => Outcome::Heard,
                TurnRecord::Dropped => Outcome::Dropped,
                TurnRecord::Failed(_) | TurnRecord::Silent => Outcome::TurnFailed(why.to_owned()),
            })
        })
    }
}
