//! Small pieces that several pages use.

use hailer_core::agent::status::Status;
use hailer_core::text::visible;
use hailer_core::time::{between, rough};
use hailer_core::watch::timeline::Doing;
use hailer_core::{AgentName, Refusal, RoomName, Timestamp};
use hailer_ops::views::cards::Button;
use maud::{Markup, html};

use super::Scene;
use crate::render::clock;

/// A stroke on a grid of 16.
#[derive(Clone, Copy)]
pub struct Icon(&'static str);

impl Icon {
    pub const AGENTS: Self = Self("M3 5.5h10v7.5H3zM8 5.5V2.5M6 8.5v1.5M10 8.5v1.5");
    pub const ALERT: Self = Self("M8 2l6.5 11.5h-13zM8 6.5v3M8 11.5v.01");
    pub const BACK: Self = Self("M10 3L5 8l5 5");
    pub const BELL: Self = Self("M2.5 11.5h11L12 9V6.5a4 4 0 0 0-8 0V9zM6.5 14h3");
    pub const CHECK: Self = Self("M3 8.5l3.5 3.5L13 4.5");
    pub const CLOCK: Self = Self("M8 2a6 6 0 1 0 .01 0zM8 5v3l2 1.5");
    pub const CONTROLS: Self = Self("M2 5h12M2 11h12M5.5 3v4M10.5 9v4");
    pub const CROSS: Self = Self("M4 4l8 8M12 4l-8 8");
    pub const EYE: Self = Self("M1.5 8Q8 0 14.5 8Q8 16 1.5 8zM8 7a1 1 0 1 0 .01 0z");
    pub const KEY: Self = Self("M3.5 7.5h9v6h-9zM5.5 7.5V5a2.5 2.5 0 0 1 5 0v2.5");
    pub const MAIL: Self = Self("M2 3.5h12v9H2zM2 4.5L8 9l6-4.5");
    pub const PAUSE: Self = Self("M5.5 3.5v9M10.5 3.5v9");
    pub const QUESTION: Self = Self("M5 5.5a3 3 0 1 1 4.5 2.6Q8 9 8 10.5M8 13.5v.01");
    pub const REPLY: Self = Self("M3 3v4.5a2 2 0 0 0 2 2h8M10 6.5l3 3l-3 3");
    pub const SEARCH: Self = Self("M7 2.5a4.5 4.5 0 1 0 .01 0zM10.5 10.5L14 14");
    pub const TASKS: Self = Self("M2 4.5l1.5 1.5L6 3M2 11.5L3.5 13L6 10M8.5 4.5H14M8.5 11.5H14");
    pub const TERMINAL: Self = Self("M3 4.5L6.5 8L3 11.5M8.5 12H13");
    pub const TIMELINE: Self = Self("M2 4h6M5 8h9M3.5 12h6");
    pub const TOKENS: Self = Self("M3.5 13V9M8 13V3M12.5 13V6.5");
}

impl maud::Render for Icon {
    fn render(&self) -> Markup {
        html! { svg.icon viewBox="0 0 16 16" aria-hidden="true" { path d=(self.0) {} } }
    }
}

/// A link to the agent, unless the name is hailer's, a script's or the human's.
pub fn name(name: &AgentName) -> Markup {
    html! {
        @if name.is_reserved() { b.name { (name) } }
        @else { a.name href={ "agents/" (name.full()) } { (name) } }
    }
}

pub fn names<'a>(all: impl IntoIterator<Item = &'a AgentName>) -> Markup {
    html! { @for (place, each) in all.into_iter().enumerate() { @if place > 0 { ", " } (name(each)) } }
}

pub fn room(name: &RoomName) -> Markup {
    html! { a href={ "rooms/" (name) } { "#" (name) } }
}

/// An initial on a colour that the name always has.
pub fn avatar(name: &AgentName) -> Markup {
    let sum = name.key().bytes().fold(0, |sum, byte| (sum * 41 + usize::from(byte)) % 1009);
    let hue = if name.is_reserved() { name.to_string() } else { format!("hue{}", sum % 6) };
    html! { span class={ "avatar " (hue) } aria-hidden="true" { (name.plain().get(..1).unwrap_or_default()) } }
}

/// How long ago, as in `3m`. The script keeps it current with no word from the server.
pub fn age(then: Timestamp, now: Timestamp) -> Markup {
    let age = between(then, now);
    let text = if age.as_secs() == 0 { "0s".to_owned() } else { rough(age) };
    html! { time.age datetime=(format!("{then:.3}")) title=(clock(then, now)) { (text) } }
}

/// A state as a shape and a word.
pub fn state(status: &Status) -> Markup {
    html! { span class={ "state " (Doing::from(status.state)) } { (status.state) } }
}

/// How long the state has lasted, and how it is known.
pub fn evidence(status: &Status, now: Timestamp) -> Markup {
    html! {
        span.soft {
            @if let Some(since) = status.since { (age(since, now)) " · " }
            (status.source.as_str().replace('_', " "))
        }
    }
}

/// Text in which backticks mark commands, as in hints.
pub fn hint(text: &str) -> Markup {
    let text = visible(text);
    let are_paired = text.matches('`').count().is_multiple_of(2);
    html! {
        @for (place, part) in text.split(|c| c == '`' && are_paired).enumerate() {
            @if place % 2 == 1 { code { (part) } } @else { (part) }
        }
    }
}

/// A titled list. `none` says how to get a first row.
pub fn panel(title: &str, rows: impl IntoIterator<Item = Markup>, none: &str) -> Markup {
    let rows: Vec<_> = rows.into_iter().collect();
    html! {
        section.panel id=(title.to_lowercase()) aria-label=(title) {
            h2 { (title) }
            ul.rows {
                @if rows.is_empty() { li { p.soft { (hint(none)) } } }
                @for row in rows { li { (row) } }
            }
        }
    }
}

pub fn refusal(refusal: &Refusal) -> Markup {
    html! {
        div.empty {
            h1.sentence { (visible(&refusal.message)) }
            @if let Some(next) = &refusal.hint { p.sentence { (hint(next)) } }
            a.button href="./" { "Back to the overview" }
        }
    }
}

impl Scene {
    pub fn may_act(&self) -> bool {
        self.access.limit().is_none()
    }

    /// One that must be confirmed opens into its question, and a second button.
    pub fn press(&self, it: &Button, class: &str) -> Markup {
        let (action, label) = (it.action.as_str(), visible(&it.label));
        html! {
            @match &it.confirm {
                None => { (self.button(action, &it.subject, &label, class)) }
                Some(question) if self.may_act() => {
                    details.confirm data-key={ (action) " " (it.subject) } {
                        summary class={ "button " (class) } { (label) "…" }
                        div.popover { p { (visible(question)) } (self.button(action, &it.subject, &label, "primary")) }
                    }
                }
                Some(_) => {}
            }
        }
    }

    /// A button that does one thing to one subject; nothing on a page that is read-only.
    pub fn button(&self, action: &str, subject: &str, label: &str, class: &str) -> Markup {
        html! {
            @if self.may_act() {
                form.press method="post" action={ "do/" (action) } {
                    input type="hidden" name="subject" value=(subject);
                    button class=(class) { (label) }
                }
            }
        }
    }
}
