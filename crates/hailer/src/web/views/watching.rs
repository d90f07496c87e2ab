//! Who watches whom.

use hailer_core::text::{count, list, visible};
use hailer_core::time::exact;
use hailer_core::watch::subscription::Terms;
use hailer_ops::views::agents::AgentView;
use hailer_ops::watch::subscribe::{Standing, SubscriptionView};
use maud::{Markup, html};

use super::Scene;
use super::parts::Icon;

/// "watching 3", which opens into the subscriptions.
pub fn chip(scene: &Scene, agent: &AgentView) -> Markup {
    let own: Vec<_> =
        scene.team.board.subscriptions.iter().filter(|it| it.watcher == agent.name).collect();
    let active = own.iter().filter(|it| it.state == Standing::Active);
    let mut hints: Vec<_> = active.flat_map(|it| pacing(&it.terms)).collect();
    hints.dedup();
    let label = match (agent.watching.watches_all, agent.watching.watches.len()) {
        (true, 0) => "watching all".to_owned(),
        (true, named) => format!("watching all (+{named} listed)"),
        (false, named) => format!("watching {named}"),
    };
    html! {
        @if own.iter().any(|it| it.state != Standing::Pending) {
            details.chip id={ "watching-" (agent.name) } {
                summary { (Icon::EYE) (label) @for hint in hints.iter().take(2) { span.hint { (hint) } } }
                div.popover { (subscriptions(scene, &own)) }
            }
        }
    }
}

fn pacing(terms: &Terms) -> impl Iterator<Item = String> {
    let digest = terms.digest.map(|every| format!("digest {}", exact(every)));
    digest.into_iter().chain(terms.quiet_hours.map(|hours| format!("quiet {hours}")))
}

pub fn subscriptions(scene: &Scene, all: &[&SubscriptionView]) -> Markup {
    html! {
        ul.rows {
            @for it in all {
                li id={ "subscription-" (it.id) } {
                    div {
                        p { b { (it.terms.whom()) } @if it.state != Standing::Active { " " span.tag.warn { (it.state) } } }
                        p.soft { (list(it.terms.kinds())) }
                        @let held = (it.held > 0).then(|| format!("{} held", count(it.held, "event")));
                        p.soft { (visible(&list(it.terms.options().into_iter().chain(held)))) }
                    }
                    (scene.button("unsubscribe", &it.id, "Unsubscribe", ""))
                }
            }
        }
    }
}

/// A subscription to all would put it on every row, so that counts only `by_any`, on the agent's own page.
pub fn badge(scene: &Scene, agent: &AgentView, by_any: bool) -> Markup {
    let by_name = |watcher| {
        let mut active =
            scene.team.board.subscriptions.iter().filter(|it| it.state == Standing::Active);
        active.any(|it| it.watcher == watcher && it.terms.agents.contains(&agent.name))
    };
    let watchers =
        list(agent.watching.watched_by.iter().filter(|&it| by_any || by_name(it.clone())));
    html! {
        @if !watchers.is_empty() {
            span.tag.watched title={ "Watched by " (watchers) } {
                "watched" span.hidden[!by_any] { " by " (watchers) }
            }
        }
    }
}
