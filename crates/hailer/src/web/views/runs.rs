//! Runs with their logs, and lineage: who started what.

use std::time::Duration;

use hailer_core::text::visible;
use hailer_core::worker::run::RunState;
use hailer_ops::views::agents::AgentView;
use hailer_ops::views::runs::LoggedRun;
use hailer_ops::workers::runs::RunView;
use hailer_ops::{Hailer, Result};
use maud::{Markup, html};

use super::parts::{age, name, panel};
use super::{Main, Scene};
use crate::render::stats::span;

pub fn list(scene: &Scene, runs: &[LoggedRun]) -> Markup {
    let rows = runs.iter().map(|it| {
        let log = html! {
            @if !it.tail.is_empty() { pre.output { (visible(&it.tail)) } }
            a.more href={ "runs/" (it.run.id) } { "Whole log" }
        };
        row(scene, &it.run, log)
    });
    panel("Runs", rows, "None. Mail starts one for a teammate, and after `hailer wake NAME`.")
}

/// A log gives no signal as it grows.
pub fn again_in(hailer: &Hailer, runs: &[LoggedRun]) -> Option<Duration> {
    runs.iter().any(|it| it.run.ended_at.is_none()).then_some(hailer.config().web_screen)
}

pub fn page(hailer: &mut Hailer, scene: &Scene, id: &str) -> Result<Main> {
    let (run, log) = hailer.run_log(id)?;
    let content = html! {
        div.head { h1 { "A run of " (name(&run.agent)) } }
        ul.panel.rows { li { (row(scene, &run, html! {})) } }
        section.screen.latest #run-log tabindex="0" aria-label="Its log" {
            @if log.is_empty() { p.blank { "It has printed nothing." } } @else { pre { (visible(&log)) } }
        }
    };
    let again_in = run.ended_at.is_none().then_some(hailer.config().web_screen);
    Ok(Main { again_in, ..Main::new(format!("Run of {}", run.agent), content) })
}

fn row(scene: &Scene, run: &RunView, log: Markup) -> Markup {
    let tone = match run.state {
        RunState::Running => "accent",
        RunState::Done => "good",
        RunState::Retried | RunState::Cancelled => "",
        _ => "bad",
    };
    html! {
        div {
            p {
                span class={ "tag " (tone) } { (run.state.as_str().replace('_', " ")) } " "
                a href={ "messages/" (run.message) } { (visible(&run.excerpt)) }
            }
            p.soft {
                @for link in &run.chain { (link) " → " } (name(&run.agent))
                " · started " (age(run.started_at, scene.now)) " ago"
                @if run.ended_at.is_some() {
                    " · took " (span(Duration::try_from_secs_f64(run.seconds).unwrap_or_default()))
                }
            }
            @if let Some(detail) = &run.detail { p.soft { (visible(detail)) } }
            (log)
        }
        @if run.state == RunState::Running { (scene.button("cancel", &run.id, "Cancel", "")) }
    }
}

/// Who started the agent, from the first of the chain down.
pub fn lineage(agent: &AgentView) -> Markup {
    html! {
        @for (place, starter) in agent.work.lineage.iter().rev().enumerate() {
            @if place > 0 { " → " } (name(starter))
        }
    }
}
