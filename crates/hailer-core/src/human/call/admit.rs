//! Whether the phone may ring now.

use std::mem::discriminant;
use std::time::Duration;

use super::{Purpose, Transcript};
use crate::time::between;
use crate::{Config, Timestamp};

const HOUR: Duration = Duration::from_secs(3600);

/// Why a call cannot be placed yet.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Wait {
    /// Another call, made for this name, is going on.
    Busy {
        by: String,
    },
    Limit {
        until: Timestamp,
    },
}

/// Agents and escalations each have an hourly allowance, so that talk never crowds out a critical call.
pub fn admit(
    purpose: &Purpose,
    earlier: &[Transcript],
    config: &Config,
    now: Timestamp,
) -> Result<(), Wait> {
    if let Some(open) = earlier.iter().find(|call| call.ending().is_none()) {
        return Err(Wait::Busy { by: open.opening.by.to_string() });
    }
    let alike = |call: &&Transcript| discriminant(&call.opening.purpose) == discriminant(purpose);
    let times = earlier.iter().filter(alike).map(|call| call.opened_at);
    // A call from the future was made before the clock was set back, by an unknown amount.
    let mut recent: Vec<_> = times.filter(|&at| at <= now && between(at, now) < HOUR).collect();
    recent.sort();
    match recent.len().checked_sub(config.call_per_hour as usize) {
        Some(place) if *purpose != Purpose::Test => {
            Err(Wait::Limit { until: recent[place] + HOUR })
        }
        _ => Ok(()),
    }
}
