//! Reads a length of time.

use std::str::FromStr;
use std::time::Duration;

use jiff::tz::TimeZone;
use jiff::{Span, SpanRelativeTo, Timestamp};

use crate::Refusal;
use crate::text::quoted;

const DAY: Duration = Duration::from_secs(86_400);
/// No sum of such durations and a real date can overflow a timestamp.
const LONGEST: Duration = Duration::from_secs(10 * 365 * 86_400);

/// So many months, which differ in length, and so much more.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Length {
    months: u32,
    rest: Duration,
}

/// Reads `500ms`, `1.5h`, `7d`, `6mo`, `1y`, or a mix such as `1h30m` or `2 hours and 5 minutes`.
pub fn parse_duration(text: &str) -> Result<Duration, Refusal> {
    text.parse().map(Length::fixed)
}

fn bad(text: &str, why: &str) -> Refusal {
    refusal!(BadDuration, "{} {why}", quoted(text))
        .hint("write a number and a unit: 500ms, 90s, 5m, 2h or 7d")
}

/// Each number with the letters after it.
fn parts(text: &str) -> Option<Vec<(f64, &str)>> {
    let is_gap = |c: char| c.is_whitespace() || c == ',';
    let (mut rest, mut parts) = (text.strip_prefix('+').unwrap_or(text), Vec::new());
    while !rest.is_empty() {
        let starts =
            |word: &&str| rest.get(..word.len()).is_some_and(|it| it.eq_ignore_ascii_case(word));
        let (count, after) = match ["half an ", "half a ", "an ", "a "].into_iter().find(starts) {
            Some(word) => (if word.starts_with("half") { 0.5 } else { 1.0 }, &rest[word.len()..]),
            None => {
                let (number, after) =
                    rest.split_at(rest.find(|c| !matches!(c, '0'..='9' | '.' | ','))?);
                // 1,500 is one and a half to some, and fifteen hundred to others.
                if number.split_once(',').is_some_and(|(_, digits)| digits.len() == 3) {
                    return None;
                }
                (number.replace(',', ".").parse().ok()?, after)
            }
        };
        let after = after.trim_start();
        let (unit, after) =
            after.split_at(after.find(|c: char| !c.is_alphabetic()).unwrap_or(after.len()));
        parts.push((count, unit));
        rest = after.trim_start_matches(is_gap);
        rest = rest.strip_prefix("and ").unwrap_or(rest);
    }
    Some(parts).filter(|parts| !parts.is_empty())
}

impl Length {
    /// Reads how old something is to be. That is usually long, so even a small `m` may be meant as months.
    pub fn of_age(text: &str) -> Result<Self, Refusal> {
        Self::read(text.trim().strip_suffix(" ago").unwrap_or(text), true)
    }

    fn read(text: &str, is_long: bool) -> Result<Self, Refusal> {
        let trimmed = text.trim();
        let length = match parts(trimmed) {
            _ if trimmed == "0" => Some(Self::default()),
            Some(parts) => Self::of_parts(text, &parts, is_long)?,
            // ISO 8601, as in PT90S, or 01:30:00.
            None if trimmed.contains(['p', 'P', ':']) => {
                trimmed.parse().ok().and_then(Self::of_span)
            }
            None => None,
        };
        match length {
            Some(length) if length.fixed() <= LONGEST => Ok(length),
            Some(_) => Err(bad(text, "is longer than ten years")),
            None if trimmed.parse::<f64>().is_ok() => {
                Err(bad(text, "is not a duration, as it has no unit"))
            }
            None => Err(bad(text, "is not a duration")),
        }
    }

    fn of_parts(text: &str, parts: &[(f64, &str)], is_long: bool) -> Result<Option<Self>, Refusal> {
        let one = |unit: &str| Self::of_span(format!("1{}", unit.to_lowercase()).parse().ok()?);
        let Some(units) = parts.iter().map(|(_, unit)| one(unit)).collect::<Option<Vec<_>>>()
        else {
            return Ok(None);
        };
        let mut sum = Self::default();
        for (place, (&(count, letters), unit)) in parts.iter().zip(&units).enumerate() {
            let others = || units.iter().enumerate().filter(|(at, _)| *at != place).map(|it| it.1);
            let beside_short = others().any(|it| it.months == 0 && it.rest < DAY);
            let before_long = units[place + 1..].iter().any(|it| it.fixed() >= DAY);
            let may_be_months = letters == "M"
                || (letters == "m" && (is_long || before_long || others().any(|it| it.months > 0)));
            if may_be_months && !beside_short {
                return Err(bad(text, "could mean minutes or months")
                    .hint(format!("write {count}mo for months, or {count}min for minutes")));
            }
            let months = count * f64::from(unit.months);
            let seconds = count * unit.rest.as_secs_f64() + months.fract() * 30.0 * 86_400.0;
            sum.months = sum.months.saturating_add(months as u32);
            sum.rest =
                sum.rest.saturating_add(Duration::from_micros((seconds * 1e6).round() as u64));
        }
        Ok(Some(sum))
    }

    fn of_span(span: Span) -> Option<Self> {
        let months = i32::from(span.get_years()) * 12 + span.get_months();
        let rest = span.years(0).months(0).to_duration(SpanRelativeTo::days_are_24_hours()).ok()?;
        Some(Self { months: months.try_into().ok()?, rest: rest.try_into().ok()? })
    }

    /// With no date to count from, a month has 30 days and a year 365.
    pub fn fixed(self) -> Duration {
        (DAY * 365 * (self.months / 12) + DAY * 30 * (self.months % 12)).saturating_add(self.rest)
    }

    /// That long after `start`, by the calendar of `zone`.
    pub fn after(self, start: Timestamp, zone: &TimeZone) -> Timestamp {
        self.months_from(start, zone, 1) + self.rest
    }

    /// That long before `end`, by the calendar of `zone`.
    pub fn before(self, end: Timestamp, zone: &TimeZone) -> Timestamp {
        self.months_from(end, zone, -1) - self.rest
    }

    fn months_from(self, at: Timestamp, zone: &TimeZone, sign: i64) -> Timestamp {
        (&at.to_zoned_datetime(zone.clone()) + Span::new().months(sign * i64::from(self.months)))
            .timestamp()
    }
}

impl From<Duration> for Length {
    fn from(rest: Duration) -> Self {
        Self { months: 0, rest }
    }
}

impl FromStr for Length {
    type Err = Refusal;

    fn from_str(text: &str) -> Result<Self, Refusal> {
        Self::read(text, false)
    }
}
