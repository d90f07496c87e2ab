//! Time zones, from the system's database.

use hailer_core::Refusal;
use hailer_core::text::quoted;
use jiff::tz::TimeZone;

/// The zone of that IANA name, or else this machine's, with the name under which it can be found again.
pub fn find(name: Option<&str>) -> Result<(String, TimeZone), Refusal> {
    let system = name.is_none().then(TimeZone::system);
    let name = name.or_else(|| system.as_ref()?.iana_name()).unwrap_or("UTC").trim();
    let zone = TimeZone::get(name).map_err(|_| {
        let known: Vec<String> = jiff::tz::db().available().map(|name| name.to_string()).collect();
        Refusal::new("unknown_zone", format!("{} is no time zone", quoted(name))).suggest(
            name,
            known.iter().map(String::as_str),
            "use an IANA name, such as Europe/Berlin or UTC",
        )
    })?;
    Ok((zone.iana_name().unwrap_or(name).to_owned(), zone))
}
