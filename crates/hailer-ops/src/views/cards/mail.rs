//! The cards of questions, requests and mail.

use hailer_core::text::{count, excerpt};
use hailer_core::{Kind, Message, Priority};

use super::agents::rouse;
use super::{Action, Button, Card, Topic};
use crate::human::EscalationView;
use crate::human::requests::ApprovalView;
use crate::views::agents::AgentView;
use crate::views::board::Unheard;

const NOTICES_SHOWN: usize = 3;

/// A question with its choices, or a watchdog.
pub(super) fn question(escalation: &EscalationView) -> Card {
    let it = &escalation.card;
    let card = match &escalation.watchdog {
        Some(watchdog) => Card {
            // The heading and the title say the rest.
            text: it.text.split_once(") has fired: ").map_or(&*it.text, |parts| parts.1).to_owned(),
            buttons: vec![Button::new(Action::Acknowledge, watchdog, "Acknowledge")],
            ..Card::new(&it.id, Topic::Watchdog, None, &it.title)
        },
        None => {
            let headline = if it.agent.is_some() { "asks:" } else { "A script asks:" };
            let label = if it.choices.is_empty() { "Your answer" } else { "Or your own words" };
            Card {
                text: it.text.clone(),
                is_chat: it.agent.is_some(),
                buttons: Button::choices(&it.id, &it.choices).collect(),
                reply: Some(Button::new(Action::Answer, &it.id, label)),
                ..Card::new(&it.id, Topic::Question, it.agent.as_ref(), headline)
            }
        }
    };
    Card {
        // The others are only how far it climbs.
        priority: if it.priority == Priority::Critical { it.priority } else { Priority::Normal },
        since: Some(escalation.raised_at),
        notes: escalation.failure.iter().map(|why| format!("No push got through: {why}")).collect(),
        message: Some(it.id.clone()),
        ..card
    }
}

pub(super) fn approval(it: &ApprovalView) -> Card {
    // A request to take a name is about another agent than the one that asks.
    let asker = Some(&it.agent).filter(|name| it.request.starts_with(&format!("{name} ")));
    Card {
        since: Some(it.asked_at),
        buttons: vec![
            Button::new(Action::Allow, &it.id, "Approve"),
            Button::new(Action::Deny, &it.id, "Deny"),
        ],
        ..Card::new(&it.id, Topic::Approval, asker, &it.request)
    }
}

pub(super) fn unheard(it: &Unheard, agent: Option<&AgentView>) -> Card {
    let (oldest, key) = (&it.oldest, format!("unheard-{}", it.agent.key()));
    let headline = format!("has not heard {}: {}.", count(it.total, "message"), it.cause);
    let quote = format!("{}: {}", oldest.from, excerpt(&oldest.text, 90));
    let withdraw = Button {
        confirm: Some(format!("Take back “{quote}” from all who have not read it?")),
        ..Button::new(Action::Withdraw, &oldest.id, "Withdraw")
    };
    Card {
        since: Some(oldest.sent_at),
        notes: vec![quote],
        message: Some(oldest.id.clone()),
        buttons: rouse(agent).into_iter().chain([withdraw]).collect(),
        ..Card::new(key, Topic::Unheard, Some(&it.agent), &headline)
    }
}

pub(super) fn letter(message: &Message, is_output: bool) -> Card {
    let Message { id, from, room, .. } = message;
    let verb = match message.kind {
        Kind::Done => "finished a task",
        Kind::Failed => "failed",
        _ => "wrote",
    };
    Card {
        priority: message.priority,
        since: Some(message.sent_at),
        text: message.text.clone(),
        is_chat: !is_output,
        notes: message.result_line().iter().map(|line| line.trim_end().to_owned()).collect(),
        message: Some(id.clone()),
        buttons: vec![Button::new(Action::Read, id, "Mark read")],
        reply: (!from.is_reserved()).then(|| Button::new(Action::Reply, id, "Your answer")),
        ..Card::new(id, Topic::Message, Some(from), &format!("{verb} in #{room}:"))
    }
}

/// hailer's own mail is one card, since most of it tells of what other cards show.
pub(super) fn notices(notices: &[&Message], left: usize) -> Option<Card> {
    let shown = &notices[..notices.len().min(NOTICES_SHOWN)];
    let more = notices.len() - shown.len() + left;
    let ids: Vec<_> = shown.iter().map(|it| it.id.as_str()).collect();
    let texts: Vec<_> = shown.iter().map(|it| excerpt(&it.text, 160)).collect();
    let card = Card {
        since: shown.first().map(|newest| newest.sent_at),
        text: texts.join("\n\n"),
        notes: (more > 0).then(|| format!("{more} more wait behind these.")).into_iter().collect(),
        message: shown.first().map(|newest| newest.id.clone()),
        buttons: (!ids.is_empty())
            .then(|| Button::new(Action::Read, ids.join(" "), "Mark read"))
            .into_iter()
            .collect(),
        ..Card::new("notices", Topic::Notices, None, "")
    };
    (shown.len() + more > 0).then_some(card)
}
