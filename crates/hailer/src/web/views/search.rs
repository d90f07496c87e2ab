//! The results of a search.

use hailer_core::RoomName;
use hailer_core::text::{count, excerpt, prefix, visible};
use hailer_ops::views::search::{Hit, Terms};
use hailer_ops::{Hailer, Result};
use maud::{Markup, html};

use super::parts::{self, avatar, name};
use super::rooms::back;
use super::{Main, Scene};
use crate::render::clock;

/// A hit shows this much of its message, from a little before the first place that matches.
const SHOWN_BYTES: usize = 500;

/// `page` counts from 1.
pub fn page(
    hailer: &mut Hailer,
    scene: &Scene,
    words: &str,
    room: Option<&RoomName>,
    page: usize,
) -> Result<Main> {
    let (found, each) =
        (hailer.hits(words, room, page - 1)?, hailer.config().web_messages as usize);
    let pages = found.total.div_ceil(each.max(1));
    let turn = |to: usize, label: &str| {
        html! {
            form action="search" {
                input type="hidden" name="page" value=(to);
                input type="hidden" name="q" value=(words);
                @if let Some(room) = room { input type="hidden" name="room" value=(room); }
                button { (label) }
            }
        }
    };
    let content = html! {
        div.room #found {
            div.room-head { div.head {
                (back()) h1 { "Search" }
                span.soft {
                    (count(found.total, "message")) " with " @if words.contains(['"', '“']) { (excerpt(words, 60)) } @else { "“" (excerpt(words, 60)) "”" }
                    @if let Some(room) = room { " in " (parts::room(room)) }
                    @if found.total > 1 { ", newest first" }
                }
            } }
            @if found.total == 0 {
                div.empty {
                    h2 { "Nothing found" }
                    p { "A search finds the messages that hold all of its words, and each phrase in quotes. Try fewer, or a part of one." }
                }
            }
            ol.log { @for it in &found.hits { (hit(scene, it, &found.terms)) } }
            @if pages > 1 {
                div.paging.actions {
                    @if page > 1 { (turn((page - 1).min(pages), "Newer")) }
                    span.soft { "Page " (page) " of " (pages) }
                    @if page < pages { (turn(page + 1, "Older")) }
                }
            }
        }
    };
    Ok(Main::new("Search", content))
}

fn hit(scene: &Scene, it: &Hit, terms: &Terms) -> Markup {
    let message = &it.entry.message;
    let before = it.before.map(|seq| format!("&before={seq}")).unwrap_or_default();
    html! {
        li.message id={ "m-" (message.id) } {
            (avatar(&message.from))
            div {
                p.byline { (name(&message.from)) span.when { (clock(message.sent_at, scene.now)) } }
                p.hit { (marked(&message.text, terms)) }
                div.receipts {
                    a.more href={ "rooms/" (message.room) "?at=" (message.id) (before) } { "Show in #" (message.room) }
                    a.more href={ "messages/" (message.id) } { "Thread" }
                }
            }
        }
    }
}

fn marked(text: &str, terms: &Terms) -> Markup {
    let first =
        terms.places(text).next().filter(|_| text.len() > SHOWN_BYTES).map_or(0, |it| it.start);
    let start = prefix(text, first.saturating_sub(SHOWN_BYTES / 4)).len();
    let (part, mut shown_to) = (prefix(&text[start..], SHOWN_BYTES), 0);
    html! {
        @if start > 0 { "…" }
        @for place in terms.places(part) {
            (visible(&part[std::mem::replace(&mut shown_to, place.end)..place.start])) mark { (visible(&part[place])) }
        }
        (visible(&part[shown_to..]))
        @if start + part.len() < text.len() { "…" }
    }
}
