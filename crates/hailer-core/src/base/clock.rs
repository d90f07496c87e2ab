//! How far to believe a clock that has jumped ahead. It may yet be set back, and what was deleted would not return.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::Timestamp;
use crate::time::between;

/// A gap this long between two readings is a jump, and the new time is believed once it has held this long.
pub const DOUBT: Duration = Duration::from_secs(86_400);
/// A reading is worth keeping this long after the last.
const FRESH: Duration = Duration::from_secs(600);
/// A clock that goes back by more than this was wrong, so what was planned by it was too.
pub const CORRECTION: Duration = Duration::from_secs(3 * 3600);

/// Nothing tells one from a long sleep, or from days on which hailer did not run.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Jump {
    pub from: Timestamp,
    pub to: Timestamp,
}

/// What is remembered of the clock.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Readings {
    last: Option<Timestamp>,
    /// The latest jump ahead, while it is in doubt.
    pub jump: Option<Jump>,
}

impl Readings {
    /// With the reading `now`. Most readings change nothing.
    #[must_use]
    pub fn with(self, now: Timestamp) -> Self {
        let jump = match self.last {
            Some(from) if between(from, now) > DOUBT => Some(Jump { from, to: now }),
            _ => self
                .jump
                .filter(|jump| between(jump.from, now) > DOUBT && between(jump.to, now) < DOUBT),
        };
        let last = self.last.filter(|&last| last <= now && between(last, now) < FRESH);
        Self { last: last.or(Some(now)), jump }
    }

    /// The time that it is at the least: `now`, less a jump that is still in doubt.
    pub fn surely(self, now: Timestamp) -> Timestamp {
        self.with(now).jump.map_or(now, |jump| jump.from + between(jump.to, now))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::time::at;

    const YEAR: u64 = 365 * 86_400;

    #[test]
    fn a_jump_ahead_is_believed_after_a_day_and_forgotten_if_it_is_undone() {
        let before = Readings::default().with(at(0));
        assert_eq!(before.surely(at(36_000)), at(36_000));
        assert_eq!(before.surely(at(YEAR)), at(0));
        let ahead = before.with(at(YEAR)).with(at(YEAR + 50_000));
        assert_eq!(ahead.surely(at(YEAR + 50_001)), at(50_001));
        assert_eq!(ahead.surely(at(YEAR + 90_000)), at(YEAR + 90_000));
        assert_eq!(ahead.with(at(60)), Readings::default().with(at(60)));
    }
}
