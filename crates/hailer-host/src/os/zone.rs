//! Time zones, from the system's database.

use std::time::Duration;

use hailer_core::text::quoted;
use hailer_core::time::{Reader, parse_offset};
use hailer_core::{Refusal, Timestamp, refusal};
use jiff::tz::TimeZone;

use crate::variable;

/// Two zones count as the same if their clocks agree for this long.
const COMPARED: Duration = Duration::from_secs(2 * 366 * 86_400);

/// The zone of that name, or else this machine's, with the name under which any process, here or on
/// another machine, finds it again.
pub fn find(name: Option<&str>) -> Result<(String, TimeZone), Refusal> {
    let Some(name) = name.map(str::trim) else {
        let zone = TimeZone::system();
        return Ok((name_of(&zone), zone));
    };
    let zone = named(name).ok_or_else(|| {
        refusal!(UnknownZone, "{} is no time zone", quoted(name)).suggest(
            name,
            known().collect::<Vec<_>>().iter().map(String::as_str),
            "use an IANA name, such as Europe/Berlin or UTC",
        )
    })?;
    Ok((zone.iana_name().unwrap_or(name).to_owned(), zone))
}

/// An IANA name, an offset such as `+09:00`, or a rule as `TZ` takes one.
pub fn named(name: &str) -> Option<TimeZone> {
    let other = || parse_offset(name).map(TimeZone::fixed).or_else(|| TimeZone::posix(name).ok());
    TimeZone::get(name).ok().filter(|zone| !zone.is_unknown()).or_else(other)
}

/// Reads the times that people type, by the clocks of `zone`.
pub fn reader(zone: &TimeZone, now: Timestamp) -> Reader<'_> {
    Reader { now, zone, find_zone: &named }
}

fn known() -> impl Iterator<Item = String> {
    jiff::tz::db().available().map(|name| name.to_string())
}

/// A zone that comes from a rule or a copied file has no name of its own. Any that keeps the same time will do.
fn name_of(zone: &TimeZone) -> String {
    if let Some(name) = zone.iana_name() {
        return name.to_owned();
    }
    let now = Timestamp::now();
    let clocks = |zone: &TimeZone| {
        let changes = zone.following(now).take_while(|it| it.timestamp() < now + COMPARED);
        (zone.to_offset(now), changes.map(|it| (it.timestamp(), it.offset())).collect::<Vec<_>>())
    };
    let (own, given) = (clocks(zone), variable("TZ"));
    let file = given.as_deref().map_or("/etc/localtime", |it| it.trim_start_matches(':'));
    // A zone's file ends with its rule.
    let files = ["/etc/timezone", file].into_iter().filter_map(|file| {
        let bytes = std::fs::read(file).ok()?;
        String::from_utf8(bytes.trim_ascii_end().rsplit(|&it| it == b'\n').next()?.to_vec()).ok()
    });
    let offset = now.to_zoned_datetime(zone.clone()).strftime("%:z").to_string();
    let mut names = given.clone().into_iter().chain(files).chain([offset.clone()]).chain(known());
    names.find(|name| named(name).is_some_and(|it| clocks(&it) == own)).unwrap_or(offset)
}
