//! The lanes, with mail drawn between them. Time is in percent of the width, so text keeps its size.
//!
//! A message drops from its sender's lane to its recipient's, and runs along that until it is heard.

use std::collections::HashMap;

use hailer_core::time::between;
use hailer_core::watch::timeline::{Doing, Span};
use hailer_core::{AgentName, Timestamp};
use hailer_ops::views::timeline::{Lane, Passage, Stats};
use jiff::tz::TimeZone;
use maud::{Markup, html};

use super::{Scene, parts};
use crate::render::clock;
use crate::render::stats::span;

/// As `--lane` in the style sheet.
const LANE: usize = 30;
const AXIS: usize = 24;
/// Beyond this many, lines only hide each other. Mail that is still unheard is drawn first.
const MOST_LINES: usize = 300;

struct Scale {
    from: Timestamp,
    to: Timestamp,
}

impl Scale {
    fn share(&self, at: Timestamp) -> f64 {
        between(self.from, at.min(self.to)).div_duration_f64(between(self.from, self.to)) * 100.0
    }

    fn x(&self, at: Timestamp) -> String {
        format!("{:.2}%", self.share(at))
    }

    /// Round local times, at most seven of them.
    fn ticks(&self) -> Vec<(Timestamp, String)> {
        const DAY: i64 = 86_400;
        let (zone, length) = (TimeZone::system(), self.to.as_second() - self.from.as_second());
        let steps = [60, 300, 600, 1800, 3600, 7200, 14_400, 43_200, DAY];
        let step = steps
            .into_iter()
            .find(|step| step * 7 >= length)
            .unwrap_or(length / 7 / DAY * DAY + DAY);
        let local = self.from.as_second() + i64::from(zone.to_offset(self.from).seconds());
        let first = self.from.as_second() + step - local.rem_euclid(step);
        let format = if step >= DAY {
            "%-d %b"
        } else if length > DAY {
            "%a %Hh"
        } else {
            "%H:%M"
        };
        let times = (0..8).filter_map(|n| Timestamp::from_second(first + n * step).ok());
        let inside = times.filter(|&at| (4.0..92.0).contains(&self.share(at)));
        inside.map(|at| (at, zone.to_datetime(at).strftime(format).to_string())).collect()
    }
}

fn middle(lane: usize) -> usize {
    AXIS + lane * LANE + LANE / 2
}

pub fn chart(scene: &Scene, stats: &Stats, lanes: &[&Lane]) -> Markup {
    let (scale, human) = (Scale { from: stats.from, to: stats.to }, AgentName::human());
    let names: Vec<_> = [&human].into_iter().chain(lanes.iter().map(|lane| &lane.name)).collect();
    let places: HashMap<_, _> = names.iter().copied().zip(0..).collect();
    let has_lane = |it: &&Passage| !it.from.is_hailer() && places.contains_key(&it.to);
    let mut mail: Vec<_> = stats.passages.iter().filter(has_lane).collect();
    mail.sort_by_key(|it| it.heard_at.is_none());
    let left_out = mail.len().saturating_sub(MOST_LINES);
    let height = AXIS + names.len() * LANE;
    let mut labelled = Vec::new();
    html! {
        div.chart {
            ul.lanes aria-label="Lanes" { @for name in &names { li { (parts::name(name)) } } }
            svg.plot width="100%" height=(height) role="group" aria-label="What each agent did, and the mail between them" {
                defs {
                    pattern #hatch width="5" height="5" patternUnits="userSpaceOnUse" patternTransform="rotate(45)" {
                        rect.ground width="5" height="5" {} rect.stripe width="2" height="5" {}
                    }
                }
                @for (place, (at, label)) in scale.ticks().into_iter().enumerate() {
                    line.grid x1=(scale.x(at)) x2=(scale.x(at)) y1=(AXIS - 4) y2=(height) {}
                    text.tick.minor[place % 2 == 1] x=(scale.x(at)) y="12" { (label) }
                }
                line.grid x1="100%" x2="100%" y1=(AXIS - 4) y2=(height) {}
                text.tick.last x="100%" y="12" { (TimeZone::system().to_datetime(stats.to).strftime("%H:%M")) }
                line.grid x1="0" x2="100%" y1=(middle(0)) y2=(middle(0)) {}
                @for (place, lane) in lanes.iter().enumerate() {
                    @for it in &lane.spans { (bar(scene, &scale, it, middle(place + 1))) }
                }
                @for it in &mail[left_out..] {
                    @let to = places[&it.to];
                    @let is_first_lost = it.heard_at.is_none() && it.reported && !labelled.contains(&to);
                    @let () = labelled.extend(is_first_lost.then_some(to));
                    (passage(scene, &scale, it, *places.get(&it.from).unwrap_or(&to), to, is_first_lost))
                }
            }
            ul.legend aria-label="Legend" {
                @for doing in [Doing::Busy, Doing::Idle, Doing::Waiting, Doing::Gone] {
                    li { svg width="20" height="14" aria-hidden="true" { (shape(doing, "0", "100%", 7, "")) } (doing) }
                }
                li { svg.mail width="8" height="14" aria-hidden="true" { line x1="4" x2="4" y1="0" y2="10" {} circle cx="4" cy="10" r="3" {} } "heard" }
                li { svg.mail.lost width="20" height="14" aria-hidden="true" { line.wait x1="0" x2="20" y1="7" y2="7" {} } "unheard" }
                @if left_out > 0 { li { (left_out) " earlier messages are not drawn" } }
            }
        }
    }
}

fn bar(scene: &Scene, scale: &Scale, it: &Span, y: usize) -> Markup {
    let length = span(between(it.from, it.to));
    let title = format!("{} for {length}, from {}", it.doing, clock(it.from, scene.now));
    shape(it.doing, &scale.x(it.from), &scale.x(it.to), y, &title)
}

/// The style sheet gives each state its own thickness and texture.
fn shape(doing: Doing, from: &str, to: &str, y: usize, title: &str) -> Markup {
    html! { line class={ "span " (doing) } x1=(from) x2=(to) y1=(y) y2=(y) { title { (title) } } }
}

fn passage(
    scene: &Scene,
    scale: &Scale,
    it: &Passage,
    from: usize,
    to: usize,
    label: bool,
) -> Markup {
    let (end, lost) = (it.heard_at.unwrap_or(scale.to), it.heard_at.is_none() && it.reported);
    let (x, y, took) = (scale.x(it.queued_at), middle(to), span(between(it.queued_at, end)));
    let outcome = match it.heard_at {
        Some(_) => "heard after",
        None if lost => "unheard for",
        None => "on the way for",
    };
    let title =
        format!("{} to {} at {}: {outcome} {took}", it.from, it.to, clock(it.queued_at, scene.now));
    html! {
        a.mail.lost[lost].open[it.heard_at.is_none()].quiet[it.quiet] href={ "messages/" (it.id) } tabindex="-1" aria-label=(title) {
            title { (title) }
            line x1=(x) x2=(x) y1=(middle(from)) y2=(y) {}
            line.wait x1=(x) x2=(scale.x(end)) y1=(y) y2=(y) {}
            circle cx=(scale.x(end)) cy=(y) r="3" {}
        }
        @if label { text.overdue x="100%" dx="-8" y=(y - 6) { "unheard " (took) } }
    }
}
