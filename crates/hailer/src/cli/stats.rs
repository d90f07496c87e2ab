//! `hailer stats`.

use std::time::Duration;

use hailer_core::text::count;
use hailer_core::time::{between, exact, parse_duration, rough};
use hailer_core::timeline::Doing;
use hailer_ops::Result;
use hailer_ops::timeline::{Lane, Stats};

use super::context::Context;
use super::render::{BOLD, table};

#[derive(clap::Args)]
pub struct Args {
    /// How far back to look [default: 3h]
    #[arg(long, value_name = "DURATION")]
    last: Option<String>,
}

pub fn run(context: &Context, args: Args) -> Result<()> {
    let window = args.last.as_deref().map(parse_duration).transpose()?;
    context.print(&context.open_with_daemon()?.stats(window)?, text)
}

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

fn text(stats: &Stats) -> String {
    if stats.agents.is_empty() {
        return super::who::roll(&[], stats.to);
    }
    let total = &stats.total;
    let time = total.time_to_hear.map_or("no mail has been heard".to_owned(), |it| {
        format!(
            "median {}, 95% within {}, longest {}",
            span(it.median),
            span(it.p95),
            span(it.longest)
        )
    });
    let heading = HEADING.map(str::to_uppercase);
    format!(
        "{BOLD}The last {}{BOLD:#}\n\
         Time to be heard  {time}\n\
         Mail              {} heard, {} on the way, {} unheard\n\
         Wakes an hour     {:.1} ({})\n\n{}",
        exact(between(stats.from, stats.to)),
        total.heard,
        total.pending,
        total.unheard,
        total.wakes_an_hour,
        count(total.wakes, "wake"),
        table(heading.each_ref().map(String::as_str), stats.agents.iter().map(row)),
    )
}
