//! Phone calls. Each is made by a process of its own, which outlives whoever asked for it.

mod conduct;
pub(crate) mod follow;
pub(super) mod rung;
mod setup;
pub mod talk;

use std::time::Duration;

use hailer_core::human::call::{Opening, Wait, admit};
use hailer_core::time::{between, rough};
use hailer_core::{Refusal, Timestamp, refusal};
use hailer_host::home::Home;
use hailer_host::home::calls::CallFile;
use hailer_store::Job;
pub use setup::{SipReady, SipSettings, TestCall};
pub use talk::{CallView, Request};
use tracing::warn;

use crate::{Hailer, Result};

/// The hourly limit needs each call of that hour.
const ALWAYS_KEPT: Duration = Duration::from_secs(3600);

fn refuse(wait: Wait, now: Timestamp) -> Refusal {
    match wait {
        Wait::Busy { by } => refusal!(LineBusy, "a call for {by} is going on")
            .hint("`hailer call transcript` shows it; try again when it has ended"),
        Wait::Limit { until } => refusal!(
            CallLimit,
            "the calls of this hour are used up, for {}",
            rough(between(now, until))
        )
        .hint("write instead: hailer send --to human --priority medium TEXT"),
    }
}

/// Oldest first.
fn calls(home: &Home) -> Result<Vec<CallFile>> {
    let numbers = home.call_numbers().into_iter();
    numbers.filter_map(|number| home.call(number).transpose()).collect()
}

fn call_numbered(home: &Home, number: i64) -> Result<CallFile> {
    home.call(number)?.ok_or_else(|| {
        refusal!(UnknownCall, "there is no call {number}")
            .hint("`hailer call transcript` shows the latest")
    })
}

/// Starts a call and returns its number, unless it has to wait.
fn place(hailer: &mut Hailer, opening: Opening) -> Result<std::result::Result<i64, Wait>> {
    let Some(_lock) = hailer.home.lock_calls(hailer.config.store_lock_wait)? else {
        return Ok(Err(Wait::Busy { by: "another caller".to_owned() }));
    };
    let (calls, now) = (self::calls(&hailer.home)?, hailer.now());
    let mut earlier: Vec<_> = calls.iter().map(|call| call.transcript.clone()).collect();
    hailer.store.read()?.show_all(earlier.iter_mut().map(|call| &mut call.opening.by));
    if let Err(wait) = admit(&opening.purpose, &earlier, &hailer.config, now) {
        return Ok(Err(wait));
    }
    let number = hailer.home.call_numbers().last().map_or(1, |last| last + 1);
    // The timer comes first, so that whatever is heard has someone to pass it on.
    hailer.write(|work| work.soon(Job::Call, number))?;
    hailer.reach.open_call(&hailer.home, number, opening, now)?;
    let old = calls.iter().rev().skip(hailer.config.call_keep as usize - 1);
    for call in old.filter(|call| between(call.transcript.opened_at, now) > ALWAYS_KEPT) {
        if let Err(fault) = hailer.home.forget_call(call.number) {
            warn!(target: "call", "{fault}");
        }
    }
    Ok(Ok(number))
}
