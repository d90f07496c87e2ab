//! Asking something of another machine now. The daemon carries the call, and the caller waits for its answer.

use std::time::{Duration, Instant};

use hailer_core::link::wire::{Denial, TEXT_LIMIT};
use hailer_core::time::rough;
use hailer_core::{AgentName, ErrorCode, MachineName, Refusal, refusal};
use hailer_host::home::signal::Topic;
use hailer_host::identity::Caller;
use serde::de::DeserializeOwned;

use super::wire::{self, Ask, Call};
use crate::agents::identity::Me;
use crate::{Hailer, Result};

/// What the daemon must find outside the store before it sends the call.
pub(super) fn proof(id: i64, machine: &MachineName, text: &str) -> String {
    format!("call {id} to {machine}: {text}")
}

impl Hailer {
    /// With no caller, it is made as a script.
    pub(crate) fn call<T: DeserializeOwned>(
        &mut self,
        machine: &MachineName,
        caller: Option<&Caller>,
        ask: Ask,
    ) -> Result<T> {
        let patience = self.config.link_call
            + match ask {
                Ask::Nudge { .. } => self.config.typing_nudge_wait,
                Ask::Spawn(_) | Ask::Respawn(_) | Ask::Stop(_) => self.config.spawn_timeout * 2,
                _ => Duration::ZERO,
            };
        let answers = self.call_each(std::slice::from_ref(machine), caller, ask, patience)?;
        let text: String = answers.into_iter().collect::<Result<_>>()?;
        wire::read(&text, &format!("the answer of {machine}"))
    }

    /// Asks each machine at once, and returns their answers in order.
    pub(super) fn call_each(
        &mut self,
        machines: &[MachineName],
        caller: Option<&Caller>,
        ask: Ask,
        patience: Duration,
    ) -> Result<Vec<Result<String>>> {
        if machines.is_empty() {
            return Ok(Vec::new());
        }
        let me = caller.map(|caller| Me::of(&self.store.read()?, caller)).transpose()?;
        let call = Call { by: me.map_or_else(AgentName::script, |me| me.name), ask };
        let (text, needs_proof) = (wire::write(&call)?, call.needs_proof());
        if needs_proof && self.world.in_sandbox() {
            return Err(refusal!(
                Sandboxed,
                "that cannot be asked of another machine from inside a sandbox"
            )
            .hint("`hailer send --to NAME@MACHINE TEXT` works from here, and wakes the agent"));
        } else if text.len() > TEXT_LIMIT {
            return Err(refusal!(TooLong, "that is too long to ask of another machine")
                .hint("shorten it, or run this there"));
        }
        self.keep_daemon_if_needed();
        let (listener, start) = (self.home.listen(Topic::Linked)?, Instant::now());
        let calls: Vec<_> =
            machines.iter().map(|it| ((self.world.random() >> 1) as i64, it)).collect();
        self.write(|work| {
            work.unseen.set(true);
            work.signal(Topic::Link);
            for &(id, machine) in &calls {
                if needs_proof {
                    work.home.prove_grant(&proof(id, machine, &text))?;
                }
                work.add_call(id, machine, &text, work.now)?;
            }
            Ok(())
        })?;
        // A link that is down gets a moment, for the daemon may only just have started.
        let moment = patience.min(self.config.link_call / 3);
        loop {
            let (now, tx) = (self.world.now(), self.store.read()?);
            let mut until = Duration::ZERO;
            for &(id, machine) in &calls {
                until = until.max(match tx.call_state(id)? {
                    (_, Some(_)) => Duration::ZERO,
                    (false, _) if super::down(&tx, machine, now)?.is_some() => moment,
                    _ => patience,
                });
            }
            drop(tx);
            match until.checked_sub(start.elapsed()) {
                Some(left) => listener.wait(left)?,
                None => break,
            }
        }
        self.write(|work| {
            work.unseen.set(true);
            let conclude = |&(id, machine): &(i64, &MachineName)| {
                let state = work.call_state(id)?;
                work.remove_call(id)?;
                if needs_proof {
                    work.home.spend_grant(&proof(id, machine, &text));
                }
                let failure = match state {
                    (_, Some(answer)) => {
                        let answer: std::result::Result<String, Denial> =
                            wire::read(&answer, "an answer")?;
                        return answer.map_err(Refusal::from);
                    }
                    (true, None) => {
                        let why = format!("{machine} has not answered after {}", rough(patience));
                        Refusal::new(ErrorCode::TimedOut, why + "; it may have acted all the same")
                    }
                    (false, None) => {
                        let why = super::down(work, machine, work.now)?;
                        let why = why.unwrap_or("the daemon did not send it".to_owned());
                        refusal!(LinkDown, "link down ({why})")
                    }
                };
                Err(failure.hint("`hailer link list` shows the links"))
            };
            Ok(calls.iter().map(conclude).collect())
        })
    }

    /// While the link is up, waits until each machine has applied what the other had for it.
    pub(crate) fn catch_up_with(&mut self, machine: &MachineName) -> Result<()> {
        let (listener, start) = (self.home.listen(Topic::Linked)?, Instant::now());
        self.gather()?;
        let Some(mine) = self.store.read()?.link(machine)?.map(|link| link.sent) else {
            return Ok(());
        };
        // Its notes were published before the beat that acknowledges this one.
        self.write(|work| work.note(machine, &wire::Note::Receipts(Vec::new())))?;
        while let Some(left) = self.config.link_call.checked_sub(start.elapsed()) {
            let (now, tx) = (self.world.now(), self.store.read()?);
            let Some(link) = tx.link(machine)? else { break };
            if tx.note_floor(&link)? > mine || link.contact.down(machine, now).is_some() {
                break;
            }
            drop(tx);
            listener.wait(left.min(self.config.link_beat))?;
        }
        Ok(())
    }
}
