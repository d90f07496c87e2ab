//! Proving the whole path to an agent's model with one real message.

use std::time::{Duration, Instant};

use hailer_core::time::{between, rough};
use hailer_core::wake::Route;
use hailer_core::{AgentName, Body, ErrorCode, MessageId, Timestamp, refusal};
use hailer_host::home::signal::Topic;
use hailer_host::identity::Caller;
use serde::Serialize;

use super::history::ReceiptView;
use super::send::Draft;
use super::wake::ring_now;
use crate::agents::identity::named;
use crate::remote::directory::learn;
use crate::{Hailer, Result};

const TEXT: &str = "Ping: a check that mail reaches you. Do not answer.";

#[derive(Debug, Serialize)]
pub struct Pong {
    pub name: AgentName,
    pub id: MessageId,
    /// The route that woke it; absent if it was awake.
    pub route: Option<Route>,
    /// The hook or command that handed the ping over.
    pub via: String,
    pub delivered_ms: u128,
    /// When the model was seen to have taken a step with it.
    pub confirmed_ms: u128,
}

impl Hailer {
    pub fn ping(&mut self, caller: &Caller, name: &AgentName, timeout: Duration) -> Result<Pong> {
        let start = Instant::now();
        learn(self, std::slice::from_ref(name), true);
        let tx = self.store.read()?;
        let agent = named(&tx, name)?;
        let is_own = tx
            .binding(agent.id)?
            .is_some_and(|binding| Some(&binding.session.key) == caller.session.as_ref());
        drop(tx);
        if is_own || name.local().is_human() {
            return Err(refusal!(
                BadPing,
                "a ping cannot reach the human, nor the session that waits for it"
            )
            .hint("ping another agent; `hailer who` lists them"));
        }
        let listener = self.home.listen(Topic::Agent(agent.id.0))?;
        // The caller learns the outcome here, so no notice should come first.
        let deadline = Some(timeout + self.config.mail_deadline);
        let sent = self.send(
            caller,
            &Draft { to: vec![name.clone()], deadline, ..Draft::new(Body::new(TEXT.as_bytes())?) },
        )?;
        let mut plan = sent.recipients.into_iter().next().and_then(|recipient| recipient.plan);
        let failure = loop {
            if let Some(plan) = plan.as_ref().filter(|plan| !plan.is_hopeful()) {
                break refusal!(Unreachable, "{name} cannot be reached: {}", plan.cause());
            }
            let Some(view) = self.show(&sent.id)?.receipts.into_iter().next() else {
                break refusal!(Unreachable, "the ping's receipt is gone");
            };
            match (view.receipt.confirmed_at, &view.receipt.cause) {
                (Some(at), _) => return Ok(pong(name, &sent.id, &view, at)),
                (None, Some(cause)) => {
                    break refusal!(Unreachable, "{name} did not hear the ping: {cause}");
                }
                (None, None) => {}
            }
            if start.elapsed() >= timeout {
                let stage = match (view.receipt.delivered_at, &plan) {
                    (None, Some(plan)) => plan.cause(),
                    (None, None) => "it has not been delivered".to_owned(),
                    (Some(_), _) => {
                        "it was handed over, but the model has taken no step since".to_owned()
                    }
                };
                break refusal!(
                    TimedOut,
                    "no sign of {name}'s model after {}: {stage}",
                    rough(timeout)
                );
            }
            listener.wait(timeout.saturating_sub(start.elapsed()).min(self.config.wake_recheck))?;
            plan = ring_now(self, agent.id)?;
        };
        match self.withdraw(caller, &sent.id) {
            Err(refusal) if refusal.code != ErrorCode::AlreadyRead => Err(refusal),
            _ => Err(failure.hint("`hailer doctor` checks its hooks and wake route")),
        }
    }
}

fn pong(name: &AgentName, id: &MessageId, view: &ReceiptView, confirmed_at: Timestamp) -> Pong {
    let after = |time| between(view.receipt.queued_at, time).as_millis();
    Pong {
        name: name.clone(),
        id: id.clone(),
        route: view.rings.iter().rfind(|ring| ring.error.is_none()).map(|ring| ring.route),
        via: view.receipt.via.clone().unwrap_or_default(),
        delivered_ms: view.receipt.delivered_at.map_or(0, after),
        confirmed_ms: after(confirmed_at),
    }
}
