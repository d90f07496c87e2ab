//! One agent: its screen, how it is reached, and what it watches.

use hailer_core::agent::status::State;
use hailer_core::text::{list, visible};
use hailer_core::{Address, refusal};
use hailer_host::identity::Caller;
use hailer_host::terminal::Pane;
use hailer_ops::views::agents::AgentView;
use hailer_ops::watch::subscribe::grants::GrantView;
use hailer_ops::{Hailer, Result};
use maud::{Markup, html};

use super::agents::{badge, nudge, rosters, subscriptions, unread, whereabouts};
use super::message::composer;
use super::parts::{self, Icon, avatar, evidence, hint, state};
use super::{Main, Scene, runs};
use crate::render::clock;

pub fn page(hailer: &mut Hailer, scene: &Scene, address: &Address) -> Result<Main> {
    let name = &hailer.find(&Caller { cwd: "/".into(), ..Caller::default() }, address)?;
    let agents = &scene.board.overview.agents;
    let agent = agents.iter().find(|agent| agent.name == *name).ok_or_else(|| {
        let known: Vec<_> = agents.iter().map(|agent| agent.name.to_string()).collect();
        let unknown = refusal!(UnknownAgent, "no agent is named '{name}'");
        unknown.suggest(
            &name.to_string(),
            known.iter().map(String::as_str),
            "Agents lists everyone",
        )
    })?;
    // Asking another machine is a write, which would bring the next update. So its screen is asked for once.
    let is_remote = name.is_remote();
    let screen = (!is_remote || !scene.is_update).then(|| hailer.screen(name, None));
    let shown = screen.as_ref().and_then(|screen| screen.as_ref().ok());
    let own: Vec<_> = scene.board.subscriptions.iter().filter(|it| it.watcher == *name).collect();
    let grants = hailer.grants_of(name)?;
    let content = html! {
        div.head.agent-head {
            (avatar(name))
            div { h1 { (name) } (whereabouts(agent)) }
            div.actions {
                (badge(scene, agent, true)) (state(&agent.status))
                @if agent.hold.is_some() { (scene.button("lift", &name.full().to_string(), "Lift the hold", "primary")) }
                (nudge(scene, agent))
            }
        }
        div.split #agent {
            div {
                section.screen #screen aria-labelledby="screen-title" data-own[is_remote] {
                    h2 #screen-title {
                        (Icon::TERMINAL) "Screen"
                        @if is_remote && !scene.is_update {
                            " at " (clock(scene.now, scene.now)) a href={ "agents/" (name.full()) } { "Look again" }
                        }
                    }
                    @match &screen {
                        None => {}
                        Some(Ok(screen)) => { pre tabindex="0" { (visible(&screen.lines.join("\n"))) } }
                        Some(Err(refusal)) => { div.blank {
                            p { "There is no screen to show." }
                            p { (visible(&refusal.message)) }
                            @if let Some(next) = &refusal.hint { p { (hint(next)) } }
                        } }
                    }
                }
                (composer(scene, "to", &name.full().to_string(), &format!("Write to {name}")))
                (runs::latest(hailer, scene, Some(name))?)
            }
            div {
                (facts(scene, agent, shown.and_then(|it| it.pane.as_ref())))
                @if !own.is_empty() {
                    section.panel #watching aria-labelledby="watching-title" {
                        h2 #watching-title { "Watching" } (subscriptions(scene, &own))
                    }
                }
                @if !grants.is_empty() {
                    section.panel #approved aria-labelledby="approved-title" {
                        h2 #approved-title { "Approved" }
                        ul.rows { @for it in &grants { (approved(scene, it)) } }
                    }
                }
            }
        }
    };
    // A terminal gives no signal, and an idle agent's screen stays as it is.
    let moves = shown.is_some() && matches!(agent.status.state, State::Busy | State::Waiting);
    Ok(Main {
        again_in: moves.then_some(hailer.config().web_screen),
        ..Main::new(name.to_string(), content)
    })
}

fn approved(scene: &Scene, grant: &GrantView) -> Markup {
    html! {
        li id={ "approved-" (grant.id) } {
            p { (visible(&grant.allows)) }
            (scene.button("deny", &grant.id, "Take back", ""))
        }
    }
}

fn facts(scene: &Scene, agent: &AgentView, pane: Option<&Pane>) -> Markup {
    let fact = |label: &str, value: Markup| html! { @if !value.0.is_empty() { dt { (label) } dd { (value) } } };
    let code =
        |text: Option<String>| html! { @if let Some(text) = text { code { (visible(&text)) } } };
    html! {
        dl.panel.facts #facts {
            (fact("Status", html! { (visible(&agent.status.to_string())) br; (evidence(&agent.status, scene.now)) }))
            (fact("Wake routes", html! {
                @if agent.routes.is_empty() { "none" }
                @for offer in &agent.routes {
                    p { (offer.route) @if let Some(why) = &offer.closed { span.soft { " is closed: " (visible(why)) } } }
                }
            }))
            (fact("Team", html! { @if let Some(team) = &agent.work.profile.team { (parts::room(team)) } }))
            (fact("Role", html! { (list(&agent.work.profile.role)) }))
            (fact("Can do", html! { (list(&agent.work.profile.capabilities)) }))
            (fact("Unread", unread(agent)))
            (fact("Roster", rosters(scene, agent)))
            (fact("Rooms", html! { @for room in &agent.rooms { (parts::room(room)) " " } }))
            (fact("Folder", code(agent.cwd.clone())))
            (fact("Terminal", code(pane.map(Pane::label))))
            (fact("Resume with", code(agent.resume_with.clone())))
        }
    }
}
