//! Reads in a client's words on a usage limit when that limit resets.

use std::time::Duration;

use jiff::tz::TimeZone;

use crate::Timestamp;
use crate::time::Reader;

/// A client may still name a time of day that has just passed.
const JUST_PASSED: Duration = Duration::from_secs(600);
/// No plan's limit lasts longer.
const FURTHEST: Duration = Duration::from_secs(32 * 86_400);
/// The time is among this many words after the one that announces it.
const WORDS: usize = 12;

/// Reads "resets 3pm (Europe/Berlin)", "try again at Oct 9th, 2027 3:45 PM", "try again in 2 hours 5 minutes"
/// or a Unix time after a bar. `find_zone` looks up a zone that the text names; with none it is `local`.
pub fn reset_time(
    text: &str,
    said_at: Timestamp,
    local: &TimeZone,
    find_zone: impl Fn(&str) -> Option<TimeZone>,
) -> Option<Timestamp> {
    let unix = || {
        let digits = text.rsplit_once('|')?.1.split(|c: char| !c.is_ascii_digit()).next()?;
        Timestamp::from_second(digits.parse().ok().filter(|_| digits.len() == 10)?).ok()
    };
    let announces = |word: &&str| {
        let word = word.trim_matches(|c: char| !c.is_alphabetic()).to_lowercase();
        matches!(word.as_str(), "reset" | "resets" | "again" | "retry")
    };
    let words = text.split(|c: char| c.is_whitespace() || c == '"').filter(|it| !it.is_empty());
    let words: Vec<&str> = words.skip_while(|word| !announces(word)).skip(1).take(WORDS).collect();
    let reader = Reader { now: said_at - JUST_PASSED, zone: local, find_zone: &find_zone };
    let read = |words: &[&str]| {
        let moment = reader.moment(words.join(" ").trim_end_matches(['.', ';', '!'])).ok()?;
        Some(if moment.is_wait { moment.at + JUST_PASSED } else { moment.at })
    };
    // The first run of words that is a time, at its longest.
    let runs = (0..words.len())
        .flat_map(|start| (start + 1..=words.len()).rev().map(move |end| start..end));
    let found = unix().or_else(|| runs.into_iter().find_map(|run| read(&words[run])));
    found.filter(|&at| at <= said_at + FURTHEST)
}
