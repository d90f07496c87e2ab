//! The table of agents.

use hailer_core::text::{count, list, visible};
use hailer_core::time::exact;
use hailer_core::watch::subscription::Terms;
use hailer_ops::views::agents::AgentView;
use hailer_ops::views::board::POSTS_COUNTED;
use hailer_ops::watch::subscribe::{Standing, SubscriptionView};
use hailer_ops::{Hailer, Result};
use maud::{Markup, html};

use super::parts::{self, Icon, avatar, evidence, state};
use super::{Main, Scene, runs};

pub fn page(hailer: &mut Hailer, scene: &Scene) -> Result<Main> {
    let agents = &scene.board.overview.agents;
    let content = html! {
        div.head { h1 { "Agents" } span.soft { (tally(agents)) } }
        @if agents.is_empty() { (nobody()) } @else { (table(scene)) }
        (runs::latest(hailer, scene, None)?)
    };
    Ok(Main::new("Agents", content))
}

pub fn section(scene: &Scene) -> Markup {
    html! {
        section #agents aria-labelledby="agents-title" {
            div.head { h2 #agents-title { "Agents" } span.soft { (tally(&scene.board.overview.agents)) } }
            (table(scene))
        }
    }
}

pub fn nobody() -> Markup {
    html! {
        div.empty #nobody {
            h2 { "No agent has joined yet" }
            ol.steps {
                li { "Connect your clients, once:" code { "hailer setup" } }
                li { "Start a client. Each session gets a name, or takes yours:" code { "HAILER_NAME=api claude" } }
                li { "It shows up here by itself. To see a whole team first:" code { "hailer demo --web" } }
            }
        }
    }
}

/// "2 busy, 3 idle".
fn tally(agents: &[AgentView]) -> String {
    let mut states: Vec<_> = agents.iter().map(|agent| agent.status.state).collect();
    states.sort();
    list(states.chunk_by(PartialEq::eq).map(|same| format!("{} {}", same.len(), same[0])))
}

fn table(scene: &Scene) -> Markup {
    html! {
        table.panel.agents #agent-table {
            thead { tr {
                @for title in ["Agent", "Status", "Wake route", "Roster", "Unread", "Watching"] { th scope="col" { (title) } }
                th scope="col" { span.hidden { "Actions" } }
            } }
            tbody {
                @for agent in &scene.board.overview.agents {
                    tr id={ "agent-" (agent.name) } {
                        th scope="row" { div.who {
                            (avatar(&agent.name))
                            div { (parts::name(&agent.name)) (whereabouts(agent)) }
                        } }
                        td.status title=[agent.status.detail.as_deref()] { (state(&agent.status)) (evidence(&agent.status, scene.now)) }
                        td data-label="Wake route" { (route(agent)) }
                        td data-label="Roster" { (rosters(scene, agent)) }
                        td data-label="Unread" { (unread(agent)) }
                        td.watch { (chip(scene, agent)) (badge(scene, agent, false)) }
                        td.end { (nudge(scene, agent)) }
                    }
                }
            }
        }
    }
}

pub fn whereabouts(agent: &AgentView) -> Markup {
    html! {
        span.soft {
            (agent.session.as_ref().map(|it| it.client.as_str()).or(agent.work.runs_with).unwrap_or("no client"))
            " · " (agent.name.machine().as_ref().map_or("this machine", |it| it.as_str())) " · " (parts::room(&agent.project))
            @if !agent.work.lineage.is_empty() { br; "started by " (runs::lineage(agent)) }
        }
    }
}

pub fn nudge(scene: &Scene, agent: &AgentView) -> Markup {
    html! { @if !agent.status.state.is_gone() && agent.session.is_some() { (scene.button("nudge", &agent.name.full().to_string(), "Nudge", "")) } }
}

fn route(agent: &AgentView) -> Markup {
    html! {
        @match agent.routes.iter().find(|offer| offer.closed.is_none()) {
            _ if agent.hold.is_some() => { span.tag.warn { "held" } }
            Some(offer) => { (offer.route) }
            None if agent.work.wakes_on_message => { "run" }
            None => { span.soft { "none" } }
        }
    }
}

pub fn rosters(scene: &Scene, agent: &AgentView) -> Markup {
    html! {
        @for roster in &scene.board.rosters {
            @for row in roster.agents.iter().filter(|row| row.name == agent.name) {
                span.duty {
                    span.tag.bad[row.status.is_deaf()] { (row.status.as_str().to_lowercase().replace('_', " ")) }
                    " " span.soft { "#" (roster.room) }
                }
            }
        }
    }
}

pub fn unread(agent: &AgentView) -> Markup {
    html! {
        @if agent.unread_directed > 0 { b.part { (count(agent.unread_directed, "message")) } " " }
        @match agent.unread_posts {
            0 => {}
            POSTS_COUNTED.. => { span.soft { (POSTS_COUNTED - 1) "+ posts" } }
            posts => { span.soft { (count(posts, "post")) } }
        }
    }
}

/// "watching 3", which opens into the subscriptions.
fn chip(scene: &Scene, agent: &AgentView) -> Markup {
    let own: Vec<_> =
        scene.board.subscriptions.iter().filter(|it| it.watcher == agent.name).collect();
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
        let mut active = scene.board.subscriptions.iter().filter(|it| it.state == Standing::Active);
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
