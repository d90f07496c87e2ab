//! A room, and a thread.

use hailer_core::text::count;
use hailer_core::{MessageId, RoomName};
use hailer_host::identity::Caller;
use hailer_ops::{Hailer, Result};
use maud::{Markup, html};

use super::markdown::{self, Text};
use super::message::{self, Setting, composer};
use super::parts::{self, Icon};
use super::{Main, Scene};
use crate::web::place::Window;

/// On a phone the navigation has scrolled away.
pub fn back() -> Markup {
    html! { a.back href="./" aria-label="Back to the overview" { (Icon::BACK) } }
}

pub fn room(hailer: &mut Hailer, scene: &Scene, name: &RoomName, window: &Window) -> Result<Main> {
    let Window { from, before, ref at } = *window;
    let config = hailer.config();
    let most = if from.is_some() { config.web_live_messages } else { 0 }.max(config.web_messages);
    let stretch = hailer.stretch(name, from.unwrap_or(0)..before.unwrap_or(i64::MAX), most)?;
    let charter = hailer.charter(&Caller::default(), Some(name))?.charter;
    let first = stretch.entries.first().map_or(0, |entry| entry.message.seq);
    let members = scene.team.agents().iter().filter(|agent| agent.rooms.contains(name));
    let roster = scene.team.board.rosters.iter().find(|roster| roster.room == *name);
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
                        (Text { text: &charter.text, tagged: &[], is_chat: true }.within(4000, Some(&format!("messages/{}", charter.id))))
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
            (message::list(scene, &stretch.entries, Setting::Room(at.as_ref())))
            @if before.is_some() {
                p.paging #latest {
                    @if let Some(next) = stretch.next_before { a.button href={ "rooms/" (name) "?before=" (next) } { "Later messages" } " " }
                    a.button href={ "rooms/" (name) } { "Back to the latest" }
                }
            } @else {
                (composer(scene, "room", name.as_str(), &format!("Write to #{name}")))
            }
        }
    };
    Ok(Main::new(format!("#{name}"), content))
}

pub fn thread(hailer: &mut Hailer, scene: &Scene, id: &MessageId, raw: bool) -> Result<Main> {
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
            (message::list(scene, &entries, Setting::Thread { chosen: &chosen.id, raw }))
            (composer(scene, "reply_to", chosen.id.as_str(), &label))
        }
    };
    Ok(Main::new("Thread", content))
}
