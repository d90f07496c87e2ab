//! "Needs you": one card for each thing that waits for the human, with what they can do about it.

use hailer_core::text::{count, excerpt, visible};
use hailer_core::{Message, MessageId, Priority, Timestamp};
use hailer_ops::human::requests::ApprovalView;
use hailer_ops::team::roster::{Roster, Row};
use hailer_ops::views::board::Unheard;
use hailer_ops::views::overview::{Matter, Need};
use maud::{Markup, html};

use super::parts::{self, Icon, age, name};
use super::{Scene, markdown, questions};

/// The most of a message that a card shows.
pub const SHOWN_BYTES: usize = 700;

pub struct Card<'a> {
    /// Stays the same while the matter lasts, so that what has been typed into the card stays too.
    pub key: String,
    pub icon: Icon,
    pub label: &'a str,
    /// `ask` for a decision, `warn` for an agent that is held up, `bad` for mail or an agent that is lost.
    pub tone: &'a str,
    pub since: Option<Timestamp>,
}

impl Card<'_> {
    pub fn with(self, scene: &Scene, body: Markup, actions: Markup) -> Markup {
        html! {
            li class={ "need " (self.tone) } id={ "need-" (self.key) } {
                div.need-head {
                    h3 { (self.icon) span.sentence { (self.label) } }
                    @if let Some(since) = self.since { span.soft { (age(since, scene.now)) " ago" } }
                }
                div.need-body { (body) }
                div.actions { (actions) }
            }
        }
    }
}

pub fn section(cards: &[Markup]) -> Markup {
    html! {
        section #needs aria-labelledby="needs-title" {
            div.head { h2 #needs-title { "Needs you" } @if !cards.is_empty() { span.count.urgent { (cards.len()) } } }
            @if cards.is_empty() {
                p.calm { (Icon::CHECK) span { b { "Nothing needs you." } " Questions, approvals and unheard mail will show here." } }
            } @else {
                ul.needs { @for card in cards { (card) } }
            }
        }
    }
}

/// Decisions come first, then what is stuck, then what is only to be read.
pub fn cards(scene: &Scene) -> Vec<Markup> {
    let board = &scene.board;
    let (notices, letters): (Vec<_>, Vec<_>) =
        board.inbox.iter().partition(|it| it.from.is_hailer());
    let faults = board.overview.needs_human.iter().filter(|it| it.matter == Matter::Fault);
    let faults = faults.enumerate().map(|(place, it)| fault(scene, place, it));
    let mut cards: Vec<_> = faults.chain(paused(scene)).collect();
    let stuck = board.overview.needs_human.iter().filter(|it| it.kind.is_some());
    cards.extend(stuck.filter_map(|it| super::stuck::card(scene, &it.agent)));
    cards.extend(board.questions.iter().map(|it| questions::card(scene, it)));
    cards.extend(board.approvals.iter().map(|it| approval(scene, it)));
    cards.extend(board.unheard.iter().map(|it| unheard(scene, it)));
    cards.extend(board.overview.needs_human.iter().filter_map(|it| other(scene, it)));
    for roster in &board.rosters {
        let deaf = roster.agents.iter().filter(|row| row.status.is_deaf());
        cards.extend(deaf.map(|row| absent(scene, roster, row)));
    }
    cards.extend(letters.into_iter().map(|it| letter(scene, it)));
    cards.extend(self::notices(scene, &notices));
    cards
}

fn fault(scene: &Scene, place: usize, need: &Need) -> Markup {
    let (key, label) = (format!("fault-{place}"), "Fault in hailer");
    let body = html! { p.lines { (visible(&need.what)) } p.soft { "Fix: " (visible(&need.next)) } };
    Card { key, icon: Icon::ALERT, label, tone: "bad", since: None }.with(scene, body, html! {})
}

fn paused(scene: &Scene) -> Option<Markup> {
    let (by, since) = (scene.board.switch.by.as_ref()?, scene.board.switch.since);
    let card =
        Card { key: "paused".into(), icon: Icon::PAUSE, label: "Paused", tone: "warn", since };
    let body = html! { p { (name(by)) " paused hailer. Mail is kept, and nobody is woken." } };
    Some(card.with(scene, body, scene.button("resume", "", "Resume", "primary")))
}

fn letter(scene: &Scene, message: &Message) -> Markup {
    let Message { id, from, .. } = message;
    let label = "Message";
    let card = Card {
        key: id.to_string(),
        icon: Icon::MAIL,
        label,
        tone: "ask",
        since: Some(message.sent_at),
    };
    let body = html! {
        p {
            (name(from)) span.soft { " in " (parts::room(&message.room)) }
            @if message.priority != Priority::Normal { " " span.tag.warn { (message.priority) } }
        }
        (markdown::start(message, SHOWN_BYTES))
    };
    let actions = html! {
        @if !from.is_reserved() { (answer_box(scene, "send", "reply_to", id, "Your answer")) }
        (scene.button("read", id.as_str(), "Mark read", ""))
    };
    card.with(scene, body, actions)
}

/// The action gets the message's id in `field`.
pub fn answer_box(scene: &Scene, action: &str, field: &str, id: &MessageId, label: &str) -> Markup {
    html! {
        @if scene.may_act() {
            form.answer method="post" action={ "do/" (action) } {
                input type="hidden" name=(field) value=(id);
                input name="text" required autocomplete="off" placeholder=(label) aria-label=(label);
                button.primary { "Send" }
            }
        }
    }
}

fn approval(scene: &Scene, it: &ApprovalView) -> Markup {
    let since = Some(it.asked_at);
    let card = Card { key: it.id.clone(), icon: Icon::KEY, label: "Approval", tone: "ask", since };
    let request = visible(&it.request);
    let body = match request.strip_prefix(&it.agent.to_string()) {
        Some(rest) => html! { p.lines { (name(&it.agent)) (rest) } },
        None => html! { p.lines { (request) } },
    };
    let actions = html! {
        (scene.button("allow", &it.id, "Approve", "primary")) (scene.button("deny", &it.id, "Deny", ""))
    };
    card.with(scene, body, actions)
}

fn unheard(scene: &Scene, it: &Unheard) -> Markup {
    let (key, since) = (format!("unheard-{}", it.agent), Some(it.oldest.sent_at));
    let body = html! {
        p { (name(&it.agent)) " has not heard " (count(it.total, "message")) ": " (visible(&it.cause)) "." }
        p.quote { b { (it.oldest.from) } " " (markdown::gist(&it.oldest.text, 90)) }
    };
    let agents = &scene.board.overview.agents;
    let is_there = agents.iter().any(|view| view.name == it.agent && !view.status.state.is_gone());
    let actions = html! {
        @if is_there { (scene.button("nudge", &it.agent.full().to_string(), "Nudge", "")) }
        a.button href={ "messages/" (it.oldest.id) } { "See the attempts" }
    };
    Card { key, icon: Icon::ALERT, label: "Unheard", tone: "bad", since }.with(scene, body, actions)
}

fn absent(scene: &Scene, roster: &Roster, row: &Row) -> Markup {
    let (key, since) = (format!("absent-{}-{}", roster.room, row.name), row.last_heartbeat);
    let body = html! {
        p {
            (name(&row.name)) " is on the roster of " (parts::room(&roster.room)) " and is not listening"
            @if let Some(cause) = row.cause { " (cause: " (cause) ")" } "."
        }
        p.soft { (row.remedy()) }
    };
    let actions = html! { a.button href={ "agents/" (row.name.full()) } { "See the agent" } };
    Card { key, icon: Icon::CROSS, label: "Absent", tone: "bad", since }.with(scene, body, actions)
}

/// hailer's own mail is one card, since most of it tells of what other cards show.
fn notices(scene: &Scene, notices: &[&Message]) -> Option<Markup> {
    const SHOWN: usize = 3;
    let (shown, left) = (&notices[..notices.len().min(SHOWN)], scene.board.inbox_left);
    let more = notices.len() - shown.len() + left;
    if shown.is_empty() && more == 0 {
        return None;
    }
    let since = shown.first().map(|newest| newest.sent_at);
    let body = html! {
        @for it in shown { p.quote { a href={ "messages/" (it.id) } { (excerpt(&it.text, 110)) } } }
        @if more > 0 { p.soft { (more) " more behind these. " code { "hailer read" } " prints them all." } }
    };
    let ids: Vec<_> = shown.iter().map(|it| it.id.as_str()).collect();
    let actions =
        html! { @if !ids.is_empty() { (scene.button("read", &ids.join(" "), "Mark read", "")) } };
    let card = Card { key: "notices".into(), icon: Icon::BELL, label: "Notices", tone: "", since };
    Some(card.with(scene, body, actions))
}

/// The matters that have no card of their own kind.
fn other(scene: &Scene, need: &Need) -> Option<Markup> {
    let agent = &need.agent;

    let (icon, label, since, actions) = match need.matter {
        _ if need.kind.is_some() => return None,
        Matter::Fault
        | Matter::Paused
        | Matter::Watchdog
        | Matter::Question
        | Matter::Approval
        | Matter::Mail
        | Matter::Unheard
        | Matter::Absent => {
            return None;
        }

        Matter::Hold => (
            Icon::PAUSE,
            "Held",
            None,
            scene.button("lift", &agent.full().to_string(), "Lift the hold", "primary"),
        ),
        matter => (Icon::CLOCK, matter.as_str(), None, html! {}),
    };
    let what = visible(&need.what);
    let body = html! {
        p.lines {
            @if let Some(rest) = what.strip_prefix(&agent.to_string()) { (name(agent)) (rest) } @else { (what) }
        }
        p { code { (need.next) } }
    };
    let key =
        format!("{}-{agent}-{}", need.matter, need.next.rsplit(' ').next().unwrap_or_default());
    Some(Card { key, icon, label, tone: "warn", since }.with(scene, body, actions))
}
