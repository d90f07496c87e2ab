//! The call's own process: it writes down what the line reports, and does what the script says.

use hailer_core::human::call::{Ending, Event, Moment, Move, next_move};
use hailer_core::refusal;
use hailer_host::home::calls::CallFile;
use hailer_reach::line::{Equipment, Line};
use hailer_store::Job;
use tracing::warn;

use super::call_numbered;
use crate::{Hailer, Result};

impl Hailer {
    /// Makes a call that has been opened. Its end is written last, when baresip has gone.
    pub fn conduct_call(&mut self, number: i64) -> Result<()> {
        let mut call = call_numbered(&self.home, number)?;
        if call.transcript.events().any(|it| matches!(it, Event::Dialled | Event::Ended { .. })) {
            return Err(refusal!(CallMade, "call {number} has been made already"));
        }
        let first_words = &call.transcript.opening.text;
        let line = Equipment::find(&self.home, &self.config)
            .and_then(|equipment| Line::dial(equipment, &self.config, first_words, call.path()));
        let ended = line.and_then(|mut line| {
            let ended = hold(self, &mut line, &mut call);
            line.hang_up().into_iter().try_for_each(|event| call.add(event, self.now()))?;
            ended
        });
        let ended = ended.unwrap_or_else(|fault| {
            warn!(target: "call", "{fault}");
            let hint = fault.hint.map(|hint| format!(" ({hint})")).unwrap_or_default();
            Event::Ended { ending: Ending::Failed, cause: Some(fault.message + &hint) }
        });
        call.add(ended, self.now())?;
        if call.is_in_place() {
            self.write(|work| work.soon(Job::Call, number))?;
            self.keep_daemon_if_needed();
        }
        Ok(())
    }
}

/// Returns the event that ends the call.
fn hold(hailer: &Hailer, line: &mut Line, call: &mut CallFile) -> Result<Event> {
    while call.is_in_place() {
        for event in line.poll()? {
            match event {
                Event::Ended { .. } => return Ok(event),
                _ => call.add(event, hailer.now())?,
            }
        }
        call.refresh()?;
        let moment =
            Moment { now: hailer.now(), speaking: line.speaking(), talking: line.is_talking() };
        match next_move(&call.transcript, moment, &hailer.config) {
            Move::Wait => {}
            Move::Say(part, text) => line.say(part, text)?,
            Move::HangUp(ending) => return Ok(Event::Ended { ending, cause: None }),
        }
    }
    Ok(Event::Ended { ending: Ending::Finished, cause: None })
}
