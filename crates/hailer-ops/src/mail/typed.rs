//! The typed route. It takes seconds, so the daemon runs it beside its timers.

use std::time::{Duration, Instant};

use hailer_core::agent::session::Session;
use hailer_core::refusal;
use hailer_core::wake::typing::Unsent;
use hailer_core::wake::{Route, WakePlan};
use hailer_host::adapter::Target;
use hailer_host::home::Home;
use hailer_host::home::lock::Lock;
use hailer_host::home::signal::Topic;
use hailer_store::AgentId;

use super::ring;
use super::ring::Reserved;
use super::wake::reserve;
use crate::agents::observe::{Seen, observe};
use crate::{Hailer, Result};

/// Keeps the lines of the daemon and of `nudge` from mixing. `None` if another holds it.
pub(crate) fn lock_keyboard(home: &Home, agent: AgentId, wait: Duration) -> Result<Option<Lock>> {
    Lock::take(&home.mail_dir().join(format!("locks/keyboard-{}", agent.0)), wait)
}

/// Tells a sender what stands in the way, by one quick look.
pub(super) fn with_objection(hailer: &Hailer, plan: WakePlan, seen: &Seen) -> WakePlan {
    match (plan, seen.target()) {
        (WakePlan::AwaitTyping { after, why: None, at }, Some(target)) => {
            WakePlan::AwaitTyping { after, why: hailer.world.glance(target, &hailer.config), at }
        }
        (plan, _) => plan,
    }
}

/// One try at the typed route. The agent's timer then decides what follows.
pub(crate) fn type_doorbell(hailer: &mut Hailer, id: AgentId) -> Result<()> {
    let agent = hailer.store.read()?.agent(id)?;
    let keyboard = lock_keyboard(&hailer.home, id, Duration::ZERO)?;
    let watched = observe(hailer, &agent)?;
    let Some(target) = watched.target() else {
        return Ok(());
    };
    let cleared = match keyboard {
        Some(_) => hailer.world.watch(target, &hailer.config),
        None => Err(refusal!(NotNow, "another line is being typed there")),
    };
    if let Err(why) = cleared {
        return hailer.write(|work| {
            work.defer_typing(id, &why.message, work.now)?;
            work.wake_soon(id)
        });
    }
    let mut seen = observe(hailer, &agent)?;
    seen.observed.typing.cleared = seen.binding == watched.binding;
    let Some(ring) = reserve(hailer, id, &seen)? else {
        return Ok(());
    };
    if ring.route != Route::Typed {
        return ring::ring(hailer, id, &seen, &ring).map(drop);
    }
    if type_ring(hailer, id, target, &ring)? {
        return Ok(());
    }
    drop(keyboard);
    tidy(hailer, id, target.session, &ring.doorbell)
}

/// False if the doorbell was not submitted.
fn type_ring(hailer: &mut Hailer, id: AgentId, target: Target, ring: &Reserved) -> Result<bool> {
    let store = &mut hailer.store;
    let mut unread = || {
        let mail = store.read().and_then(|tx| tx.waiting(id, 1));
        mail.is_ok_and(|mail| !mail.is_empty())
    };
    let typed = hailer.world.type_line(target, &ring.doorbell, &hailer.config, &mut unread);
    hailer.write(|work| {
        match &typed {
            Ok(()) => work.mark_rung(id, &ring.seqs, ring.at)?,
            Err(Unsent::Failed(error)) => work.fail_wake(ring.serial, error)?,
            Err(Unsent::NotNow(why)) => {
                work.cancel_wake(ring.serial)?;
                work.defer_typing(id, why, work.now)?;
            }
        }
        work.signal(Topic::Agent(id.0));
        work.wake_soon(id)?;
        Ok(typed.is_ok())
    })
}

/// Erases the doorbell as soon as that is safe, as it is not while a dialog is open.
fn tidy(hailer: &Hailer, id: AgentId, session: &Session, doorbell: &str) -> Result<()> {
    let start = Instant::now();
    while start.elapsed() < hailer.config.typing_tidy {
        let keyboard = lock_keyboard(&hailer.home, id, Duration::ZERO)?;
        if keyboard.is_some() && hailer.world.take_back(session, doorbell, &hailer.config) {
            break;
        }
        drop(keyboard);
        std::thread::sleep(hailer.config.wake_recheck);
    }
    Ok(())
}
