//! The cards of agents that are stuck, and the buttons that get an agent going.

use hailer_core::AgentName;
use hailer_core::agent::status::State;
use hailer_core::need::Kind;
use hailer_core::text::{count, excerpt};

use super::{Action, Button, Card, Topic};
use crate::team::roster::{Roster, Row};
use crate::team::task_list::TaskView;
use crate::views::agents::AgentView;
use crate::views::overview::Need;

/// A card has a button for at most this many of its agent's tasks.
const TASKS_SHOWN: usize = 3;

/// Nudge, Respawn and Stop, as far as they apply to the agent.
pub fn controls(agent: &AgentView) -> Vec<Button> {
    let (name, state) = (&agent.name, agent.status.state);
    let confirmed = |action, label, question: String| Button {
        confirm: Some(question),
        ..Button::new(action, name.full(), label)
    };
    let (respawn, stop, cut) = match state {
        State::Busy => (Action::RespawnBusy, Action::StopBusy, " That cuts its turn short."),
        _ => (Action::Respawn, Action::Stop, ""),
    };
    let (has_session, is_live) = (agent.session.is_some(), !state.is_gone());
    let buttons = [
        (has_session && is_live).then(|| Button::new(Action::Nudge, name.full(), "Nudge")),
        has_session.then(|| {
            confirmed(
                respawn,
                "Respawn",
                format!("Start {name} again, with its conversation?{cut}"),
            )
        }),
        (is_live && (has_session || agent.work.runs_with.is_some()))
            .then(|| confirmed(stop, "Stop", format!("Stop {name}?{cut} Its mail is kept."))),
    ];
    buttons.into_iter().flatten().collect()
}

fn respawn(agent: &AgentView) -> Option<Button> {
    controls(agent)
        .into_iter()
        .find(|it| matches!(it.action, Action::Respawn | Action::RespawnBusy))
}

/// A nudge for one that is there, and a respawn for one that is gone.
pub(super) fn rouse(agent: Option<&AgentView>) -> Option<Button> {
    controls(agent?)
        .into_iter()
        .next()
        .filter(|it| it.action != Action::Stop && it.action != Action::StopBusy)
}

pub fn drop_task(task: &TaskView) -> Button {
    let question = format!("Close {}'s task “{}” as failed?", task.to, excerpt(&task.text, 60));
    Button { confirm: Some(question), ..Button::new(Action::Drop, &task.id, "Drop") }
}

fn with_tasks(mut card: Card, agent: &AgentName, tasks: &[TaskView]) -> Card {
    let own: Vec<_> = tasks.iter().filter(|task| task.to == *agent).collect();
    for (task, number) in own.iter().zip(1..=TASKS_SHOWN) {
        let which = if own.len() > 1 { format!(" {number}") } else { String::new() };
        card.notes.push(format!("Task{which}: {}", excerpt(&task.text, 100)));
        card.buttons.push(Button { label: format!("Drop task{which}"), ..drop_task(task) });
    }
    let more = own.len().saturating_sub(TASKS_SHOWN);
    card.notes.extend((more > 0).then(|| format!("And {}.", count(more, "more task"))));
    card
}

/// The card of the agent's need, if it has one.
pub fn need_card(agent: &AgentView, tasks: &[TaskView]) -> Option<Card> {
    let (it, name) = (agent.need.as_ref()?, &agent.name);
    let need = &it.need;
    let topic = match need.kind {
        Kind::Permission | Kind::Plan | Kind::Choice | Kind::Dialog => Topic::Dialog,
        Kind::Question => Topic::Question,
        Kind::Limit => Topic::Limit,
        Kind::Budget => Topic::Budget,
        Kind::Loop => Topic::Loop,
        Kind::Idle | Kind::Hung => Topic::Stalled,
        Kind::FailedTurn => Topic::FailedTurn,
        Kind::Crashed | Kind::Ended => Topic::Gone,
    };
    // A dialog's buttons must never outlive it. Any other card keeps its draft when the human is told.
    let key = match it.id.as_ref().filter(|_| topic == Topic::Dialog) {
        Some(id) => id.to_string(),
        None => format!("{}-{}", need.kind, name.key()),
    };
    let mut card = Card {
        since: Some(need.since),
        text: need.cause.clone(),
        notes: need.obstacle().into_iter().map(str::to_owned).collect(),
        ..Card::new(key, topic, Some(name), &format!("{}.", it.headline))
    };
    if topic == Topic::Dialog {
        match need.dialog.as_ref().filter(|dialog| dialog.has_way_in).zip(it.id.as_ref()) {
            Some((dialog, id)) => {
                let label =
                    if dialog.takes_answers() { "Or your own words" } else { "Or: deny REASON" };
                card.buttons.extend(Button::choices(id, &it.choices));
                card.reply = Some(Button::new(Action::Answer, id, label));
            }
            None => card.notes.push(format!("`hailer attach {name}` takes you there.")),
        }
        return Some(card);
    }
    match need.kind {
        Kind::Crashed | Kind::Ended | Kind::Hung => card.buttons.extend(respawn(agent)),
        Kind::Budget => {
            card.buttons.push(Button::new(Action::Lift, name.full(), "Allow as much again"))
        }
        Kind::Loop => card.buttons.push(Button::new(Action::Lift, name.full(), "Let them go on")),
        Kind::Limit if need.is_waited_out => {
            card.notes.push("hailer wakes it once that is over.".into())
        }
        Kind::Limit | Kind::FailedTurn => {
            card.buttons.push(Button::new(Action::Retry, name.full(), "Try again"))
        }
        _ => {}
    }
    if !matches!(topic, Topic::Gone | Topic::Budget) {
        card.reply = Some(match &it.id {
            Some(id) => Button::new(Action::Answer, id, "Write to it"),
            None => Button::new(Action::Send, name.full(), "Write to it"),
        });
    }
    if matches!(topic, Topic::Gone | Topic::Stalled) {
        card = with_tasks(card, name, tasks);
    }
    card.buttons.extend(it.id.as_ref().map(|id| Button::new(Action::Read, id, "Dismiss")));
    Some(card)
}

/// For one that has no session here to look at.
pub(super) fn stalled(name: &AgentName, agent: Option<&AgentView>, tasks: &[TaskView]) -> Card {
    let card = Card::new(
        format!("stalled-{}", name.key()),
        Topic::Stalled,
        Some(name),
        "has stalled on a task.",
    );
    with_tasks(Card { buttons: rouse(agent).into_iter().collect(), ..card }, name, tasks)
}

pub(super) fn stranded(need: &Need) -> Card {
    let confirm = Some("Start them all again, each with its conversation?".to_owned());
    Card {
        buttons: vec![Button { confirm, ..Button::new(Action::RespawnAll, "", "Bring them back") }],
        ..Card::new("stranded", Topic::Gone, None, &need.what)
    }
}

pub(super) fn hold(agent: &AgentView) -> Option<Card> {
    let (name, headline) = (&agent.name, "used up its budget, so its wakes are held.");
    agent.hold.map(|_| Card {
        buttons: vec![Button::new(Action::Lift, name.full(), "Lift the hold")],
        ..Card::new(format!("hold-{}", name.key()), Topic::Held, Some(name), headline)
    })
}

pub(super) fn absent(roster: &Roster, row: &Row, agent: Option<&AgentView>) -> Card {
    let cause = row.cause.map(|cause| format!(" (cause: {cause})")).unwrap_or_default();
    let headline = format!("is on the roster of #{} and is not listening{cause}.", roster.room);
    let key = format!("absent-{}-{}", roster.room, row.name.key());
    Card {
        since: row.last_heartbeat,
        notes: vec![row.remedy()],
        buttons: rouse(agent).into_iter().collect(),
        ..Card::new(key, Topic::Absent, Some(&row.name), &headline)
    }
}
