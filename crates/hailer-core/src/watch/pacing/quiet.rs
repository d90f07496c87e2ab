//! Quiet hours: a daily window by the clocks of one zone.

use std::fmt;
use std::str::FromStr;

use jiff::Timestamp;
use jiff::civil::Time;
use jiff::tz::{AmbiguousOffset, TimeZone};

use crate::Refusal;
use crate::text::quoted;
use crate::time::TimeOfDay;

/// `22:00-07:00` or `10pm-7am`. It spans midnight if it ends before it starts.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Hours {
    start: Time,
    end: Time,
}

impl FromStr for Hours {
    type Err = Refusal;

    fn from_str(text: &str) -> Result<Self, Refusal> {
        let bad = |why: &str| {
            refusal!(BadQuietHours, "{} {why}", quoted(text)).hint(
                "write two different times, as in 22:00-07:00 or 10pm-7am; a zone goes in --tz",
            )
        };
        let lower = text.trim().to_lowercase();
        let range = lower.strip_prefix("from ").unwrap_or(&lower);
        let ends =
            ["-", "–", "—", "..", " to ", " until "].iter().find_map(|it| range.split_once(it));
        let read = |text| {
            TimeOfDay::read(text)
                .filter(|it| (it.time.second(), it.time.subsec_nanosecond()) == (0, 0))
        };
        let times =
            ends.and_then(|(start, end)| read(start).filter(|it| !it.ends_day).zip(read(end)));
        let (start, end) = times.ok_or_else(|| bad("is not two times of day"))?;
        if (start.lacks_half && end.names_half) || (start.names_half && end.lacks_half) {
            Err(bad("has am or pm at one end only"))
        } else if start.time == end.time {
            Err(bad("starts when it ends"))
        } else {
            Ok(Self { start: start.time, end: end.time })
        }
    }
}

impl fmt::Display for Hours {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}-{}", self.start.strftime("%H:%M"), self.end.strftime("%H:%M"))
    }
}

#[derive(Debug, Clone)]
pub struct Quiet {
    pub hours: Hours,
    pub zone: TimeZone,
}

impl Quiet {
    /// When the window that `at` lies in ends, if it lies in one.
    ///
    /// An end time that comes twice ends it the first time, and one that is skipped ends it at the jump.
    pub fn until(&self, at: Timestamp) -> Option<Timestamp> {
        let (Hours { start, end }, clock) = (self.hours, self.zone.to_datetime(at));
        let day = match (clock.time() >= start, clock.time() < end) {
            (true, true) => clock.date(),
            (false, true) if start > end => clock.date(),
            (true, false) if start > end => clock.date().tomorrow().ok()?,
            _ => return None,
        };
        let end = self.zone.to_ambiguous_timestamp(day.to_datetime(end));
        let earlier = end.earlier().ok()?;
        let end = match end.offset() {
            AmbiguousOffset::Gap { .. } => self.zone.following(earlier).next()?.timestamp(),
            _ => earlier,
        };
        (at < end).then_some(end)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ErrorCode;

    /// In Berlin, where the clocks change at 01:00 UTC on 28 March and 31 October 2027.
    fn until(hours: &str, utc: &str) -> Option<String> {
        let zone = TimeZone::posix("CET-1CEST,M3.5.0,M10.5.0/3").unwrap();
        let at = format!("2027-{utc}Z").parse().unwrap();
        let end = Quiet { hours: hours.parse().unwrap(), zone }.until(at)?;
        Some(end.strftime("%m-%dT%H:%M").to_string())
    }

    #[test]
    fn a_window_includes_its_start_and_not_its_end() {
        assert_eq!(until("22:00-07:00", "01-05T20:59"), None);
        assert_eq!(until("22:00-07:00", "01-05T21:00").unwrap(), "01-06T06:00");
        assert_eq!(until("22:00-07:00", "01-06T05:59").unwrap(), "01-06T06:00");
        assert_eq!(until("22:00-07:00", "01-06T06:00"), None);
        assert_eq!(until("9:00-17:00", "01-05T12:00").unwrap(), "01-05T16:00");
        assert_eq!(until("9:00-17:00", "01-05T07:00"), None);
    }

    #[test]
    fn an_end_that_comes_twice_ends_it_the_first_time_and_for_good() {
        assert_eq!(until("22:00-02:30", "10-30T22:00").unwrap(), "10-31T00:30");
        assert_eq!(until("22:00-02:30", "10-31T00:45"), None);
        assert_eq!(until("22:00-02:30", "10-31T01:15"), None);
    }

    #[test]
    fn an_end_that_is_skipped_ends_it_at_the_jump() {
        assert_eq!(until("22:00-02:30", "03-27T22:00").unwrap(), "03-28T01:00");
        assert_eq!(until("22:00-02:00", "03-28T00:59").unwrap(), "03-28T01:00");
        assert_eq!(until("22:00-02:30", "03-28T01:00"), None);
    }

    #[test]
    fn a_start_in_the_repeated_hour_counts_on_each_pass() {
        assert_eq!(until("02:30-07:00", "10-31T00:15"), None);
        assert_eq!(until("02:30-07:00", "10-31T00:30").unwrap(), "10-31T06:00");
        assert_eq!(until("02:30-07:00", "10-31T01:15"), None);
        assert_eq!(until("02:30-07:00", "10-31T01:30").unwrap(), "10-31T06:00");
    }

    #[test]
    fn hours_are_read_in_everyday_forms() {
        for text in
            ["10pm-7am", "10 PM to 7 AM", "22h-7h", "22:00 – 7am", "from 10:00pm until 07:00"]
        {
            assert_eq!(text.parse::<Hours>().unwrap().to_string(), "22:00-07:00", "{text}");
        }
        for text in ["10-7am", "10:30-7am", "22:00-07:00 UTC", "22:00:30-07:00"] {
            assert!(text.parse::<Hours>().is_err(), "{text}");
        }
    }

    #[test]
    fn bad_hours_are_refused() {
        for text in ["", "22-07", "22:00", "24:00-07:00", "22:60-07:00", "7:00-07:00", "1:5-2:00"] {
            assert_eq!(text.parse::<Hours>().unwrap_err().code, ErrorCode::BadQuietHours, "{text}");
        }
    }
}
