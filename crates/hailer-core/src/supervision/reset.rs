//! Reads in a client's words on a usage limit when that limit resets.

use std::time::Duration;

use jiff::civil::{Date, Time};
use jiff::tz::TimeZone;

use crate::Timestamp;

const MONTHS: [&str; 12] =
    ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];
/// A client may still name a time of day that has just passed.
const JUST_PASSED: Duration = Duration::from_secs(600);
/// No plan's limit lasts longer.
const FURTHEST: Duration = Duration::from_secs(32 * 86_400);

/// Reads "resets 3pm (Europe/Berlin)", "try again at Oct 9th, 2027 3:45 PM", "try again in 2 hours 5 minutes"
/// or a Unix time after a bar. `find_zone` looks up a zone that the text names; with none it is `local`.
pub fn reset_time(
    text: &str,
    said_at: Timestamp,
    local: &TimeZone,
    find_zone: impl Fn(&str) -> Option<TimeZone>,
) -> Option<Timestamp> {
    let lower = text.to_lowercase();
    let words: Vec<&str> = lower
        .split(|c: char| !c.is_ascii_alphanumeric() && c != ':')
        .filter(|word| !word.is_empty())
        .skip_while(|word| !matches!(*word, "reset" | "resets" | "again" | "retry"))
        .collect();
    let unix = || {
        let digits = text.rsplit_once('|')?.1.split(|c: char| !c.is_ascii_digit()).next()?;
        Timestamp::from_second(digits.parse().ok().filter(|_| digits.len() == 10)?).ok()
    };
    let on_the_clock = || {
        let named = text.split(['(', ')']).skip(1).step_by(2).find_map(&find_zone);
        moment(&words, named.as_ref().unwrap_or(local), said_at)
    };
    let found = match words.get(1) {
        Some(&"in" | &"after") => said_at.checked_add(span(&words[2..])?).ok(),
        _ => unix().or_else(on_the_clock),
    };
    found.filter(|&at| at <= said_at + FURTHEST)
}

/// A word's leading number, and the rest of it.
fn number(word: &str) -> Option<(u32, &str)> {
    let (digits, rest) =
        word.split_at(word.find(|c: char| !c.is_ascii_digit()).unwrap_or(word.len()));
    Some((digits.parse().ok()?, rest))
}

fn span(words: &[&str]) -> Option<Duration> {
    let mut words = words.iter().filter(|word| **word != "and");
    let mut seconds = 0;
    while let Some((count, joined)) = words.next().and_then(|word| number(word)) {
        let unit = if joined.is_empty() { *words.next()? } else { joined };
        let size = match unit.trim_end_matches('s') {
            "d" | "day" => 86_400,
            "h" | "hr" | "hour" => 3600,
            "m" | "min" | "minute" => 60,
            "" | "sec" | "second" => 1,
            _ => break,
        };
        seconds += u64::from(count) * size;
    }
    (seconds > 0).then(|| Duration::from_secs(seconds))
}

fn time_of_day(word: &str, next: &str) -> Option<Time> {
    let (hour, rest) = number(word)?;
    let (minute, rest) = rest.strip_prefix(':').map_or(Some((0, rest)), number)?;
    let hour = match if rest.is_empty() { next } else { rest } {
        "am" if hour <= 12 => hour % 12,
        "pm" if hour <= 12 => hour % 12 + 12,
        _ if word.contains(':') => hour,
        _ => return None,
    };
    Time::new(hour.try_into().ok()?, minute.try_into().ok()?, 0, 0).ok()
}

fn moment(words: &[&str], zone: &TimeZone, said_at: Timestamp) -> Option<Timestamp> {
    let pairs = || words.iter().zip(words.iter().skip(1).chain([&""]));
    let time = pairs().find_map(|(word, next)| time_of_day(word, next))?;
    let day = pairs().find_map(|(word, next)| {
        let month = MONTHS.iter().position(|month| word.starts_with(month))?;
        Some((i8::try_from(month + 1).ok()?, i8::try_from(number(next)?.0).ok()?))
    });
    let today = zone.to_datetime(said_at).date();
    let dates = match day {
        Some((month, day)) => {
            [0, 1].map(|years| Date::new(today.year() + years, month, day)).into()
        }
        None => vec![today.yesterday(), Ok(today), today.tomorrow()],
    };
    let moments = dates.into_iter().flatten().map(|date| zone.to_timestamp(date.to_datetime(time)));
    moments.flatten().find(|&at| at > said_at - JUST_PASSED)
}
