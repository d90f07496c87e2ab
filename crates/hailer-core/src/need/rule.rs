//! The one rule that turns the facts about an agent into its need. The most specific cause wins.

use crate::mail::exchange::Exchange;
use std::time::Duration;

use super::dialog::Dialog;
use super::{Kind, Need};
use crate::agent::status::{State, Status};
use crate::human::escalation::DAY;
use crate::time::between;
use crate::watch::detector::Period;
use crate::{Config, Timestamp};

/// A turn's error.
#[derive(Debug, Clone)]
pub struct Failure {
    pub period: Period,
    pub is_limit: bool,
    pub resets_at: Option<Timestamp>,
    /// hailer will wake the agent by itself.
    pub is_waited_out: bool,
}

/// The open tasks that an agent has been given, taken together.
#[derive(Debug, Clone, Copy)]
pub struct OpenTask {
    /// The latest delivery or reminder.
    pub mentioned_at: Timestamp,
    /// It has had a reminder of each.
    pub is_reminded: bool,
}

/// A run of mail between agents that has gone on too long.
#[derive(Debug, Clone)]
pub struct Loop {
    pub exchange: Exchange,
    pub agents: String,
    pub is_held: bool,
}

impl Loop {
    /// It is told once as it grows long, and once more when its mail is held.
    pub fn need(&self) -> Need {
        let Self { exchange: Exchange { since, length }, agents, is_held } = self;
        let sequel = if *is_held {
            "Their further mail is held"
        } else {
            "If that goes on, their mail will be held"
        };
        Need {
            kind: Kind::Loop,
            since: *since,
            cause: format!(
                "{length} messages back and forth ({agents}), with no human input and no task closed. {sequel}."
            ),
            resets_at: None,
            is_waited_out: false,
            occurrence: format!("{since} {is_held}"),
            dialog: None,
        }
    }
}

#[derive(Debug, Clone)]
pub struct Facts<'a> {
    pub status: &'a Status,
    /// Names this run of its session.
    pub run: String,
    pub dialog: Option<Dialog>,
    /// What its latest hook or its record said of a dialog.
    pub asked: Option<Period>,
    /// How its latest turn ended: in an error, on a plan, on a question, or else with these words.
    pub failure: Option<Failure>,
    pub plan: Option<Period>,
    pub question: Option<Period>,
    pub last_words: Option<String>,
    /// It has been quiet for long.
    pub silence: Option<Period>,
    /// What it has used of a token budget that is spent, since that began.
    pub overspent: Option<Period>,
    pub looping: Option<Loop>,
    pub has_crashed: bool,
    /// hailer is bringing it back by itself.
    pub is_looked_after: bool,
    pub task: Option<OpenTask>,
    /// Mail is on its way to it.
    pub is_being_woken: bool,
    /// It has handed work on, and that makes progress.
    pub waits_on_others: bool,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Verdict {
    Fine,
    /// If nothing changes, there is more to say at that time.
    Until(Timestamp),
    /// It is idle with a task of which it has had no reminder.
    Remind,
    Needs(Need),
}

pub fn judge(facts: &Facts, config: &Config, now: Timestamp) -> Verdict {
    match (judge_session(facts, config, now), &facts.looping) {
        // Agents in a loop are often idle, or end a turn on a question.
        (Verdict::Needs(need), _) if !matches!(need.kind, Kind::Question | Kind::Idle) => {
            Verdict::Needs(need)
        }
        (_, Some(looping)) => Verdict::Needs(looping.need()),
        (verdict, None) => verdict,
    }
}

fn judge_session(facts: &Facts, config: &Config, now: Timestamp) -> Verdict {
    let status = facts.status;
    // A time that lies ahead is from before the clock was set back, and must not lengthen a wait.
    let times = [status.since, facts.task.map(|task| task.mentioned_at)];
    let since = times.into_iter().flatten().filter(|&at| at <= now).max();
    let need = |kind, cause: String, occurrence: String| Need {
        kind,
        since: since.unwrap_or(now),
        cause,
        resets_at: None,
        is_waited_out: false,
        occurrence,
        dialog: None,
    };
    let of = |kind, it: &Period| Need {
        since: it.since,
        ..need(kind, it.detail.clone(), it.since.to_string())
    };
    let after = |patience: Duration, verdict| match since.map(|since| since + patience) {
        Some(due) if due > now => Verdict::Until(due),
        _ => verdict,
    };

    if status.state.is_gone() {
        let gone = |kind| Verdict::Needs(need(kind, format!("it is {status}"), facts.run.clone()));
        let is_old = since.is_none_or(|since| between(since, now) >= DAY);
        return match (facts.has_crashed, facts.task) {
            (_, Some(_)) if facts.is_looked_after => Verdict::Until(now + config.task_idle),
            (_, None) if facts.is_looked_after || is_old || !facts.has_crashed => Verdict::Fine,
            (true, _) => gone(Kind::Crashed),
            // On `/clear` a session ends a moment before the next one takes its name.
            (false, _) => after(config.task_idle.min(config.wake_turn_end), gone(Kind::Ended)),
        };
    }
    if let Some(dialog) = &facts.dialog {
        let asked = need(dialog.kind, dialog.text.clone(), dialog.id.clone());
        let since = facts.asked.as_ref().map_or(asked.since, |it| it.since);
        return Verdict::Needs(Need { since, dialog: Some(dialog.clone()), ..asked });
    }
    if let Some(spent) = &facts.overspent {
        return Verdict::Needs(need(Kind::Budget, spent.detail.clone(), spent.since.to_string()));
    }
    let limit =
        facts.failure.as_ref().filter(|it| it.is_limit && it.resets_at.is_none_or(|at| at > now));
    let error = facts.failure.as_ref().filter(|it| !it.is_limit);
    Verdict::Needs(match status.state {
        State::Busy => match &facts.silence {
            Some(silence) => of(Kind::Hung, silence),
            None => return Verdict::Fine,
        },
        // A client may open a menu about its limit.
        _ if let Some(limit) = limit => {
            let occurrence = limit.resets_at.unwrap_or(limit.period.since).to_string();
            Need {
                resets_at: limit.resets_at,
                is_waited_out: limit.is_waited_out,
                occurrence,
                ..of(Kind::Limit, &limit.period)
            }
        }
        State::Waiting => match facts.asked.as_ref().filter(|it| !it.detail.is_empty()) {
            Some(asked) => of(Kind::Dialog, asked),
            None => {
                need(Kind::Dialog, status.detail.clone().unwrap_or_default(), facts.run.clone())
            }
        },
        State::Idle if facts.is_being_woken => return Verdict::Fine,
        State::Idle if facts.failure.as_ref().is_some_and(|it| it.is_waited_out) => {
            return Verdict::Fine;
        }
        State::Idle if let Some(error) = error => of(Kind::FailedTurn, &error.period),
        State::Idle if let Some(plan) = &facts.plan => of(Kind::Plan, plan),
        State::Idle if let Some(question) = &facts.question => of(Kind::Question, question),
        State::Idle if let Some(task) = facts.task.filter(|_| !facts.waits_on_others) => {
            let in_background = status.detail.as_deref() == Some(Status::BACKGROUND);
            let words = facts.last_words.clone().unwrap_or_default();
            let idle = Verdict::Needs(need(
                Kind::Idle,
                words.clone(),
                format!("{} {words}", task.mentioned_at),
            ));
            let patience = if in_background { config.task_background } else { config.task_idle };
            return after(patience, if task.is_reminded { idle } else { Verdict::Remind });
        }
        // Out of sight, where no reminder would reach it.
        state if state != State::Idle && facts.task.is_some() => {
            let lost = need(Kind::Hung, format!("it is {status}"), facts.run.clone());
            return after(config.mail_deadline, Verdict::Needs(lost));
        }
        _ => return Verdict::Fine,
    })
}
