//! When a schedule runs next.

use std::time::Duration;

use croner::Cron;
use jiff::Timestamp;
use jiff::tz::TimeZone;

use crate::Refusal;
use crate::clock::CORRECTION;
use crate::text::{excerpt, quoted};
use crate::time::between;

/// The first time after `after` at which the cron line fires, by the clocks of `zone`.
pub fn next_run(line: &str, zone: &TimeZone, after: Timestamp) -> Result<Timestamp, Refusal> {
    let bad = |why: &dyn std::fmt::Display| {
        refusal!(
            BadCron,
            "{} is no usable cron line: {}",
            quoted(line),
            excerpt(&why.to_string(), 120)
        )
        .hint("give minute, hour, day, month and weekday, as in '*/5 * * * *' or '0 9 * * mon-fri'")
    };
    if line.chars().count() > 200 {
        return Err(bad(&"it is over 200 characters"));
    }
    let cron: Cron = line.parse().map_err(|error| bad(&error))?;
    let start =
        Timestamp::from_second(after.as_second()).unwrap_or(after).to_zoned_datetime(zone.clone());
    let next = cron.find_next_occurrence(&start, false).map_err(|_| bad(&"it never fires"))?;
    Ok(next.timestamp())
}

/// The next run of a line that last ran at `last` and was to run at `planned`, now that the clock may have
/// been set back. After a small step, a line that runs less than hourly does not repeat a run.
pub fn replan(
    line: &str,
    zone: &TimeZone,
    last: Option<Timestamp>,
    planned: Timestamp,
    now: Timestamp,
) -> Result<Timestamp, Refusal> {
    let next = next_run(line, zone, now)?;
    let is_repeat = last.is_some_and(|last| next <= last && between(now, last) <= CORRECTION);
    let is_rare = between(next, next_run(line, zone, next)?) > Duration::from_secs(3600);
    Ok(if is_repeat && is_rare { planned } else { planned.min(next) })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ErrorCode;

    fn berlin() -> TimeZone {
        TimeZone::posix("CET-1CEST,M3.5.0,M10.5.0/3").unwrap()
    }

    fn next(line: &str, after: &str) -> String {
        next_run(line, &berlin(), after.parse().unwrap()).unwrap().to_string()
    }

    #[test]
    fn a_daily_line_fires_once_on_both_nights_of_a_clock_change() {
        assert_eq!(next("30 2 * * *", "2027-03-27T12:00:00Z"), "2027-03-28T01:00:00Z");
        assert_eq!(next("30 2 * * *", "2027-10-30T12:00:00Z"), "2027-10-31T00:30:00Z");
        assert_eq!(next("30 2 * * *", "2027-10-31T00:30:00.2Z"), "2027-11-01T01:30:00Z");
    }

    #[test]
    fn a_bad_line_is_refused() {
        for line in ["", "* * *", "61 * * * *", "0 0 30 2 *", "every day"] {
            assert_eq!(
                next_run(line, &berlin(), crate::time::at(0)).unwrap_err().code,
                ErrorCode::BadCron,
                "{line}"
            );
        }
    }

    #[test]
    fn a_clock_that_is_set_back_neither_delays_a_line_nor_repeats_a_daily_one() {
        let replanned = |line, last: &str, now: &str| {
            let planned = next(line, last).parse().unwrap();
            replan(line, &berlin(), last.parse().ok(), planned, now.parse().unwrap())
                .unwrap()
                .to_string()
        };
        let now = "2027-01-05T07:01Z";
        assert_eq!(replanned("*/5 * * * *", "2027-01-05T08:00Z", now), "2027-01-05T07:05:00Z");
        assert_eq!(replanned("0 9 * * *", "2027-01-05T08:00Z", now), "2027-01-06T08:00:00Z");
        assert_eq!(replanned("0 9 * * *", "2028-01-05T08:00Z", now), "2027-01-05T08:00:00Z");
    }
}
