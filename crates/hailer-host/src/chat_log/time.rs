//! The ways in which logs write a time.

use hailer_core::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::TimeZone;

/// `None` for anything that could mean two times, such as 01/02/2026.
pub fn read(text: &str, zone: &TimeZone) -> Option<Timestamp> {
    if text.starts_with(|c: char| c.is_ascii_digit()) && text.parse::<f64>().is_ok() {
        return since_1970(text.parse().ok()?);
    }
    let iso = text.replacen('/', "-", 2).replace(" UTC", "Z").replace(" +", "+").replace(" -", "-");
    let local = || zone.to_ambiguous_timestamp(iso.parse::<DateTime>().ok()?).compatible().ok();
    let as_in_email = || jiff::fmt::rfc2822::DateTimeParser::new().parse_timestamp(text).ok();
    let time: Timestamp = iso.parse().ok().or_else(|| local().or_else(as_in_email))?;
    Timestamp::from_microsecond(time.as_microsecond()).ok()
}

/// Seconds, or thousandths, millionths or billionths of one: whichever gives a year from 1973 to 5138.
fn since_1970(count: f64) -> Option<Timestamp> {
    let mut micros = [1e6, 1e3, 1.0, 1e-3].into_iter().map(|unit| count * unit);
    Timestamp::from_microsecond(micros.find(|micros| (1e14..1e17).contains(micros))?.round() as i64)
        .ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_spelling_gives_the_same_moment_and_an_unclear_one_none() {
        let zone = TimeZone::fixed(jiff::tz::offset(1));
        for text in [
            "2026-03-04T09:30:00Z",
            "2026-03-04T04:30:00-05:00",
            "2026-03-04 04:30:00 -0500",
            "2026-03-04 09:30:00 UTC",
            "2026-03-04 10:30",
            "2026/03/04 10:30:00",
            "Wed, 4 Mar 2026 09:30:00 GMT",
            "1772616600",
            "1772616600.000",
            "1772616600000",
            "1772616600000000000",
        ] {
            assert_eq!(read(text, &zone), "2026-03-04T09:30:00Z".parse().ok(), "{text}");
        }
        for text in ["03/04/2026", "10:30", "20260304", "45000", "yesterday", "1e400"] {
            assert_eq!(read(text, &zone), None, "{text}");
        }
    }
}
