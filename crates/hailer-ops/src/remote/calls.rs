//! Asking something of another machine now. The daemon carries the call, and the caller waits for its answer.

use std::time::{Duration, Instant};

use hailer_core::link::wire::{Denial, TEXT_LIMIT};
use hailer_core::time::rough;
use hailer_core::{AgentName, ErrorCode, MachineName, Refusal, refusal};
use hailer_host::home::signal::Topic;
use hailer_host::identity::Caller;
use serde::de::DeserializeOwned;

use super::outgoing::note;
use super::wire::{Ask, Call, Note};
use crate::agents::identity::Me;
use crate::agents::remote::down;
use crate::base::Wiring;
use crate::base::json::{read, write};
use crate::{Hailer, Result};

/// What a call needs of the layers above.
pub(crate) trait Above {
    /// Queues the receipts, subscriptions and rooms that have changed.
    fn queue_changes(hailer: &mut Hailer) -> Result<()>;
}

/// What the daemon must find outside the store before it sends the call.
pub(crate) fn proof(id: i64, machine: &MachineName, text: &str) -> String {
    format!("call {id} to {machine}: {text}")
}

/// With no caller, it is made as a script.
pub(crate) fn call<T: DeserializeOwned>(
    hailer: &mut Hailer,
    machine: &MachineName,
    caller: Option<&Caller>,
    ask: Ask,
) -> Result<T> {
    let patience = hailer.config.link_call
        + match ask {
            Ask::Nudge { .. } => hailer.config.typing_nudge_wait,
            Ask::Spawn(_) | Ask::Respawn(_) | Ask::Stop(_) => hailer.config.spawn_timeout * 2,
            _ => Duration::ZERO,
        };
    let answers = call_each(hailer, std::slice::from_ref(machine), caller, ask, patience)?;
    let text: String = answers.into_iter().collect::<Result<_>>()?;
    read(&text, &format!("the answer of {machine}"))
}

/// Asks each machine at once, and returns their answers in order.
pub(super) fn call_each(
    hailer: &mut Hailer,
    machines: &[MachineName],
    caller: Option<&Caller>,
    ask: Ask,
    patience: Duration,
) -> Result<Vec<Result<String>>> {
    if machines.is_empty() {
        return Ok(Vec::new());
    }
    let me = caller.map(|caller| Me::of(&hailer.store.read()?, caller)).transpose()?;
    let call = Call { by: me.map_or_else(AgentName::script, |me| me.name), ask };
    let (text, needs_proof) = (write(&call)?, call.needs_proof());
    if needs_proof && hailer.world.in_sandbox() {
        return Err(refusal!(
            Sandboxed,
            "that cannot be asked of another machine from inside a sandbox"
        )
        .hint("`hailer send --to NAME@MACHINE TEXT` works from here, and wakes the agent"));
    } else if text.len() > TEXT_LIMIT {
        return Err(refusal!(TooLong, "that is too long to ask of another machine")
            .hint("shorten it, or run this there"));
    }
    hailer.keep_daemon_if_needed();
    let (listener, start) = (hailer.home.listen(Topic::Linked)?, Instant::now());
    let calls: Vec<_> =
        machines.iter().map(|it| ((hailer.world.random() >> 1) as i64, it)).collect();
    hailer.write_unseen(|work| {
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
    let moment = patience.min(hailer.config.link_call / 3);
    loop {
        let (now, tx) = (hailer.world.now(), hailer.store.read()?);
        let mut until = Duration::ZERO;
        for &(id, machine) in &calls {
            until = until.max(match tx.call_state(id)? {
                (_, Some(_)) => Duration::ZERO,
                (false, _) if down(&tx, machine, now)?.is_some() => moment,
                _ => patience,
            });
        }
        drop(tx);
        match until.checked_sub(start.elapsed()) {
            Some(left) => listener.wait(left)?,
            None => break,
        }
    }
    hailer.write_unseen(|work| {
        let conclude = |&(id, machine): &(i64, &MachineName)| {
            let state = work.call_state(id)?;
            work.remove_call(id)?;
            if needs_proof {
                work.home.spend_grant(&proof(id, machine, &text));
            }
            let failure = match state {
                (_, Some(answer)) => {
                    let answer: std::result::Result<String, Denial> = read(&answer, "an answer")?;
                    return answer.map_err(Refusal::from);
                }
                (true, None) => {
                    let why = format!("{machine} has not answered after {}", rough(patience));
                    Refusal::new(ErrorCode::TimedOut, why + "; it may have acted all the same")
                }
                (false, None) => {
                    let why = down(work, machine, work.now)?;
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
pub(crate) fn catch_up_with(hailer: &mut Hailer, machine: &MachineName) -> Result<()> {
    let (listener, start) = (hailer.home.listen(Topic::Linked)?, Instant::now());
    Wiring::queue_changes(hailer)?;
    let Some(mine) = hailer.store.read()?.link(machine)?.map(|link| link.sent) else {
        return Ok(());
    };
    // Its notes were published before the beat that acknowledges this one.
    hailer.write(|work| note(work, machine, &Note::Receipts(Vec::new())))?;
    while let Some(left) = hailer.config.link_call.checked_sub(start.elapsed()) {
        let (now, tx) = (hailer.world.now(), hailer.store.read()?);
        let Some(link) = tx.link(machine)? else { break };
        if tx.note_floor(&link)? > mine || link.contact.down(machine, now).is_some() {
            break;
        }
        drop(tx);
        listener.wait(left.min(hailer.config.link_beat))?;
    }
    Ok(())
}
