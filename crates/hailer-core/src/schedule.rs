//! When a schedule runs next.

use croner::Cron;
use jiff::Timestamp;
use jiff::tz::TimeZone;

use crate::Refusal;
use crate::text::{excerpt, quoted};

/// The first time after `after` at which the cron line fires, by the clocks of `zone`.
pub fn next_run(line: &str, zone: &TimeZone, after: Timestamp) -> Result<Timestamp, Refusal> {
    let bad = |why: &dyn std::fmt::Display| {
        Refusal::new(
            "bad_cron",
            format!("{} is no usable cron line: {}", quoted(line), excerpt(&why.to_string(), 120)),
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

/// Reads a moment: `2027-01-05 09:00` or `09:00` (the next one) by the clocks of `zone`, or one with an offset.
pub fn moment(text: &str, zone: &TimeZone, now: Timestamp) -> Result<Timestamp, Refusal> {
    let bad = |why: &str| {
        Refusal::new("bad_time", format!("{} {why}", quoted(text)))
            .hint("write a time to come, as in '18:30', '2030-01-05 09:00' or '2030-01-05T09:00Z'")
    };
    let text = text.trim();
    let local = |time: jiff::civil::DateTime| zone.to_timestamp(time).ok();
    let next_of_day = || {
        let time: jiff::civil::Time =
            format!("{text:0>5}").parse().ok().filter(|_| text.contains(':'))?;
        let today = zone.to_datetime(now).date();
        [Ok(today), today.tomorrow()]
            .into_iter()
            .flatten()
            .filter_map(|day| local(day.to_datetime(time)))
            .find(|&at| at > now)
    };
    match text.parse().ok().or_else(|| local(text.parse().ok()?)).or_else(next_of_day) {
        Some(at) if at > now => Ok(at),
        Some(_) => Err(bad("is in the past")),
        None => Err(bad("is not a time")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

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
                "bad_cron",
                "{line}"
            );
        }
    }

    #[test]
    fn a_moment_is_read_in_the_zone_and_must_be_to_come() {
        let read = |text| {
            moment(text, &berlin(), "2027-01-05T12:00:00Z".parse().unwrap())
                .map(|at| at.to_string())
        };
        assert_eq!(read("18:30").unwrap(), "2027-01-05T17:30:00Z");
        assert_eq!(read("9:00").unwrap(), "2027-01-06T08:00:00Z");
        assert_eq!(read("2027-07-01 09:00").unwrap(), "2027-07-01T07:00:00Z");
        assert_eq!(read("2027-07-01T09:00Z").unwrap(), "2027-07-01T09:00:00Z");
        for text in ["2020-01-01 09:00", "noon", "15"] {
            assert_eq!(read(text).unwrap_err().code, "bad_time");
        }
    }
}
