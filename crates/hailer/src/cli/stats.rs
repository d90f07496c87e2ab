//! `hailer stats`.

use hailer_core::text::count;
use hailer_core::time::{between, exact, parse_duration};
use hailer_ops::Result;
use hailer_ops::views::timeline::Stats;
use hailer_ops::views::tokens::TokenUse;
use serde::Serialize;

use crate::context::Context;
use crate::render::stats::{HEADING, row, span};
use crate::render::{BOLD, table, tokens};

#[derive(clap::Args)]
pub struct Args {
    /// How far back to look [default: 3h, and 7d for tokens]
    #[arg(long, alias = "last", value_name = "DURATION")]
    since: Option<String>,
}

#[derive(Serialize)]
struct Report {
    #[serde(flatten)]
    stats: Stats,
    tokens: TokenUse,
}

pub fn run(context: &Context, args: Args) -> Result<()> {
    let window = args.since.as_deref().map(parse_duration).transpose()?;
    let mut hailer = context.open_with_daemon()?;
    let stats = hailer.stats(window)?;
    hailer.count_tokens()?;
    let report = Report { stats, tokens: hailer.token_use(window)? };
    context.print(&report, |it| text(&it.stats) + &tokens::text(&it.tokens))
}

fn text(stats: &Stats) -> String {
    if stats.agents.is_empty() {
        return crate::render::who::roll(&[], stats.to);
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
