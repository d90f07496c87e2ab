//! A push now, whatever the human's presence, and what a sender is told of the escalation.

use std::time::Instant;

use hailer_core::human::escalation::{Escalation, Matter, Rung};
use hailer_core::human::presence::State;
use hailer_core::human::push::Push;
use hailer_core::text::excerpt;
use hailer_core::time::rough;
use hailer_core::{AgentName, Body, Config, MessageId, Priority, Refusal, refusal};
use hailer_host::home::Home;
use hailer_host::home::signal::Topic;
use hailer_host::identity::Caller;
use hailer_host::world::World;
use hailer_reach::{Configured, Reach};
use hailer_store::AgentId;
use serde::Serialize;

use super::escalate::escalate;
use super::push::{NO_NOTIFIER, notifiers_to_try, push_unrecorded};
use super::raise::{new_escalation, raise};
use crate::mail::history;
use crate::mail::send::address::send;
use crate::mail::send::{Draft, Sent, keep_deadline};
use crate::{Hailer, Result};

const SET_UP: &str = "the human can run `hailer notify setup`";

#[derive(Debug, Serialize)]
pub struct Alerted {
    /// Absent if it could not be stored.
    pub id: Option<MessageId>,
    /// What was tried, in order.
    pub steps: Vec<String>,
}

/// An alert for a home that gave this `refusal` as it was opened.
pub fn alert_without_store(
    home: &Home,
    world: &dyn World,
    refusal: Refusal,
    alert: (&Body, Option<&str>, Priority),
) -> Result<Alerted> {
    push_unstored(&Configured, home, &home.load_config().config, world, refusal, alert)
}

/// The human is needed most when hailer cannot work, so the push goes out even so.
fn push_unstored(
    reach: &dyn Reach,
    home: &Home,
    config: &Config,
    world: &dyn World,
    refusal: Refusal,
    (body, title, priority): (&Body, Option<&str>, Priority),
) -> Result<Alerted> {
    if world.in_sandbox() || !refusal.code.is_storage() {
        return Err(refusal);
    }
    let title = title.filter(|title| config.push_text && !title.is_empty()).unwrap_or("An alert");
    let text = if config.push_text { body.as_str() } else { "Its text is not pushed." };
    // A critical push may repeat until it is cancelled, which takes a record of it.
    let mut push = Push::plain(title, text, priority.clamp(Priority::Low, Priority::Medium));
    push.footer = "hailer could not store this; run `hailer doctor`.".to_owned();
    let slots = notifiers_to_try(reach, home, config);
    match push_unrecorded(&slots, &push) {
        Ok(slot) => {
            let steps = vec![format!("not stored: {refusal}"), format!("push: by {}", slot.label)];
            Ok(Alerted { id: None, steps })
        }
        Err(failures) => {
            let whys = failures.iter().map(|(slot, it)| format!("{}: {it}", slot.label));
            let why = whys.reduce(|all, why| format!("{all}; {why}"));
            let why = why.as_deref().unwrap_or(NO_NOTIFIER);
            Err(refusal.so(&format!("the human has not been told ({why})")))
        }
    }
}

impl Hailer {
    /// Succeeds only once a notifier has taken the push. If it can be stored, it is in the human's inbox too.
    pub fn alert(
        &mut self,
        caller: &Caller,
        body: Body,
        title: Option<&str>,
        priority: Priority,
    ) -> Result<Alerted> {
        let stored = store_alert(self, caller, body.clone(), title, priority);
        stored.or_else(|refusal| {
            if self.switch().is_ok_and(|switch| switch.paused) {
                return Err(refusal);
            }
            let Self { reach, home, config, world, .. } = self;
            push_unstored(&**reach, home, config, &**world, refusal, (&body, title, priority))
        })
    }
}

fn store_alert(
    hailer: &mut Hailer,
    caller: &Caller,
    body: Body,
    title: Option<&str>,
    priority: Priority,
) -> Result<Alerted> {
    // The store may have room for the message, and then none for the daemon's record of the push.
    hailer.home.try_writing(hailer.world.in_sandbox())?;
    let listener = hailer.home.listen(Topic::Agent(AgentId::HUMAN.0))?;
    let (id, seq) = hailer.write(|work| {
        let draft = Draft { to: vec![AgentName::human()], priority, ..Draft::new(body) };
        let sent = send(work, caller, &draft, &[])?.0;
        let seq = history::find(work, &sent.id)?.seq;
        let escalation = new_escalation(
            work,
            Matter::Alert,
            priority.max(Priority::Low),
            Some(&sent.from).filter(|it| !it.is_reserved()),
        );
        let title = title.map(|title| excerpt(title, 100)).filter(|title| !title.is_empty());
        raise(work, seq, &Escalation { title, ..escalation })?;
        Ok((sent.id, seq))
    })?;
    let untold = |why: &str| {
        refusal!(NotPushed, "the human has not been told: {why}; {id} is in their inbox")
    };
    if let Some(by) = hailer.switch()?.by {
        return Err(
            untold(&format!("{by} has paused hailer")).hint("it is pushed after `hailer resume`")
        );
    }
    hailer.world.note_desk(&hailer.home);
    let has_daemon = hailer.keep_daemon();
    if let (Err(why), true) = (&has_daemon, hailer.world.in_sandbox()) {
        return Err(
            untold(&why.message).hint("it is pushed once the daemon runs; do not resend it")
        );
    }
    let is_daemon_stuck = !hailer.world.in_sandbox() && hailer.suspended_daemon().is_some();
    let tries = u32::try_from(hailer.config.notifiers.len()).unwrap_or(u32::MAX).saturating_add(2);
    let (start, patience) = (Instant::now(), hailer.config.push_timeout.saturating_mul(tries));
    loop {
        if has_daemon.is_err() || is_daemon_stuck {
            escalate(hailer)?;
        }
        let escalation = hailer.store.read()?.escalation(seq)?;
        let Some(escalation) = escalation
            .filter(|escalation| escalation.rung >= Some(Rung::Push) || !escalation.is_under_way())
        else {
            let Some(left) = patience.checked_sub(start.elapsed()) else {
                return Err(untold("the push is still under way")
                    .hint(format!("`hailer show {id}` says how it went")));
            };
            listener.wait(left)?;
            continue;
        };
        return match escalation.failure {
            None => Ok(Alerted {
                id: Some(id),
                steps: escalation.steps.into_iter().map(|step| step.what).collect(),
            }),
            Some(why) if escalation.retry_at.is_some() => {
                Err(untold(&why).hint("it is tried again; do not resend it"))
            }
            Some(why) if why == NO_NOTIFIER => Err(untold(&why).hint(SET_UP)),
            Some(why) => Err(untold(&why).hint("`hailer doctor` checks the notifiers")),
        };
    }
}

/// What will become of mail to the human. Whatever stands in its way is added to the warnings.
pub(crate) fn humans_forecast(hailer: &mut Hailer, caller: &Caller, sent: &mut Sent) -> String {
    let escalation = hailer
        .store
        .read()
        .ok()
        .and_then(|tx| tx.escalation(history::find(&tx, &sent.id).ok()?.seq).ok()?);
    let Some(escalation) = escalation.filter(|escalation| escalation.open) else {
        return "in their inbox".to_owned();
    };
    hailer.world.note_desk(&hailer.home);
    keep_deadline(hailer, caller, sent);
    if escalation.ceiling() == Rung::Chat {
        return "in their inbox, and shown on their screen".to_owned();
    }
    if !hailer.notifiers().iter().any(|slot| slot.notifier.is_ok()) {
        let text = format!("{NO_NOTIFIER}, so this cannot reach the human while they are away");
        sent.warnings.push(refusal!(NoNotifier, "{text}").hint(SET_UP));
        return "in their inbox, and shown on their screen".to_owned();
    }
    let presence = (!hailer.world.in_sandbox()).then(|| hailer.presence());
    match presence {
        Some(presence) if presence.is_away() => {
            format!(
                "in their inbox; they are {presence}, so it is pushed in {}",
                rough(hailer.config.ladder_confirm)
            )
        }
        Some(presence) if presence.state == State::Unknown => {
            format!("in their inbox; their presence is {presence}, so it is not pushed")
        }
        _ => "in their inbox, and shown on their screen; pushed if they are away".to_owned(),
    }
}
