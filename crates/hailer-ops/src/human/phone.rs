//! What has gone to the phone, and listening for what comes back.

use std::collections::BTreeMap;
use std::time::Duration;

use hailer_core::human::answer::Response;
use hailer_core::human::escalation::DAY;
use hailer_core::human::presence::Evidence;
use hailer_core::human::push::{Answers, Claim, Push, PushToken, Reply, Stub, claim};
use hailer_core::time::between;
use hailer_core::{MessageId, Priority, Timestamp};
use hailer_host::home::Home;
use hailer_host::home::signal::Topic;
use hailer_reach::{Failure, Notifier, Slot};
use hailer_store::Job;
use serde::{Deserialize, Serialize};

use super::call::wants_human;
use super::push::wait_for_budget;
use super::respond::{Responded, Via, respond, wake_for};
use super::{card, catch_up};
use crate::{Hailer, Result, Work};

const NOTE: &str = "human/phone";
/// More replies than a service keeps for one person.
const HEARD_KEPT: usize = 500;

/// It lives outside `mail/`, since a push token proves that an answer is the human's.
#[derive(Debug, Default, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Phone {
    #[serde(rename = "tickets")]
    pub push_tokens: Vec<PushToken>,
    /// When each push of the last day went out.
    pub pushes: Vec<Timestamp>,
    /// By notifier: why its latest push failed.
    pub faults: BTreeMap<String, (Timestamp, String)>,
    /// By notifier: when it may next be asked for replies.
    listen_after: BTreeMap<String, Timestamp>,
    /// The ids of the replies that have been dealt with.
    heard: Vec<String>,
}

impl Phone {
    pub fn of(home: &Home) -> Self {
        home.read_entries(NOTE)
    }

    /// True while a service goes on repeating a push.
    pub fn repeats(&self) -> bool {
        self.push_tokens.iter().any(|push_token| push_token.receipt.is_some())
    }

    pub fn note_outcome(&mut self, key: &str, failure: Option<&Failure>, now: Timestamp) {
        match failure {
            Some(failure) => drop(self.faults.insert(key.to_owned(), (now, failure.why.clone()))),
            None => {
                self.faults.remove(key);
                self.pushes.push(now);
            }
        }
    }

    fn push_tokens_of(&self, slot: &Slot) -> Vec<PushToken> {
        self.push_tokens
            .iter()
            .filter(|push_token| push_token.notifier == slot.key)
            .cloned()
            .collect()
    }

    /// Those for which a reply can still come.
    fn awaited(&self, slot: &Slot, now: Timestamp) -> Vec<PushToken> {
        let takes_words = slot.notifier.as_ref().is_ok_and(|it| it.answers() == Answers::Words);
        let mut push_tokens = self.push_tokens_of(slot);
        push_tokens
            .retain(|it| it.live(now).next().is_some() && (takes_words || it.receipt.is_some()));
        push_tokens
    }
}

/// The subject of a notifier's timer.
pub(super) fn subject(key: &str) -> i64 {
    i64::from_str_radix(key, 16).unwrap_or_default()
}

/// After the clock has been set back `by` so much. Replies are fetched from the time of their push on.
pub(crate) fn bring_back_push_tokens(work: &Work, by: Duration) -> Result<()> {
    change_phone(work, |phone| {
        for push_token in phone.push_tokens.iter_mut().filter(|it| it.issued_at > work.now) {
            let lasts = between(push_token.issued_at, push_token.expires_at);
            push_token.issued_at = work.now.min(push_token.issued_at - by);
            push_token.expires_at = push_token.issued_at + lasts;
        }
    })
}

/// The store's lock keeps its writers apart. An escalation that has closed spends its push tokens.
pub(super) fn change_phone<T>(work: &Work, change: impl FnOnce(&mut Phone) -> T) -> Result<T> {
    let (before, now, surely) = (Phone::of(work.home), work.now, work.surely_now());
    let mut phone = before.clone();
    // A push token outlives its use, so that a late answer is known for one.
    phone.push_tokens.retain(|push_token| between(push_token.expires_at, surely) < DAY);
    phone.pushes.retain(|&at| between(at, now) < DAY);
    phone.faults.retain(|_, (at, _)| between(*at, now) < work.config.ladder_keep);
    phone.listen_after.retain(|_, at| {
        *at > now && between(now, *at) <= work.config.push_retry_limit.max(Duration::from_secs(5))
    });
    phone.heard.drain(..phone.heard.len().saturating_sub(HEARD_KEPT));
    for stub in phone.push_tokens.iter_mut().flat_map(|push_token| &mut push_token.stubs) {
        stub.spent = stub.spent || !is_as_pushed(work, stub)?;
    }
    let result = change(&mut phone);
    if phone != before {
        work.home.write_note(NOTE, &phone)?;
    }
    Ok(result)
}

/// True if the escalation is open, and still what the human was shown.
pub(super) fn is_as_pushed(work: &Work, stub: &Stub) -> Result<bool> {
    let Some(message) = work.messages_by_id(&stub.escalation)?.pop() else {
        return Ok(false);
    };
    let Some(mut escalation) = work.escalation(message.seq)? else {
        return Ok(false);
    };
    catch_up(work, &message, &mut escalation, work.now)?;
    Ok(escalation.open && stub.is_for(&card(&message, &escalation)))
}

pub(crate) fn listen_to_phone(hailer: &mut Hailer, notifier: i64) -> Result<()> {
    let slots = hailer.notifiers();
    let slot = slots.iter().find(|slot| subject(&slot.key) == notifier);
    let way = slot.and_then(|slot| Some((slot, slot.notifier.as_deref().ok()?)));
    let (phone, now) = hailer.write(|work| Ok((change_phone(work, |it| it.clone())?, work.now)))?;
    let mut pause = None;
    if let Some((slot, way)) = way.filter(|(slot, _)| !phone.listen_after.contains_key(&slot.key))
        && let push_tokens @ [_, ..] = &phone.awaited(slot, now)[..]
    {
        let mut fault = None;
        let listened = way.listen(push_tokens, &mut |reply| {
            hear(hailer, slot, way, reply).unwrap_or_else(|error| {
                fault = Some(error);
                false
            })
        });
        fault.map_or(Ok(()), Err)?;
        let (soon, seldom) = (hailer.config.push_retry, hailer.config.push_retry_limit);
        pause = Some(listened.unwrap_or_else(|failure| match failure.retry {
            Some(least) => least.max(soon).min(seldom.max(Duration::from_secs(5))),
            None => {
                tracing::warn!(target: "phone", "no answer can come by {}: {failure}", slot.label);
                seldom
            }
        }));
    }
    hailer.write(|work| {
        let next = change_phone(work, |phone| {
            let (slot, _) = way?;
            phone.listen_after.extend(pause.map(|pause| (slot.key.clone(), work.now + pause)));
            let next = phone.listen_after.get(&slot.key).copied().unwrap_or(work.now);
            (!phone.awaited(slot, work.now).is_empty()).then_some(next)
        })?;
        work.signal(Topic::Daemon);
        Ok(work.set_timer(Job::Listen, notifier, next, work.now)?)
    })
}

/// Deals with a reply once. Returns whether any other is awaited.
fn hear(
    hailer: &mut Hailer,
    slot: &Slot,
    way: &dyn Notifier,
    reply: Option<(&str, Reply)>,
) -> Result<bool> {
    if let Some((id, reply)) = reply {
        let mark = format!("{} {id}", slot.key);
        let heard = hailer.write(|work| {
            let phone = change_phone(work, |phone| phone.clone())?;
            if phone.heard.contains(&mark) {
                return Ok(None);
            }
            match claim(&phone.push_tokens_of(slot), &reply, work.now) {
                Claim::Answers(stubs, response) => {
                    let escalations: Vec<MessageId> =
                        stubs.into_iter().map(|stub| stub.escalation).collect();
                    respond_to_all(work, &escalations, &response).map(Some)
                }
                Claim::Refused(why) => Ok(Some(Err(why))),
                Claim::Ignored => Ok(Some(Ok(Vec::new()))),
            }
        })?;
        if let Some(outcome) = heard {
            // Only after the answer is safe in the store. A crash in between finds its escalation closed.
            hailer.write(|work| {
                change_phone(work, |phone| {
                    phone.heard.push(mark);
                    let acknowledged = |it: &&mut PushToken| it.receipt.as_deref() == Some(id);
                    phone
                        .push_tokens
                        .iter_mut()
                        .filter(acknowledged)
                        .for_each(|it| it.receipt = None);
                })
            })?;
            match outcome {
                Ok(answers) => {
                    answers.iter().for_each(|answer| wake_for(hailer, answer));
                    if let Some(lost) =
                        answers.first().filter(|_| answers.iter().all(|it| it.is_lost))
                    {
                        say_not_passed_on(hailer, slot, way, &format!("{}.", lost.outcome))?;
                    }
                }
                Err(why) => say_not_passed_on(hailer, slot, way, &why)?,
            }
        }
    }
    hailer.write(|work| change_phone(work, |phone| !phone.awaited(slot, work.now).is_empty()))
}

fn say_not_passed_on(
    hailer: &mut Hailer,
    slot: &Slot,
    way: &dyn Notifier,
    why: &str,
) -> Result<()> {
    if wait_for_budget(hailer, Priority::Low).is_some() {
        return Ok(());
    }
    let pushed = way.push(&Push::plain("Your answer was not passed on", why, Priority::Low));
    hailer.write(|work| {
        change_phone(work, |it| it.note_outcome(&slot.key, pushed.as_ref().err(), work.now))
    })
}

/// Ends the repeating of pushes that are no longer needed, as the human is back or has answered.
pub(super) fn silence_phone(hailer: &mut Hailer, evidence: &Evidence) -> Result<()> {
    let last_input = evidence.judge(None, &hailer.config, hailer.now()).last_input;
    for push_token in Phone::of(&hailer.home).push_tokens {
        let Some(receipt) = &push_token.receipt else { continue };
        let wanted = hailer.write(|work| {
            let wants = push_token.live(work.now).map(|stub| wants_human(work, &stub.escalation));
            Ok(wants.collect::<Result<Vec<_>>>()?.contains(&true))
        })?;
        if wanted && last_input <= Some(push_token.issued_at + hailer.config.ladder_notice) {
            continue;
        }
        let slots = hailer.notifiers();
        let way = slots
            .into_iter()
            .find(|slot| slot.key == push_token.notifier)
            .and_then(|it| it.notifier.ok());
        let cancelled = way.map_or(Ok(()), |way| way.cancel(receipt));
        if !matches!(cancelled, Err(Failure { retry: Some(_), .. }))
            || push_token.expires_at <= hailer.now()
        {
            hailer.write(|work| {
                change_phone(work, |it| it.push_tokens.retain(|it| it.secret != push_token.secret))
            })?;
        }
    }
    Ok(())
}

/// The inner error is for the human: why their reply went to nobody.
fn respond_to_all(
    work: &Work,
    escalations: &[MessageId],
    response: &Response,
) -> Result<std::result::Result<Vec<Responded>, String>> {
    let answers =
        escalations.iter().map(|escalation| respond(work, escalation, response, Via::Push));
    match answers.collect::<Result<Vec<_>>>() {
        Err(refusal) if refusal.code.is_storage() => Err(refusal),
        answers => Ok(answers.map_err(|refusal| format!("{refusal}."))),
    }
}
