//! Reads a moment to come, as people write one. No part of the text is ever ignored.

use jiff::Timestamp;
use jiff::civil::{DateTime, Time};
use jiff::tz::TimeZone;

use super::Length;
use super::of_day::Half;
use super::words::{FindZone, Unclear, Words};
use crate::Refusal;
use crate::text::quoted;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Moment {
    pub at: Timestamp,
    /// It was given as a wait, and not by the clock.
    pub is_wait: bool,
}

/// What a text is read against.
#[derive(Clone, Copy)]
pub struct Reader<'a> {
    pub now: Timestamp,
    /// For a text that names none.
    pub zone: &'a TimeZone,
    pub find_zone: FindZone<'a>,
}

fn refusal(text: &str, why: &Unclear) -> Refusal {
    refusal!(BadTime, "{} {why}", quoted(text)).hint(
        "write a time to come, as in '18:30', 'tomorrow 9am', 'in 2h' or '2030-01-05 09:00 Europe/Berlin'",
    )
}

/// The hour of `9h` or `9h30`, and its minutes, if it could be that many hours as well.
fn hours(text: &str) -> Option<(u8, &str)> {
    let (hour, minutes) = text.split_once(['h', 'H'])?;
    let is_plain = minutes.bytes().all(|it| it.is_ascii_digit()) && !hour.starts_with(['0', '+']);
    Some((hour.parse().ok().filter(|hour| *hour <= 24 && is_plain)?, minutes))
}

impl Reader<'_> {
    /// Reads `9am`, `monday 21:30`, `2030-01-05 09:00+01:00`, `in 2 hours` and their like.
    pub fn moment(&self, text: &str) -> Result<Moment, Refusal> {
        match hours(text.trim()) {
            Some((_, "")) => Err(refusal(text, &Unclear::TimeOrWait)),
            _ => self.read(text.trim()),
        }
    }

    /// The same for the end of something, where `8h` is how long it lasts.
    pub fn end(&self, text: &str) -> Result<Timestamp, Refusal> {
        match hours(text.trim()) {
            Some((..=12, minutes)) if !minutes.is_empty() => {
                Err(refusal(text, &Unclear::TimeOrWait))
            }
            _ => self.read(text.trim()).map(|moment| moment.at),
        }
    }

    fn read(&self, text: &str) -> Result<Moment, Refusal> {
        let lead = text.split_at_checked(3).filter(|(lead, _)| lead.eq_ignore_ascii_case("in "));
        let wait = lead.map(|(_, rest)| rest).filter(|rest| !rest.starts_with("the "));
        let wait = wait.or(text.strip_suffix(" from now"));
        // A leading zero or a colon is a clock's.
        let is_clock = text.contains(':') || (text.starts_with('0') && !text.starts_with("0."));
        let moment = match (wait, wait.unwrap_or(text).parse::<Length>()) {
            (None, _) if is_clock => self.by_clock(text),
            (_, Ok(length)) => Ok(Moment { at: length.after(self.now, self.zone), is_wait: true }),
            // As in "in 2 days at 9am".
            (Some(_), Err(refusal)) => Ok(self.by_days(text).ok_or(refusal)?),
            // It is a length but for its M.
            (None, Err(refusal)) if text.to_lowercase().parse::<Length>().is_ok() => {
                return Err(refusal);
            }
            (None, Err(_)) => self.by_clock(text),
        };
        let to_come =
            |moment: Moment| if moment.at > self.now { Ok(moment) } else { Err(Unclear::Past) };
        moment.and_then(to_come).map_err(|why| refusal(text, &why))
    }

    fn by_days(&self, text: &str) -> Option<Moment> {
        let words = Words::sort(text, self).ok().filter(|words| words.days_ahead.is_some())?;
        Some(Moment { at: self.by_words(&words).ok()?, is_wait: false })
    }

    fn by_clock(&self, text: &str) -> Result<Moment, Unclear> {
        let at = Words::sort(text, self).and_then(|words| self.by_words(&words));
        // The rarer forms of ISO 8601, such as 20300105T0900. Each parser would drop a zone that it cannot use.
        let is_iso = |time: &str| text.contains(['T', 't']) && !time.contains('[');
        let local = || {
            let has_offset = text.rsplit(['T', 't']).next()?.contains(['+', '-']);
            self.zone.to_timestamp(text.parse::<DateTime>().ok().filter(|_| !has_offset)?).ok()
        };
        let iso = || text.parse().ok().or_else(local).filter(|_| is_iso(text));
        Ok(Moment { at: at.or_else(|why| iso().ok_or(why))?, is_wait: false })
    }

    fn by_words(&self, words: &Words) -> Result<Timestamp, Unclear> {
        let zone = words.zone.clone().or(words.offset.map(TimeZone::fixed));
        let zone = zone.as_ref().unwrap_or(self.zone);
        let (time, is_next_day) = time_of_day(words)?;
        let days = words.days(zone.to_datetime(self.now).date())?;
        let days = days
            .into_iter()
            .filter_map(|day| if is_next_day { day.tomorrow().ok() } else { Some(day) });
        // A time that the clocks skip is read as after the jump. One that comes twice gives both.
        let times = days.map(|day| zone.to_ambiguous_timestamp(day.to_datetime(time)));
        let times = times.flat_map(|time| [time.compatible(), time.later()]).flatten();
        let mut to_come = times.filter(|&at| at > self.now).peekable();
        to_come.peek().ok_or(Unclear::Past)?;
        let fits = |at: &Timestamp| words.offset.is_none_or(|offset| offset == zone.to_offset(*at));
        to_come.take(2).find(fits).ok_or(Unclear::Offset)
    }
}

/// The time, and whether it is in the small hours after the day that is named.
fn time_of_day(words: &Words) -> Result<(Time, bool), Unclear> {
    let Some(written) = words.time else {
        // A whole date means its start.
        let is_date = words.year.is_some() && words.half.is_none();
        return if is_date { Ok((Time::midnight(), false)) } else { Err(Unclear::NoTime) };
    };
    let is_evening = (5..12).contains(&written.time.hour());
    let tonight = (words.tonight && written.lacks_half).then_some(if is_evening {
        Half::Pm
    } else {
        Half::Am
    });
    let time = match words.half.or(tonight) {
        Some(half) => written.within(half).ok_or(Unclear::Contradicts)?.time,
        None => written.time,
    };
    let is_today = words.days_ahead == Some(0);
    let names_day = words.days_ahead.is_some() || words.weekday.is_some() || words.day.is_some();
    // Midnight on Friday may start that day or end it.
    if words.midnight && names_day && !is_today {
        return Err(Unclear::Midnight);
    }
    Ok((
        time,
        written.ends_day || (words.midnight && is_today) || (words.tonight && time.hour() < 12),
    ))
}
