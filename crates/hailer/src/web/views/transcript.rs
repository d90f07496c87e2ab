//! The last turns of an agent's own conversation with its model.

use std::time::Duration;

use hailer_core::agent::conversation::{Entry, Role};
use hailer_core::agent::status::State;
use hailer_core::text::{count, excerpt, visible};
use hailer_ops::Hailer;
use hailer_ops::views::agents::AgentView;
use maud::{Markup, html};

use super::Scene;
use super::markdown::Text;
use crate::render::clock;

const TURNS: usize = 5;
/// One turn may have thousands of tool calls.
const ENTRIES_A_TURN: usize = 60;
const SHOWN_BYTES: usize = 8000;

/// With the time after which it must be read again, since a transcript gives no signal.
pub fn section(
    hailer: &mut Hailer,
    scene: &Scene,
    agent: &AgentView,
    turns: Option<usize>,
) -> (Markup, Option<Duration>) {
    let turns = turns.unwrap_or(TURNS).max(1);
    let found = hailer.transcript(&scene.access.viewer(), &agent.name, turns);
    let markup = html! {
        section.panel.latest #transcript tabindex="0" aria-label="Transcript" { div {
            @match &found {
                Err(refusal) => { p.blank.soft { span.sentence { (visible(&refusal.message)) "." } } }
                Ok(it) if it.entries.is_empty() => { p.blank.soft { "Its session has had no turn yet." } }
                Ok(it) => {
                    @let skipped = it.entries.len().saturating_sub(turns.saturating_mul(ENTRIES_A_TURN));
                    @if it.earlier_turns + skipped > 0 {
                        p.paging { a.button href={ "agents/" (agent.name.full()) "?tab=transcript&turns=" (turns.saturating_mul(4)) } { "Earlier" } }
                    }
                    ol.turns { @for each in &it.entries[skipped..] { (entry(scene, each)) } }
                }
            }
        } }
    };
    let moves = found.is_ok() && agent.status.state == State::Busy;
    (markup, moves.then_some(hailer.config().web_screen))
}

fn entry(scene: &Scene, it: &Entry) -> Markup {
    let text = Text { text: &it.text, tagged: &[], is_chat: it.role == Role::Model }
        .within(SHOWN_BYTES, None);
    let label = it.tool.as_deref().map_or(it.role.to_string(), |tool| excerpt(tool, 40));
    html! {
        li class={ "by-" (it.role) } data-key=[it.at.map(|at| format!("{} {at}", it.role))] {
            span.speaker title=[it.at.map(|at| clock(at, scene.now))] { (label) }
            @match it.role {
                Role::Model => { (text) }
                Role::User | Role::Error if it.text.len() < SHOWN_BYTES => { p.hit { (visible(it.text.trim())) } }
                _ => { details {
                    @let lines = it.text.lines().count();
                    summary { span.line { (excerpt(&it.text, 160)) } @if lines > 1 { span.soft { "(" (count(lines, "line")) ")" } } }
                    (text)
                } }
            }
        }
    }
}
