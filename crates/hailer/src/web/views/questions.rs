//! The cards of what climbs the human's ladder for an answer: questions with their choices, and watchdogs.

use hailer_core::Priority;
use hailer_core::text::visible;
use hailer_ops::human::EscalationView;
use maud::{Markup, html};

use super::needs::{Card, SHOWN_BYTES, answer_box};
use super::parts::{Icon, name};
use super::{Scene, markdown};

pub fn card(scene: &Scene, page: &EscalationView) -> Markup {
    let it = &page.card;
    let (icon, label, tone) = match page.watchdog {
        Some(_) => (Icon::BELL, "Watchdog", "warn"),
        None => (Icon::QUESTION, "Question", "ask"),
    };
    // The card's heading and title say the rest of a watchdog's message.
    let found = page.watchdog.as_ref().and(it.text.split_once(") has fired: "));
    let text = found.map_or(&*it.text, |(_, found)| found);
    let body = html! {
        p {
            @match &it.agent {
                _ if page.watchdog.is_some() => { b { (visible(&it.title)) } }
                Some(agent) => { (name(agent)) span.soft { " asks" } }
                None => { b { "A script" } span.soft { " asks" } }
            }
            @if it.priority == Priority::Critical { " " span.tag.bad { (it.priority) } }
        }
        (markdown::part(&it.id, text, &[], SHOWN_BYTES))
        @if let Some(why) = &page.failure { p.soft { "No push got through: " (visible(why)) } }
    };
    let actions = html! {
        @if let Some(dog) = &page.watchdog { (scene.button("acknowledge", dog, "Acknowledge", "primary")) }
        @for (place, choice) in it.choices.iter().enumerate() {
            (scene.button("choose", &format!("{} {place}", it.id), &visible(choice), "choice"))
        }
        @if page.watchdog.is_none() {
            @let invitation = if it.choices.is_empty() { "Your answer" } else { "Or your own words" };
            (answer_box(scene, "answer", "subject", &it.id, invitation))
        }
    };
    let since = Some(page.raised_at);
    Card { key: it.id.to_string(), icon, label, tone, since }.with(scene, body, actions)
}
