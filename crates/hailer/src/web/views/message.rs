//! Messages, and the box to write one.

use hailer_core::text::count;
use hailer_core::{Kind, MessageId, Priority};
use hailer_ops::team::task_list::Progress;
use hailer_ops::views::messages::Entry;
use jiff::tz::TimeZone;
use maud::{Markup, html};

use super::markdown::{self, Text};
use super::parts::{Icon, avatar, name, names};
use super::{Scene, event_row, receipts, tasks};
use crate::render::clock;

/// In a list, a message shows no more of its text than this.
const SHOWN_BYTES: usize = 4000;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Setting<'a> {
    /// With the message that stands out.
    Room(Option<&'a MessageId>),
    /// The chosen message is shown whole, with its receipts open.
    Thread { chosen: &'a MessageId, raw: bool },
}

pub fn list(scene: &Scene, entries: &[Entry], setting: Setting) -> Markup {
    let zone = TimeZone::system();
    let day = |entry: &Entry| zone.to_datetime(entry.message.sent_at).date();
    let today = zone.to_datetime(scene.now).date();
    let unread = entries.iter().filter(|it| it.is_unread()).map(|it| it.message.id.as_str());
    html! {
        @if scene.may_act() {
            input type="hidden" form="composer" name="shown" value=(unread.collect::<Vec<_>>().join(" "));
        }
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
    let link = format!("messages/{}", message.id);
    let (stands_out, chosen, raw) = match setting {
        Setting::Room(at) => (at == Some(&message.id), false, false),
        Setting::Thread { chosen, raw } => (*chosen == message.id, *chosen == message.id, raw),
    };
    let is_chat = !(entry.is_output || (chosen && raw));
    let text = Text { text: &message.text, tagged: &message.to, is_chat };
    let time = html! {
        a.when href=(link) title=(clock(message.sent_at, scene.now)) {
            (zone.to_datetime(message.sent_at).strftime("%H:%M"))
        }
    };
    let receipts = receipts::list(scene, entry, chosen);
    if matches!(message.kind, Kind::Event | Kind::Notice) && message.from.is_hailer() {
        return html! {
            li.event.chosen[stands_out] id={ "m-" (message.id) } {
                (time) div { (event_row::row(message, chosen)) div.receipts { (receipts) } }
            }
        };
    }
    html! {
        li.message.chosen[stands_out].withdrawn[message.withdrawn] id={ "m-" (message.id) } {
            (avatar(&message.from))
            div {
                p.byline {
                    (name(&message.from))
                    @if !message.post && (1..=receipts::SHOWN).contains(&message.to.len()) {
                        span.soft { "to " (names(&message.to)) }
                    }
                    (kind(scene, entry))
                    @if message.priority != Priority::Normal { span.tag.warn { (message.priority) } }
                    @if message.withdrawn { span.tag { "withdrawn" } }
                    @if entry.is_unread() { span.tag.accent { "new" } }
                    (time)
                }
                @if let (Some((from, start)), Some(id)) = (&entry.answers, &message.reply_to) {
                    a.answers href={ "messages/" (id) } { (Icon::REPLY) span { b { (from) } " " (markdown::gist(start, 90)) } }
                }
                (text.within(if chosen { usize::MAX } else { SHOWN_BYTES }, Some(&link)))
                @if let Some(result) = message.result.as_deref().filter(|it| it.is_worth_telling()) { (tasks::receipt(result)) }
                div.receipts {
                    (receipts)
                    @if entry.replies > 0 && !matches!(setting, Setting::Thread { .. }) {
                        a.more href=(link) { "Thread of " (count(entry.replies + 1, "message")) }
                    }
                    span.aside.on-hover[!chosen] {
                        @if is_chat { a.more href={ (link) "?raw" } { "Raw" } }
                        @else if !entry.is_output { a.more href=(link) { "Formatted" } }
                        @if scene.may_act() && !chosen && !message.from.is_reserved() {
                            a.more href={ (link) "#write" } { "Reply" }
                        }
                    }
                }
            }
        }
    }
}

fn kind(scene: &Scene, entry: &Entry) -> Markup {
    let message = &entry.message;
    let task = scene.team.tasks.iter().find(|it| it.id == message.id).map(|it| it.progress);
    html! {
        @match message.kind {
            Kind::Chat => {}
            Kind::Task if task.is_some() => {
                span.tag.task { @if task == Some(Progress::Waiting) { "waiting task" } @else { "open task" } }
            }
            Kind::Task => { span.tag { "closed task" } }
            kind => { span class={ "tag " (kind) } { (kind) } }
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
