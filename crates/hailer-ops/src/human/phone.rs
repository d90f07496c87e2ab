//! What has gone to the phone, and listening for what comes back.

use std::collections::BTreeMap;
use std::time::Duration;

use hailer_core::human::escalation::DAY;
use hailer_core::human::presence::Evidence;
use hailer_core::human::push::{Answers, Push, PushToken, Reply, Stub};
use hailer_core::time::between;
use hailer_core::{Config, Timestamp};
use hailer_host::home::Home;
use hailer_host::home::signal::Topic;
use hailer_reach::{Failure, Notifier, Slot};
use hailer_store::Job;
use serde::{Deserialize, Serialize};

use super::call::wants_human;
use super::chat::take_reply;
use super::{card, catch_up};
use crate::{Hailer, Result, Work};

const NOTE: &str = "human/phone";
/// More replies than a service keeps for one person.
const HEARD_KEPT: usize = 500;
/// How far the note of what has been dealt with may fall behind.
const HEARD_LAG: Duration = Duration::from_secs(300);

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
    /// By notifier: a time up to which all that was written there has been dealt with.
    heard_until: BTreeMap<String, Timestamp>,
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

    pub fn push_tokens_of(&self, slot: &Slot) -> Vec<PushToken> {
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

    /// From when on the notifier is to be asked for replies, if it is.
    fn listens_since(&self, slot: &Slot, config: &Config, now: Timestamp) -> Option<Timestamp> {
        let pushed = self.awaited(slot, now).iter().map(|it| it.issued_at).min();
        let heard = self
            .heard_until
            .get(&slot.key)
            .map_or(now, |at| now.min(*at).max(now - config.push_answer_within));
        pushed.into_iter().chain(is_chat(slot).then_some(heard)).min()
    }
}

fn is_chat(slot: &Slot) -> bool {
    slot.notifier.as_ref().is_ok_and(|it| it.is_chat())
}

/// Has the daemon listen wherever the human can write at any time.
pub(crate) fn open_chats(hailer: &mut Hailer) -> Result<()> {
    for slot in hailer.notifiers().iter().filter(|slot| is_chat(slot)) {
        if hailer.store.read()?.timer_set_at(Job::Listen, subject(&slot.key))?.is_none() {
            hailer.write(|work| work.soon(Job::Listen, subject(&slot.key)))?;
        }
    }
    Ok(())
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
    Ok(escalation.open && stub.is_for(&card(work.home, &message, &escalation)))
}

pub(crate) fn listen_to_phone(hailer: &mut Hailer, notifier: i64) -> Result<()> {
    let slots = hailer.notifiers();
    let slot = slots.iter().find(|slot| subject(&slot.key) == notifier);
    let way = slot.and_then(|slot| Some((slot, slot.notifier.as_deref().ok()?)));
    let (phone, now) = hailer.write(|work| Ok((change_phone(work, |it| it.clone())?, work.now)))?;
    let mut pause = None;
    if let Some((slot, way)) = way.filter(|(slot, _)| !phone.listen_after.contains_key(&slot.key))
        && let Some(since) = phone.listens_since(slot, &hailer.config, now)
    {
        let mut fault = None;
        let listened = way.listen(since, &phone.awaited(slot, now), &mut |reply| {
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
            phone.listens_since(slot, work.config, work.now).map(|_| next)
        })?;
        work.signal(Topic::Daemon);
        Ok(work.set_timer(Job::Listen, notifier, next, work.now)?)
    })
}

/// Deals with a reply once, and tells the phone what came of it. Returns whether to go on listening.
fn hear(
    hailer: &mut Hailer,
    slot: &Slot,
    way: &dyn Notifier,
    reply: Option<(&str, Reply)>,
) -> Result<bool> {
    // This listening has no end of its own, and the notifier may have been changed or removed.
    if way.is_chat() {
        hailer.reload_config();
        if hailer.notifiers().iter().all(|it| it.key != slot.key) {
            return Ok(false);
        }
    }
    let mark = |id: &str| format!("{} {id}", slot.key);
    if let Some((id, reply)) =
        reply.filter(|(id, _)| !Phone::of(&hailer.home).heard.contains(&mark(id)))
    {
        let outcome = take_reply(hailer, slot, &reply)?;
        // Only after the answer is safe in the store. A crash in between finds its escalation closed.
        hailer.write(|work| {
            change_phone(work, |phone| {
                phone.heard.push(mark(id));
                let acknowledged = |it: &&mut PushToken| it.receipt.as_deref() == Some(id);
                phone.push_tokens.iter_mut().filter(acknowledged).for_each(|it| it.receipt = None);
            })
        })?;

        outcome.iter().filter(|_| way.is_chat()).for_each(|push| confirm(hailer, slot, way, push));
    }
    hailer.write(|work| {
        change_phone(work, |phone| {
            let is_behind = phone
                .heard_until
                .get(&slot.key)
                .is_none_or(|&at| at > work.now || between(at, work.now) > HEARD_LAG);
            phone
                .heard_until
                .extend((way.is_chat() && is_behind).then(|| (slot.key.clone(), work.now)));
            phone.listens_since(slot, work.config, work.now).is_some()
        })
    })
}

/// There is one for each reply of the human's, so these spend none of the budget.
fn confirm(hailer: &Hailer, slot: &Slot, way: &dyn Notifier, push: &Push) {
    for tries_left in (0..3).rev() {
        match way.push(push) {
            Ok(_) => return,
            Err(Failure { retry: Some(least), .. }) if tries_left > 0 && least < HEARD_LAG => {
                std::thread::sleep(least.max(hailer.config.push_retry))
            }
            Err(failure) => {
                return tracing::warn!(target: "phone", "no confirmation got through by {}: {failure}", slot.label);
            }
        }
    }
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
