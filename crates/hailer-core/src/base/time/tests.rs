use jiff::tz::{TimeZone, offset};

use super::*;
use crate::ErrorCode;

fn berlin() -> TimeZone {
    TimeZone::posix("CET-1CEST,M3.5.0,M10.5.0/3").unwrap()
}

/// In Berlin. By default it is 13:00 there on Tuesday, 5 January 2027.
fn with_reader<T>(now: &str, read: impl FnOnce(Reader) -> T) -> T {
    let find = |name: &str| (name == "Asia/Tokyo").then(|| TimeZone::fixed(offset(9)));
    read(Reader { now: now.parse().unwrap(), zone: &berlin(), find_zone: &find })
}

fn moment(text: &str) -> Result<String, crate::Refusal> {
    let read = with_reader("2027-01-05T12:00Z", |reader| reader.moment(text))?;
    Ok(read.at.strftime("%m-%d %H:%M").to_string())
}

#[test]
fn durations_read_back_as_written() {
    for text in ["500ms", "90s", "5m", "2h", "7d", "0s"] {
        assert_eq!(exact(parse_duration(text).unwrap()), text);
    }
    for (text, same) in [
        (" 1H 30m ", "90m"),
        ("1H30M", "90m"),
        ("1.5s", "1500ms"),
        ("1,5h", "90m"),
        ("1.5d", "36h"),
        ("2w", "14d"),
        ("6mo", "180d"),
        ("1 month", "30d"),
        ("1y", "365d"),
        ("1d 5m", "1445m"),
        ("half an hour", "30m"),
        ("2 hours and 5 minutes", "125m"),
        ("PT6M", "6m"),
        ("P6M", "180d"),
        ("01:30:00", "90m"),
    ] {
        assert_eq!(exact(parse_duration(text).unwrap()), same, "{text}");
    }
}

#[test]
fn a_duration_with_no_clear_length_is_refused() {
    for text in "|5|soon|-5m|9999d|99999999999999999999h|9999999999999y|6M|1y6m|6m2d|1h30|1,500s|5m ago|1:30".split('|') {
        assert_eq!(parse_duration(text).unwrap_err().code, ErrorCode::BadDuration, "{text}");
    }
}

#[test]
fn an_age_counts_months_by_the_calendar_and_takes_no_lone_m() {
    let now = "2027-08-31T10:00Z".parse().unwrap();
    let before = |text| Length::of_age(text).map(|it| it.before(now, &berlin()).to_string());
    assert_eq!(before("6mo").unwrap(), "2027-02-28T11:00:00Z");
    assert_eq!(before("1 year ago").unwrap(), "2026-08-31T10:00:00Z");
    assert_eq!(before("1h30m").unwrap(), "2027-08-31T08:30:00Z");
    assert_eq!(
        before("6m").unwrap_err().hint.unwrap(),
        "write 6mo for months, or 6min for minutes"
    );
}

#[test]
fn a_moment_is_read_as_meant() {
    for (texts, utc) in [
        ("9am|9 AM|9 a.m.|9:00|09:00:00|9h00|tomorrow 9am|9am tomorrow|wed at 9:00", "01-06 08:00"),
        ("tomorrow morning at 9|Jan 6th, 2027 9:00 AM|6 january 9am|2027/1/6 9:00", "01-06 08:00"),
        ("20270106T0900|2027-01-06T09:00|5pm Asia/Tokyo|17:00+09:00|8am UTC", "01-06 08:00"),
        (
            "9:30pm|9.30 pm|21h30|21:30|today 21:30|tonight at 9:30|20:30Z|15:30-05:00",
            "01-05 20:30",
        ),
        ("midnight|12am|24:00|tonight at midnight|2027-01-06", "01-05 23:00"),
        ("noon|12pm|12 noon", "01-06 11:00"),
        ("monday 9:00|next Monday 9am", "01-11 08:00"),
        ("tuesday 9am", "01-12 08:00"),
        ("in 90 minutes|1h 30m|1.5h|+90m|90 min from now", "01-05 13:30"),
        ("in 1 month", "02-05 12:00"),
        ("2027-07-01 09:00|2027-07-01T07:00:00.000Z|2027-07-01 09:00 +0200", "07-01 07:00"),
        ("2027-07-01T16:00[Asia/Tokyo]|2027-07-01T16:00+09:00[Asia/Tokyo]", "07-01 07:00"),
        ("2027-07-01 4pm UTC+9", "07-01 07:00"),
        ("2027-03-28 02:30", "03-28 01:30"),
    ] {
        for text in texts.split('|') {
            assert_eq!(moment(text).as_deref(), Ok(utc), "{text}");
        }
    }
}

#[test]
fn a_moment_that_is_unclear_or_past_is_refused() {
    let texts = "|15|tomorrow|tomorrow 9|21h|13pm|25:00|9am 10am|9am sharp|9am CST|9:00-12:00|03/04/2027 9am|\
        friday midnight|next friday 9am|monday 2027-01-06 9am|2027-02-30 9am|2020-01-01 09:00|today 9am|\
        2027-07-01T16:00+02:00[Asia/Tokyo]|2027-07-01T09:00[No/Where]|9pm in the morning|jan 9am|0s";
    for text in texts.split('|') {
        assert_eq!(moment(text).unwrap_err().code, ErrorCode::BadTime, "{text}");
    }
    for text in ["6M", "in 6M", "in 2 hours 5"] {
        assert_eq!(moment(text).unwrap_err().code, ErrorCode::BadDuration, "{text}");
    }
}

#[test]
fn a_time_that_comes_twice_is_the_next_of_the_two() {
    let read = |now| with_reader(now, |reader| reader.end("02:30")).unwrap().to_string();
    assert_eq!(read("2027-10-31T00:00Z"), "2027-10-31T00:30:00Z");
    assert_eq!(read("2027-10-31T01:00Z"), "2027-10-31T01:30:00Z");
}

#[test]
fn an_end_may_be_so_many_hours() {
    let end = |text| with_reader("2027-01-05T12:00Z", |it| it.end(text)).map(|at| at.to_string());
    assert_eq!(end("8h").unwrap(), "2027-01-05T20:00:00Z");
    assert_eq!(end("21h30").unwrap(), "2027-01-05T20:30:00Z");
    assert!(end("1h30").is_err());
}
