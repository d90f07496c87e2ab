//! What surrounds every page: the navigation, the search box and the pause switch.

use hailer_core::text::list;
use maud::{Markup, html};

use super::parts::Icon;
use super::{Access, Place, Scene};

pub fn frame(
    scene: &Scene,
    place: Option<&Place>,
    title: &str,
    needs: usize,
    content: &Markup,
) -> Markup {
    let (board, current) = (&scene.board, |is: bool| is.then_some("page"));
    let agents = &board.overview.agents;
    let link = |to: &str, is: bool, icon: Icon, label: &str, after: Markup| {
        html! { li { a href=(to) aria-current=[current(is)] { (icon) span { (label) } (after) } } }
    };
    let count =
        html! { @if needs > 0 { span.count.urgent { (needs) span.hidden { " need you" } } } };
    html! {
        div #app data-title=(title) data-names=(list(agents.iter().map(|agent| &agent.name))) {
            header.side {
                a.brand href="./" { img src="/assets/icon.svg" alt="" width="24" height="24"; "hailer" }
                form.search role="search" aria-label="All rooms" action="search" {
                    (Icon::SEARCH)
                    input #search type="search" name="q" placeholder="Search" aria-label="Search messages" maxlength="200";
                }
                nav aria-label="Pages and rooms" {
                    ul {
                        (link("./", place == Some(&Place::Overview), Icon::BELL, "Overview", count))
                        (link("agents", matches!(place, Some(Place::Agents | Place::Agent(_))), Icon::AGENTS, "Agents", html! { span.count { (agents.len()) } }))
                        (link("timeline", matches!(place, Some(Place::Timeline(_))), Icon::TIMELINE, "Timeline", html! {}))
                        (link("controls", place == Some(&Place::Controls), Icon::CONTROLS, "Controls", html! {}))
                    }
                    p.label #rooms-label { "Rooms" }
                    ul aria-labelledby="rooms-label" {
                        @for room in &board.rooms {
                            @let is = matches!(place, Some(Place::Room { name, .. }) if name == room);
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
                @if let Access::ReadOnly(why) = scene.access {
                    p.banner #read-only { (Icon::EYE) span { "This page is read-only: " (why) "." } }
                }
                @if board.switch.paused && place != Some(&Place::Overview) {
                    p.banner.warn #paused { (Icon::PAUSE) span { "hailer is paused. Mail is kept, and nobody is woken." } }
                }
                (content)
            }
        }
    }
}
