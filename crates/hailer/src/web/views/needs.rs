//! "Needs you": the cards of what waits for the human, with what they can do about it.

use hailer_core::Priority;
use hailer_core::text::visible;
use hailer_ops::views::cards::{Action, Button, Card, Topic};
use maud::{Markup, html};

use super::Scene;
use super::markdown::Text;
use super::parts::{Icon, age, hint, name};

/// The most of a message that a card shows.
const SHOWN_BYTES: usize = 500;

pub fn section(scene: &Scene) -> Markup {
    let cards = &scene.team.cards;
    html! {
        section #needs aria-labelledby="needs-title" {
            div.head { h2 #needs-title { "Needs you" } @if !cards.is_empty() { span.count.urgent { (cards.len()) } } }
            @if cards.is_empty() {
                p.calm { (Icon::CHECK) span { b { "Nothing needs you." } " Questions, approvals and unheard mail will show here." } }
            } @else { (list(scene, cards)) }
        }
    }
}

pub fn list<'a>(scene: &Scene, cards: impl IntoIterator<Item = &'a Card>) -> Markup {
    html! { ul.needs { @for it in cards { (card(scene, it)) } } }
}

fn icon(topic: Topic) -> Icon {
    match topic {
        Topic::Fault | Topic::FailedTurn | Topic::Unheard => Icon::ALERT,
        Topic::Paused | Topic::Held | Topic::Budget | Topic::Loop => Icon::PAUSE,
        Topic::Dialog | Topic::Approval => Icon::KEY,
        Topic::Question => Icon::QUESTION,
        Topic::Watchdog | Topic::Notices => Icon::BELL,
        Topic::Limit | Topic::Stalled => Icon::CLOCK,
        Topic::Gone | Topic::Absent => Icon::CROSS,
        Topic::Message => Icon::MAIL,
    }
}

fn card(scene: &Scene, it: &Card) -> Markup {
    let thread = it.message.as_ref().map(|id| format!("messages/{id}"));
    let class = |button: &Button| match button.action {
        Action::Choose => "choice",
        Action::Allow | Action::Acknowledge | Action::Resume | Action::Lift => "primary",
        _ => "",
    };
    html! {
        li class={ "need " (it.tone) } id={ "need-" (it.key) } tabindex="-1" {
            div.need-head {
                h3 { (icon(it.topic)) (it.topic) @if it.priority != Priority::Normal { span.tag { (it.priority) } } }
                @if let Some(since) = it.since { span.soft { (age(since, scene.now)) " ago" } }
            }
            div.need-body {
                p.lines { @if let Some(agent) = &it.agent { (name(agent)) " " } (visible(&it.headline)) }
                @match &thread {
                    _ if it.text.is_empty() => {}
                    _ if it.topic == Topic::Notices => { p.quote.lines { (visible(&it.text)) } }
                    Some(thread) => { (Text { text: &it.text, tagged: &[], is_chat: it.is_chat }.within(SHOWN_BYTES, Some(thread))) }
                    // What an Allow would permit is never shortened.
                    None => { pre.cause { (visible(&it.text)) } }
                }
                @for note in &it.notes { p.soft { (hint(note)) } }
            }
            div.actions {
                @for button in &it.buttons { (scene.press(button, class(button))) }
                @match (it.topic, &thread, &it.agent) {
                    (Topic::Unheard, Some(thread), _) => { a.more href=(thread) { "See the attempts" } }
                    (Topic::Notices, Some(thread), _) => { a.more href=(thread) { "Open the newest" } }
                    (Topic::Dialog | Topic::Stalled, _, Some(agent)) => { a.more href={ "agents/" (agent.full()) "?tab=screen" } { "See its screen" } }
                    _ => {}
                }
                @if let Some(reply) = it.reply.as_ref().filter(|_| scene.may_act()) {
                    form.answer method="post" action={ "do/" (reply.action) } {
                        input type="hidden" name="subject" value=(reply.subject);
                        input name="text" required autocomplete="off" placeholder=(reply.label) aria-label=(reply.label);
                        button.primary { "Send" }
                    }
                }
            }
        }
    }
}
