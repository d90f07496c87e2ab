//! What surrounds every page: the navigation, the search box and the pause switch.

use hailer_core::text::list;
use maud::{Markup, html};

use super::parts::Icon;
use super::{Place, Scene};

pub fn frame(scene: &Scene, place: Option<&Place>, title: &str, content: &Markup) -> Markup {
    let (board, current) = (&scene.team.board, |is: bool| is.then_some("page"));
    let (agents, needs) = (scene.team.agents(), scene.team.cards.len());
    let link = |to: &str, is: bool, icon: Icon, label: &str, after: Markup| {
        html! { li { a href=(to) aria-current=[current(is)] { (icon) span { (label) } (after) } } }
    };
    let searched = match place {
        Some(Place::Search { words, .. }) => Some(words),
        _ => None,
    };
    let count =
        html! { @if needs > 0 { span.count.urgent { (needs) span.hidden { " need you" } } } };
    html! {
        div #app data-title=(title) data-names=(list(agents.iter().map(|agent| &agent.name))) {
            header.side {
                a.brand href="./" { img src="/assets/icon.svg" alt="" width="24" height="24"; "hailer" }
                form.search role="search" aria-label="All rooms" action="search" {
                    (Icon::SEARCH)
                    input #search type="search" name="q" value=[searched] placeholder="Search" aria-label="Search messages" maxlength="200";
                }
                nav aria-label="Pages and rooms" {
                    ul {
                        (link("./", place == Some(&Place::Overview), Icon::BELL, "Overview", count))
                        (link("agents", matches!(place, Some(Place::Agents(_) | Place::Agent(..) | Place::Run(_))), Icon::AGENTS, "Agents", html! { span.count { (agents.len()) } }))
                        (link("tasks", matches!(place, Some(Place::Tasks(_))), Icon::TASKS, "Tasks", html! { span.count { (scene.team.tasks.len()) } }))
                        (link("timeline", matches!(place, Some(Place::Timeline(_))), Icon::TIMELINE, "Timeline", html! {}))
                        (link("tokens", matches!(place, Some(Place::Tokens(_))), Icon::TOKENS, "Tokens", html! {}))
                        (link("controls", place == Some(&Place::Controls), Icon::CONTROLS, "Controls", html! {}))
                    }
                    p.label #rooms-label { "Rooms" }
                    ul aria-labelledby="rooms-label" {
                        @for room in &board.rooms {
                            @let is = matches!(place, Some(Place::Room(name, _)) if name == room);
                            li { a href={ "rooms/" (room) } aria-current=[current(is)] { span.hash { "#" } span { (room) } } }
                        }
                    }
                }
                div.switch {
                    @if board.switch.paused { (scene.button("resume", "", "Resume", "primary")) }
                    @else { (scene.button("pause", "", "Pause all", "")) }
                }
            }
            main #main tabindex="-1" {
                @if let Some(why) = scene.access.limit() {
                    p.banner #read-only { (Icon::EYE) span { "This page is read-only: " (why) "." } }
                }
                @if board.switch.paused && place != Some(&Place::Overview) {
                    p.banner.warn #paused { (Icon::PAUSE) span { "hailer is paused. Mail is kept, and nobody is woken." } }
                }
                @if scene.team.is_away && place != Some(&Place::Controls) {
                    div.banner #away {
                        (Icon::BELL) span { "You are away, so what needs you may go to your phone." }
                        (scene.button("back", "", "I am back", ""))
                    }
                }
                (content)
            }
        }
    }
}
