//! The push: try each notifier in turn, and tell someone if none takes it.

use std::time::Duration;

use hailer_core::human::escalation::{Escalation, Matter, Rung, budget_wait};
use hailer_core::human::push::{Answers, Card, Push, PushToken, Stub};
use hailer_core::time::rough;
use hailer_core::{Config, Message, Priority};
use hailer_host::home::Home;
use hailer_reach::{Failure, Reach, Slot};
use hailer_store::{AgentId, Job};

use super::call::wants_human;
use super::escalate::Due;
use super::phone::{Phone, change_phone, subject};
use super::raise::change_escalation;
use crate::agents::rooms;
use crate::base::notice::Notice;
use crate::{Hailer, Result, Work};

pub(super) const NO_NOTIFIER: &str = "no notifier is set up";

/// The config's notifiers, and the last good ones after them if none of those can be used.
pub(crate) fn notifiers_to_try(reach: &dyn Reach, home: &Home, config: &Config) -> Vec<Slot> {
    let mut slots = reach.notifiers(home, config);
    let are_broken = !slots.is_empty() && slots.iter().all(|slot| slot.notifier.is_err());
    if are_broken && !config.earlier_notifiers.is_empty() {
        let earlier = Config { notifiers: config.earlier_notifiers.clone(), ..config.clone() };
        slots.extend(reach.notifiers(home, &earlier));
    }
    slots
}

/// A push that needs no write, and so takes no answer. Returns the slot that took it.
pub(crate) fn push_unrecorded<'a>(
    slots: &'a [Slot],
    push: &Push,
) -> std::result::Result<&'a Slot, Vec<(&'a Slot, Failure)>> {
    let mut failures = Vec::new();
    for slot in slots {
        match slot.notifier.as_ref().map_err(Failure::lasting).and_then(|it| it.push(push)) {
            Ok(_) => return Ok(slot),
            Err(failure) => failures.push((slot, failure)),
        }
    }
    Err(failures)
}

/// One push for all of the escalations. It is made first and recorded after, so a crash may repeat it and
/// never loses it.
pub(super) fn push_escalations(hailer: &mut Hailer, due: &[Due]) -> Result<()> {
    let mut wanted = Vec::new();
    hailer.write(|work| {
        for due in due {
            wanted.extend(wants_human(work, &due.card.id)?.then(|| due.clone()));
        }
        Ok(())
    })?;
    let Some(priority) = wanted.iter().map(|due| due.escalation.priority).max() else {
        return Ok(());
    };
    let cards: Vec<Card> = wanted.iter().map(|due| due.card.clone()).collect();
    let slots = hailer.notifiers();
    // Each with the key of its notifier, if it has one.
    let mut failures: Vec<(Option<&str>, Failure)> = Vec::new();
    let mut taken_by = None;
    if slots.is_empty() {
        failures.push((None, Failure::lasting(NO_NOTIFIER)));
    } else if let Some(wait) = wait_for_budget(hailer, priority) {
        let why = "the daily budget of pushes is spent (push.daily)".to_owned();
        failures.push((None, Failure { why, retry: Some(wait) }));
    } else {
        let may_try =
            |slot: &&Slot| wanted.iter().any(|due| !due.escalation.refused_by.contains(&slot.key));
        for slot in slots.iter().filter(may_try) {
            let Err(failure) = push_by(hailer, slot, &cards)? else {
                taken_by = Some(&slot.label);
                break;
            };
            let why = format!("{}: {failure}", slot.label);
            failures.push((Some(&slot.key), Failure { why, ..failure }));
        }
    }
    hailer.write(|work| {
        wanted.iter().try_for_each(|due| record_push(work, due.seq, &failures, taken_by))
    })
}

pub(super) fn wait_for_budget(hailer: &Hailer, priority: Priority) -> Option<Duration> {
    budget_wait(&Phone::of(&hailer.home).pushes, priority, &hailer.config, hailer.now())
}

fn push_by(
    hailer: &mut Hailer,
    slot: &Slot,
    cards: &[Card],
) -> Result<std::result::Result<(), Failure>> {
    let notifier = match &slot.notifier {
        Ok(notifier) => notifier,
        Err(why) => return Ok(Err(Failure::lasting(why))),
    };
    let (secret, answers) = (hailer_reach::secret()?, notifier.answers());
    let plain = Push::of(cards, &secret, answers, &hailer.config);
    let with_allow =
        cards.first().filter(|_| slot.may_allow).and_then(|card| plain.with_allow(card, &secret));
    let with_allow = with_allow.filter(|push| notifier.shows_whole(push));
    let mut stubs = Stub::all(cards, &hailer.config);
    stubs.iter_mut().for_each(|stub| stub.allows = with_allow.is_some());
    let issue = |work: &Work| PushToken {
        secret: secret.clone(),
        notifier: slot.key.clone(),
        issued_at: work.now,
        expires_at: work.now + work.config.push_answer_within,
        receipt: None,
        stubs: stubs.clone(),
    };
    if answers == Answers::Words {
        // Before the push, and kept if that fails: one that timed out may have arrived all the same.
        hailer.write(|work| {
            change_phone(work, |phone| phone.push_tokens.push(issue(work)))?;
            work.soon(Job::Listen, subject(&slot.key))
        })?;
    }
    let pushed = notifier.push(&with_allow.unwrap_or(plain));
    hailer.write(|work| {
        if matches!(pushed, Ok(Some(_))) {
            work.soon(Job::Listen, subject(&slot.key))?;
        }
        change_phone(work, |phone| {
            phone.note_outcome(&slot.key, pushed.as_ref().err(), work.now);
            match &pushed {
                Ok(Some(receipt)) => {
                    phone
                        .push_tokens
                        .push(PushToken { receipt: Some(receipt.clone()), ..issue(work) });
                }
                Err(Failure { retry: None, .. }) => {
                    phone.push_tokens.retain(|it| it.secret != secret)
                }
                _ => {}
            }
        })
    })?;
    Ok(pushed.map(drop))
}

fn record_push(
    work: &Work,
    seq: i64,
    failures: &[(Option<&str>, Failure)],
    taken_by: Option<&String>,
) -> Result<()> {
    let Some(mut escalation) = work.escalation(seq)? else {
        return Ok(());
    };
    let (was_told, now) = (escalation.failure.is_some(), work.now);
    escalation.take(Rung::Push, work.config, now);
    for (key, failure) in failures {
        escalation.note(format!("push failed: {failure}"), now);
        escalation.refused_by.extend(key.filter(|_| failure.retry.is_none()).map(str::to_owned));
    }
    if let Some(label) = taken_by {
        (escalation.retry_at, escalation.failure) = (None, None);
        escalation.note(format!("push: by {label}"), now);
        work.clear_humans_report(seq)?;
    } else {
        let whys: Vec<_> = failures.iter().map(|(_, failure)| failure.why.as_str()).collect();
        let why = if whys.is_empty() {
            escalation.failure.clone().unwrap_or_default()
        } else {
            whys.join("; ")
        };
        // The longest, since each service's least pause must be kept.
        let retry = failures.iter().filter_map(|(_, failure)| failure.retry).max();
        escalation.fail(&why, retry.filter(|_| escalation.stopped.is_none()), work.config, now);
        work.mark_reported(seq, AgentId::HUMAN, &format!("no push got through: {why}"), now)?;
        if !was_told {
            let message = work.message(seq)?;
            let sequel = match escalation.retry_at {
                Some(at) => {
                    format!("It is tried again in {}", rough(hailer_core::time::between(now, at)))
                }
                None => "It waits in their inbox".to_owned(),
            };
            let text = format!(
                "The human has not been told of {}: no push got through ({why}). {sequel}; do not resend it.",
                message.id
            );
            tell_raiser(work, &message, &escalation, &text)?;
        }
    }
    change_escalation(work, seq, |stored| *stored = escalation)
}

/// With no agent behind the escalation, the human finds it in their inbox.
pub(super) fn tell_raiser(
    work: &Work,
    message: &Message,
    escalation: &Escalation,
    text: &str,
) -> Result<()> {
    // Its agent has asked for nothing, and the need stays on show.
    if escalation.is_need {
        return Ok(());
    }
    let agent = escalation.agent.as_ref().map(|name| work.agent_named(name)).transpose()?.flatten();
    let room = rooms::existing(work, &message.room)?;
    // A notice never causes a notice.
    let caused_by =
        if message.from.is_hailer() { message.caused_by.as_ref() } else { Some(&message.id) };
    // `alert` itself says so, and needs no wake.
    let notice =
        Notice { caused_by, quiet: escalation.matter == Matter::Alert, ..Notice::new(&room, text) };
    work.notice(&notice, [agent.map_or(AgentId::HUMAN, |agent| agent.id)]).map(drop)
}
