//! Messages with their receipts, and the box to write one.

use hailer_core::mail::message::ReceiptState;
use hailer_core::text::{count, visible};
use hailer_core::time::between;
use hailer_core::{Kind, MessageId, Priority};
use hailer_ops::mail::history::ReceiptView;
use hailer_ops::views::board::Entry;
use jiff::tz::TimeZone;
use maud::{Markup, html};

use super::parts::{self, Icon, avatar, name, names};
use super::{Scene, event_row, markdown};
use crate::render::{clock, show, stats};

/// In a list, a message shows no more of its text and receipts than this.
const SHOWN_BYTES: usize = 4000;
const SHOWN_RECEIPTS: usize = 6;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Setting<'a> {
    Room,
    /// The chosen message is shown whole, with its receipts open.
    Thread(&'a MessageId),
    Search,
}

pub fn list(scene: &Scene, entries: &[Entry], setting: Setting) -> Markup {
    let zone = TimeZone::system();
    let day = |entry: &Entry| zone.to_datetime(entry.message.sent_at).date();
    let today = zone.to_datetime(scene.now).date();
    html! {
        ol.log #log {
            @for same_day in entries.chunk_by(|one, next| day(one) == day(next)) {
                @let date = day(&same_day[0]);
                li.day { @if date == today { "Today" } @else { (date.strftime("%A, %-d %B %Y")) } }
                @for entry in same_day { (item(scene, entry, setting, &zone)) }
            }
        }
    }
}

fn item(scene: &Scene, entry: &Entry, setting: Setting, zone: &TimeZone) -> Markup {
    let message = &entry.message;
    let (link, chosen) =
        (format!("messages/{}", message.id), setting == Setting::Thread(&message.id));
    let time = html! {
        a.when href=(link) title=(clock(message.sent_at, scene.now)) {
            (zone.to_datetime(message.sent_at).strftime("%H:%M"))
        }
    };
    let shown = if chosen { usize::MAX } else { SHOWN_RECEIPTS };
    let receipts = html! {
        @for view in entry.receipts.iter().take(shown) { (receipt(scene, &message.id, view, chosen)) }
        @if entry.receipts.len() > shown { a.more href=(link) { (entry.receipts.len() - shown) " more" } }
    };
    if matches!(message.kind, Kind::Event | Kind::Notice) && message.from.is_hailer() {
        return html! {
            li.event.chosen[chosen] id={ "m-" (message.id) } {
                (time) div { (event_row::row(message, chosen)) div.receipts { (receipts) } }
            }
        };
    }
    html! {
        li.message.chosen[chosen].withdrawn[message.withdrawn] id={ "m-" (message.id) } {
            (avatar(&message.from))
            div {
                p.byline {
                    (name(&message.from))
                    @if !message.post && (1..=SHOWN_RECEIPTS).contains(&message.to.len()) {
                        span.soft { "to " (names(&message.to)) }
                    }
                    @if setting == Setting::Search { span.soft { "in " (parts::room(&message.room)) } }
                    @if message.kind != Kind::Chat { span class={ "tag " (message.kind) } { (message.kind) } }
                    @if message.priority != Priority::Normal { span.tag.warn { (message.priority) } }
                    @if message.withdrawn { span.tag { "withdrawn" } }
                    (time)
                }
                @if let (Some((from, start)), Some(id)) = (&entry.answers, &message.reply_to) {
                    a.answers href={ "messages/" (id) } { (Icon::REPLY) span { b { (from) } " " (markdown::gist(start, 90)) } }
                }
                (markdown::start(message, if chosen { usize::MAX } else { SHOWN_BYTES }))
                div.receipts {
                    (receipts)
                    @if entry.replies > 0 && !matches!(setting, Setting::Thread(_)) {
                        a.more href=(link) { "Thread of " (count(entry.replies + 1, "message")) }
                    }
                    @if scene.may_act() && !chosen && !message.from.is_reserved() {
                        a.more.reply href={ (link) "#write" } { "Reply" }
                    }
                }
            }
        }
    }
}

/// Says what became of the mail, and opens into each attempt.
fn receipt(scene: &Scene, id: &MessageId, view: &ReceiptView, open: bool) -> Markup {
    let it = &view.receipt;
    let (tone, icon, word) = match it.state {
        ReceiptState::Answered => ("good", Icon::CHECK, "answered"),
        ReceiptState::Withdrawn => ("", Icon::CROSS, "withdrawn"),
        ReceiptState::Delivered
            if it.reported_at > it.delivered_at && it.confirmed_at.is_none() =>
        {
            ("warn", Icon::ALERT, "delivered, no step seen")
        }
        ReceiptState::Delivered => ("good", Icon::CHECK, "delivered"),
        _ if it.reported_at.is_some() => ("bad", Icon::ALERT, "unheard"),
        ReceiptState::Rung => ("", Icon::BELL, "rung"),
        ReceiptState::Queued => ("", Icon::CLOCK, "queued"),
    };
    let took = it.delivered_at.filter(|_| word == "delivered").map(|at| between(it.queued_at, at));
    html! {
        details class={ "receipt " (tone) } id={ "r-" (id) "-" (it.to) } open[open] {
            summary { (icon) (it.to) ": " (word) @if let Some(took) = took { " in " (stats::span(took)) } }
            ol {
                @for (at, what) in show::steps(view, scene.now) {
                    li { span.soft { (clock(at, scene.now)) } " " span { (visible(&what)) } }
                }
            }
        }
    }
}

/// `field` says where the message goes: `room`, `to` or `reply_to`.
pub fn composer(scene: &Scene, field: &str, value: &str, label: &str) -> Markup {
    html! {
        @if scene.may_act() {
            form.composer #composer method="post" action="do/send" data-own {
                input type="hidden" name=(field) value=(value);
                ul #names role="listbox" aria-label="Agents" hidden {}
                textarea #write name="text" rows="2" required placeholder=(label) aria-label=(label)
                    aria-autocomplete="list" aria-controls="names" aria-describedby="write-help" {}
                div.actions {
                    span.soft #write-help { "As " b { "human" } ". @name wakes an agent." span.keys { " Enter sends, Shift+Enter adds a line." } }
                    @if field == "room" { label { input type="checkbox" name="wake_all"; " Wake everyone" } }
                    button.primary { "Send" }
                }
            }
        }
    }
}
