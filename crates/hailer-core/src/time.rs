//! Durations as people write and read them.

use std::time::Duration;

use jiff::{Span, SpanRelativeTo, Timestamp};

use crate::Refusal;
use crate::text::quoted;

/// No sum of such durations and a real date can overflow a timestamp.
const LONGEST: Duration = Duration::from_secs(10 * 365 * 86_400);

/// Reads `500ms`, `90s`, `5m`, `2h`, `7d` or a mix such as `1h30m`.
pub fn parse_duration(text: &str) -> Result<Duration, Refusal> {
    let bad = |why: &str| {
        Refusal::new("bad_duration", format!("{} {why}", quoted(text)))
            .hint("write a number and a unit: 500ms, 90s, 5m, 2h or 7d")
    };
    if text.trim() == "0" {
        return Ok(Duration::ZERO);
    }
    let span: Span = text.trim().to_lowercase().parse().map_err(|_| bad("is not a duration"))?;
    let signed = span
        .to_duration(SpanRelativeTo::days_are_24_hours())
        .map_err(|_| bad("has no fixed length"))?;
    match Duration::try_from(signed) {
        Ok(duration) if duration <= LONGEST => Ok(duration),
        Ok(_) => Err(bad("is longer than ten years")),
        Err(_) => Err(bad("is negative")),
    }
}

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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn durations_read_back_as_written() {
        for text in ["500ms", "90s", "5m", "2h", "7d", "0s"] {
            assert_eq!(exact(parse_duration(text).unwrap()), text);
        }
        assert_eq!(parse_duration(" 1H 30m ").unwrap(), Duration::from_secs(5400));
        assert_eq!(parse_duration("1.5s").unwrap(), Duration::from_millis(1500));
    }

    #[test]
    fn a_duration_with_no_clear_length_is_refused() {
        for text in ["", "5", "soon", "-5m", "1 month", "9999d", "99999999999999999999h"] {
            assert_eq!(parse_duration(text).unwrap_err().code, "bad_duration", "{text}");
        }
    }
}
