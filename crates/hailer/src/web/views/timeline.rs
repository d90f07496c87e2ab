//! The timeline with the figures beside it.

use std::cmp::Reverse;
use std::time::Duration;

use hailer_core::text::count;
use hailer_core::time::{between, exact};
use hailer_core::watch::timeline::Doing;
use hailer_ops::views::timeline::{Lane, Stats};
use hailer_ops::{Hailer, Result};
use maud::{Markup, html};

use super::{Main, Scene, agents, chart};
use crate::render::stats::{HEADING, row, span};

/// The most lanes on the overview.
const LANES: usize = 12;

pub fn section(scene: &Scene, stats: &Stats) -> Markup {
    let mut lanes: Vec<_> = stats.agents.iter().collect();
    lanes.sort_by_cached_key(|lane| {
        Reverse((lane.figures.unheard, lane.spent(Doing::Waiting), lane.spent(Doing::Busy)))
    });
    lanes.truncate(LANES);
    lanes.sort_by_key(|lane| &lane.name);
    html! {
        section #timeline aria-labelledby="timeline-title" {
            div.head {
                h2 #timeline-title { "Timeline" }
                span.soft { "The last " (exact(between(stats.from, stats.to))) }
                @if lanes.len() < stats.agents.len() {
                    a.more href="timeline" { "All " (count(stats.agents.len(), "agent")) }
                }
            }
            (with_figures(scene, stats, &lanes))
        }
    }
}

pub fn page(hailer: &mut Hailer, scene: &Scene, window: Option<Duration>) -> Result<Main> {
    let stats = hailer.stats_of(scene.team.agents(), window)?;
    let (shown, lanes) = (between(stats.from, stats.to), stats.agents.iter().collect::<Vec<_>>());
    let choices = [1, 3, 12, 24, 168].map(|hours| Duration::from_secs(hours * 3600));
    let content = html! {
        div.head {
            h1 { "Timeline" }
            nav.segments aria-label="How far back" {
                @for choice in choices.into_iter().filter(|it| *it <= hailer.config().timeline_keep) {
                    a href={ "timeline?last=" (exact(choice)) } aria-current=[(choice == shown).then_some("true")] { (exact(choice)) }
                }
            }
        }
        @if lanes.is_empty() { (agents::nobody()) } @else {
            (with_figures(scene, &stats, &lanes))
            div.panel.scrolls #figures tabindex="0" role="region" aria-label="Figures for each agent" {
                table.numbers {
                    thead { tr { @for title in HEADING { th scope="col" { (title) } } } }
                    tbody {
                        @for [name, cells @ ..] in lanes.iter().map(|lane| row(lane)) {
                            tr { th scope="row" { (name) } @for cell in cells { td { (cell) } } }
                        }
                    }
                }
            }
        }
    };
    Ok(Main::new("Timeline", content))
}

fn with_figures(scene: &Scene, stats: &Stats, lanes: &[&Lane]) -> Markup {
    let (total, parts) = (&stats.total, &stats.wakes_over_time);
    let tallest = parts.iter().copied().max().unwrap_or(0).max(1);
    html! {
        div.panel.timeline #chart {
            (chart::chart(scene, stats, lanes))
            dl.figures {
                div {
                    dt { "Time to be heard" }
                    @match total.time_to_hear {
                        Some(time) => {
                            dd.big { (span(time.median)) small { " median" } }
                            dd.soft { "95% within " (span(time.p95)) }
                        }
                        None => { dd.big { "–" } dd.soft { "No mail has been heard" } }
                    }
                }
                div {
                    dt { "Mail" }
                    dd.big { (total.heard) small { " heard" } }
                    dd.soft { (total.pending) " on the way, " span.lost[total.unheard > 0] { (total.unheard) " unheard" } }
                }
                div {
                    dt { "Wakes an hour" }
                    dd.big { (format!("{:.1}", total.wakes_an_hour)) }
                    dd {
                        svg.bars viewBox={ "0 0 " (parts.len() * 4) " 21" } preserveAspectRatio="none"
                            role="img" aria-label={ (count(total.wakes, "wake")) " in all" } {
                            @for (place, wakes) in parts.iter().enumerate() {
                                @let height = 1 + wakes * 20 / tallest;
                                rect x=(place * 4) y=(21 - height) width="3" height=(height) {}
                            }
                        }
                    }
                }
            }
        }
    }
}
