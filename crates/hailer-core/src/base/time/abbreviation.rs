//! Reads the abbreviation of a zone, such as `PST`.

use std::time::Duration;

use jiff::tz::{Offset, TimeZone};

use super::Reader;

/// Zones whose abbreviations mean the same everywhere. CST, IST and BST each stand for several.
const WELL_KNOWN: [&str; 10] = [
    "America/New_York",
    "America/Denver",
    "America/Los_Angeles",
    "Europe/Berlin",
    "Europe/Athens",
    "Asia/Hong_Kong",
    "Asia/Seoul",
    "Asia/Tokyo",
    "Australia/Sydney",
    "Pacific/Auckland",
];
const ALL_YEAR: [(&str, &str); 4] = [
    ("et", "America/New_York"),
    ("ct", "America/Chicago"),
    ("mt", "America/Denver"),
    ("pt", "America/Los_Angeles"),
];
const SEASON: Duration = Duration::from_secs(91 * 86_400);

impl Reader<'_> {
    /// The zone that a word in lower case stands for, and the offset if it names one. The reader's own comes first.
    pub(super) fn zone_called(&self, word: &str) -> Option<(TimeZone, Option<Offset>)> {
        if !(2..=5).contains(&word.len()) || !word.bytes().all(|it| it.is_ascii_alphabetic()) {
            return None;
        }
        if let Some((_, name)) = ALL_YEAR.iter().find(|(short, _)| *short == word) {
            return Some(((self.find_zone)(name)?, None));
        }
        let others = WELL_KNOWN.into_iter().filter_map(self.find_zone);
        std::iter::once(self.zone.clone()).chain(others).find_map(|zone| {
            let at = (0..4).map(|seasons| self.now + SEASON * seasons).find(|at| {
                let shown = at.to_zoned_datetime(zone.clone()).strftime("%Z").to_string();
                shown.eq_ignore_ascii_case(word)
            })?;
            let offset = zone.to_offset(at);
            Some((zone, Some(offset)))
        })
    }
}
