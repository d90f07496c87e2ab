//! The card of an agent that is stuck, with whatever settles its need.

use hailer_core::AgentName;
use hailer_core::need::Kind;
use hailer_core::text::visible;
use maud::{Markup, html};

use super::Scene;
use super::needs::{Card, answer_box};
use super::parts::{Icon, name};

pub fn card(scene: &Scene, agent: &AgentName) -> Option<Markup> {
    let it = scene.board.overview.agents.iter().find(|it| it.name == *agent)?.need.as_ref()?;
    let need = &it.need;
    let (icon, label, tone) = match need.kind {
        Kind::Permission | Kind::Plan => (Icon::KEY, "At a dialog", "ask"),
        Kind::Choice | Kind::Dialog => (Icon::TERMINAL, "At a dialog", "ask"),
        Kind::Question => (Icon::QUESTION, "Question", "ask"),
        Kind::Limit => (Icon::CLOCK, "Usage limit", "warn"),
        Kind::Budget => (Icon::CLOCK, "Token budget", "warn"),
        Kind::Idle | Kind::Hung => (Icon::CLOCK, "Stalled", "warn"),
        Kind::FailedTurn => (Icon::ALERT, "Failed turn", "bad"),
        Kind::Crashed | Kind::Ended => (Icon::CROSS, "Gone", "bad"),
    };
    let way_in = need.dialog.as_ref().filter(|dialog| dialog.has_way_in);
    let invitation = match way_in {
        Some(dialog) if dialog.takes_answers() => Some("Or your own words"),
        Some(_) => Some("Or: deny REASON"),
        None => (!need.kind.is_dialog()).then_some("Write to it"),
    };
    let body = html! {
        p { (name(agent)) " " (it.headline) "." }
        @if !need.cause.is_empty() { pre.cause { (visible(&need.cause)) } }
        @if let Some(why) = need.obstacle() { p.soft { (why) } }
        @if it.id.is_none() || (way_in.is_none() && need.kind != Kind::Question) { p { code { (it.next) } } }
    };
    let actions = html! {
        @if let Some(id) = &it.id {
            @for (place, choice) in it.choices.iter().enumerate() {
                (scene.button("choose", &format!("{id} {place}"), &visible(choice), "choice"))
            }
            @if let Some(invitation) = invitation { (answer_box(scene, "answer", "subject", id, invitation)) }
            @if !need.kind.is_dialog() { (scene.button("read", id.as_str(), "Dismiss", "")) }
        }
        @if way_in.is_none() { a.button href={ "agents/" (agent.full()) } { "See its screen" } }
    };
    let key = it.id.as_ref().map_or_else(|| format!("stuck-{}", agent.key()), ToString::to_string);
    Some(Card { key, icon, label, tone, since: Some(need.since) }.with(scene, body, actions))
}
