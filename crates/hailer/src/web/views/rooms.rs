//! A room, a thread, and the results of a search.

use hailer_core::text::{count, excerpt};
use hailer_core::{MessageId, RoomName};
use hailer_host::identity::Caller;
use hailer_ops::{Hailer, Result};
use maud::{Markup, html};

use super::message::{self, Setting, composer};
use super::parts::{self, Icon};
use super::{Main, Scene, markdown};

/// On a phone the navigation has scrolled away.
fn back() -> Markup {
    html! { a.back href="./" aria-label="Back to the overview" { (Icon::BACK) } }
}

pub fn room(
    hailer: &mut Hailer,
    scene: &Scene,
    name: &RoomName,
    from: Option<i64>,
    before: Option<i64>,
) -> Result<Main> {
    let config = hailer.config();
    let most = if from.is_some() { config.web_live_messages } else { 0 }.max(config.web_messages);
    let stretch = hailer.stretch(name, from.unwrap_or(0)..before.unwrap_or(i64::MAX), most)?;
    let charter = hailer.charter(&Caller::default(), Some(name))?.charter;
    let first = stretch.entries.first().map_or(0, |entry| entry.message.seq);
    let members = scene.board.overview.agents.iter().filter(|agent| agent.rooms.contains(name));
    let roster = scene.board.rosters.iter().find(|roster| roster.room == *name);
    let content = html! {
        div.room #room data-from=(first) {
            div.room-head {
                div.head {
                    (back()) h1 { span.hash { "#" } (name) }
                    span.soft {
                        (count(members.count(), "agent"))
                        @if let Some(lead) = roster.and_then(|it| it.coordinator.as_ref()) { ", led by " (parts::name(lead)) }
                    }
                    form.search role="search" aria-label="This room" action="search" {
                        (Icon::SEARCH)
                        input type="hidden" name="room" value=(name);
                        input type="search" name="q" placeholder="Search this room" aria-label="Search this room" maxlength="200";
                    }
                }
                @if let Some(charter) = &charter {
                    details.charter {
                        summary { span.tag.accent { "charter" } span { (markdown::gist(&charter.text, 140)) } }
                        (markdown::start(charter, 4000))
                    }
                }
            }
            @if stretch.has_earlier {
                p.paging #earlier { a.button href={ "rooms/" (name) "?before=" (first) } { "Earlier messages" } }
            }
            @if stretch.entries.is_empty() {
                div.empty #silent {
                    h2 { "Nothing has been said here" }
                    p { "An agent posts with " code { "hailer send --room " (name) " TEXT" } ". A post wakes only those that it names with @." }
                }
            }
            (message::list(scene, &stretch.entries, Setting::Room))
            @if before.is_some() {
                p.paging #latest { a.button href={ "rooms/" (name) } { "Back to the latest" } }
            } @else {
                (composer(scene, "room", name.as_str(), &format!("Write to #{name}")))
            }
        }
    };
    Ok(Main::new(format!("#{name}"), content))
}

pub fn thread(hailer: &mut Hailer, scene: &Scene, id: &MessageId) -> Result<Main> {
    let shown = hailer.show(id)?;
    let (chosen, entries) = (shown.message, hailer.entries(shown.thread)?);
    let label = match chosen.from.is_reserved() {
        true => "Add to this thread".to_owned(),
        false => format!("Reply to {}", chosen.from),
    };
    let content = html! {
        div.room #thread {
            div.room-head { div.head {
                (back()) h1 { "Thread" }
                span.soft { (count(entries.len(), "message")) " in " (parts::room(&chosen.room)) }
            } }
            (message::list(scene, &entries, Setting::Thread(&chosen.id)))
            (composer(scene, "reply_to", chosen.id.as_str(), &label))
        }
    };
    Ok(Main::new("Thread", content))
}

pub fn search(
    hailer: &mut Hailer,
    scene: &Scene,
    words: &str,
    room: Option<&RoomName>,
) -> Result<Main> {
    let most = hailer.config().web_messages as usize;
    let mut found =
        if words.trim().is_empty() { Vec::new() } else { hailer.search(words, room, most)? };
    found.reverse();
    let entries = hailer.entries(found)?;
    let content = html! {
        div.room #found {
            div.room-head { div.head {
                (back()) h1 { "Search" }
                span.soft {
                    @if entries.len() == most { "The newest " } (count(entries.len(), "message"))
                    " with “" (excerpt(words, 60)) "”"
                    @if let Some(room) = room { " in " (parts::room(room)) }
                }
            } }
            @if entries.is_empty() {
                div.empty {
                    h2 { "Nothing found" }
                    p { "A search finds the messages that hold all of its words. Try fewer, or a part of one." }
                }
            }
            (message::list(scene, &entries, Setting::Search))
        }
    };
    Ok(Main::new("Search", content))
}
