//! Durations and times as people write and read them.

mod abbreviation;
mod length;
mod moment;
mod of_day;
#[cfg(test)]
mod tests;
mod words;

use std::time::Duration;

use jiff::Timestamp;
pub use length::{Length, parse_duration};
pub use moment::{Moment, Reader};
pub(crate) use of_day::TimeOfDay;
pub use words::parse_offset;

const UNITS: [(u128, &str); 5] =
    [(86_400_000, "d"), (3_600_000, "h"), (60_000, "m"), (1000, "s"), (1, "ms")];

/// The duration to the millisecond, in a form that [`parse_duration`] reads back.
pub fn exact(duration: Duration) -> String {
    let ms = duration.as_millis();
    match UNITS.iter().find(|(size, _)| ms >= *size && ms.is_multiple_of(*size)) {
        Some((size, unit)) => format!("{}{unit}", ms / size),
        None => "0s".to_owned(),
    }
}

/// The duration in its largest whole unit: `40s`, `3m`, `2h`.
pub fn rough(duration: Duration) -> String {
    let ms = duration.as_millis();
    let (size, unit) = UNITS.iter().find(|(size, _)| ms >= *size).unwrap_or(&(1, "ms"));
    format!("{}{unit}", ms / size)
}

/// How long after `start` came `end`; zero if it came first, as it may when the clock is set back.
pub fn between(start: Timestamp, end: Timestamp) -> Duration {
    Duration::try_from(end.duration_since(start)).unwrap_or_default()
}

/// "just now", "40s ago", "3m ago".
pub fn ago(then: Timestamp, now: Timestamp) -> String {
    match between(then, now) {
        age if age < Duration::from_secs(1) => "just now".to_owned(),
        age => format!("{} ago", rough(age)),
    }
}

#[cfg(test)]
pub(crate) fn at(seconds: u64) -> Timestamp {
    Timestamp::UNIX_EPOCH + Duration::from_secs(1_800_000_000 + seconds)
}
