//! Everyday ways to name a day, a time or a zone.

use hailer_core::Timestamp;
use hailer_host::os::zone;

/// At 13:00 on Tuesday, 5 January 2027, in Berlin.
fn read(text: &str, local: &str) -> Option<String> {
    let (now, local): (Timestamp, _) = ("2027-01-05T12:00Z".parse().unwrap(), zone::named(local));
    let moment = zone::reader(&local.unwrap(), now).moment(text).ok()?;
    Some(moment.at.strftime("%m-%d %H:%M").to_string())
}

#[test]
fn everyday_wordings_are_read_as_meant_or_refused() {
    for (texts, utc) in [
        ("9am PST|9am PT|12:00 EST|11am CT|6pm CET|2am JST|+5h", Some("01-05 17:00")),
        ("July 1 9am PDT|July 1 9am PT|July 1 6pm CEST", Some("07-01 16:00")),
        ("in 2 days at 9am|9am in 2 days|the day after tomorrow at 9 a.m.", Some("01-07 08:00")),
        ("on the 7th at 9am|7.1.2027 09:00|thursday 9am.", Some("01-07 08:00")),
        ("in 2 weeks at 9am|1/19/2027 9am|19/01/2027 9am", Some("01-19 08:00")),
        ("half past 9pm|half past 9 in the evening|30 past 9 tonight", Some("01-05 20:30")),
        ("July 1 9am PST|9am CST|9am IST|9am PST EST|3/4/2027 9am|in 2 days at 9", None),
        ("in 2 days tomorrow 9am|in 2 days 3 hours at 9am|in 2 hours at 9am|the 32nd 9am", None),
    ] {
        for text in texts.split('|') {
            assert_eq!(read(text, "Europe/Berlin").as_deref(), utc, "{text}");
        }
    }
    assert_eq!(read("9am CST", "America/Chicago").unwrap(), "01-05 15:00");
    assert_eq!(read("9am CST", "Asia/Shanghai").unwrap(), "01-06 01:00");
}
