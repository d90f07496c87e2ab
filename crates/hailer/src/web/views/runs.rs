//! Runs and lineage: who started what.

use std::time::Duration;

use hailer_core::AgentName;
use hailer_core::text::visible;
use hailer_core::worker::run::RunState;
use hailer_ops::views::agents::AgentView;
use hailer_ops::workers::runs::{RunFilter, RunView};
use hailer_ops::{Hailer, Result};
use maud::{Markup, html};

use super::Scene;
use super::parts::{age, name, panel};
use crate::render::stats::span;

/// The latest runs of one agent or of all; nothing if there are none.
pub fn latest(hailer: &mut Hailer, scene: &Scene, agent: Option<&AgentName>) -> Result<Markup> {
    let runs = hailer.runs(&RunFilter { agent: agent.cloned(), ..RunFilter::default() })?;
    Ok(
        html! { @if !runs.is_empty() { (panel("Runs", runs.iter().map(|run| row(scene, run)), "")) } },
    )
}

fn row(scene: &Scene, run: &RunView) -> Markup {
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
                @for link in &run.chain { (link) " → " } (name(&run.agent)) ":" (run.id)
                " · started " (age(run.started_at, scene.now)) " ago"
                @if run.ended_at.is_some() {
                    " · took " (span(Duration::try_from_secs_f64(run.seconds).unwrap_or_default()))
                }
            }
            @if let Some(detail) = &run.detail { p.soft { (visible(detail)) } }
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
