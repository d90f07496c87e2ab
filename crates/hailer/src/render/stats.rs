//! The text for `hailer stats`.

use std::time::Duration;

use hailer_core::time::rough;
use hailer_core::watch::timeline::Doing;
use hailer_ops::views::timeline::Lane;

pub const HEADING: [&str; 10] = [
    "Agent", "Busy", "Idle", "Waiting", "Gone", "Heard", "Unheard", "Median", "Longest", "Wakes/h",
];

/// A duration to two figures or so: `340ms`, `1.2s`, `47m`, `2h 5m`.
pub fn span(time: Duration) -> String {
    match time.as_secs() {
        1..10 => format!("{:.1}s", time.as_secs_f64()),
        all @ 3600..86_400 if all % 3600 >= 60 => format!("{}h {}m", all / 3600, all % 3600 / 60),
        _ => rough(time),
    }
}

/// The cells under [`HEADING`].
pub fn row(lane: &Lane) -> [String; 10] {
    let or_dash = |time: Option<Duration>| time.map_or("-".to_owned(), span);
    let spent = |doing| or_dash(Some(lane.spent(doing)).filter(|time| !time.is_zero()));
    let figures = &lane.figures;
    [
        lane.name.to_string(),
        spent(Doing::Busy),
        spent(Doing::Idle),
        spent(Doing::Waiting),
        spent(Doing::Gone),
        figures.heard.to_string(),
        figures.unheard.to_string(),
        or_dash(figures.time_to_hear.map(|it| it.median)),
        or_dash(figures.time_to_hear.map(|it| it.longest)),
        format!("{:.1}", figures.wakes_an_hour),
    ]
}
