//! The typed rung of the ladder. It takes seconds, so the daemon runs it beside its timers.

use std::time::{Duration, Instant};

use hailer_core::refusal;
use hailer_core::session::Session;
use hailer_core::typing::Unsent;
use hailer_core::wake::{Route, WakePlan};
use hailer_host::adapter::Target;
use hailer_host::home::lock::Lock;
use hailer_host::home::signal::Topic;
use hailer_store::AgentId;

use crate::agents::Seen;
use crate::mail::ring::Reserved;
use crate::{Hailer, Result};

impl Hailer {
    /// Keeps the lines of the daemon and of `nudge` from mixing. `None` if another holds it.
    pub(crate) fn lock_keyboard(&self, agent: AgentId, wait: Duration) -> Result<Option<Lock>> {
        Lock::take(&self.home.mail_dir().join(format!("locks/keyboard-{}", agent.0)), wait)
    }

    /// Tells a sender what stands in the way, by one quick look.
    pub(crate) fn with_objection(&self, plan: WakePlan, seen: &Seen) -> WakePlan {
        match (plan, seen.target()) {
            (WakePlan::AwaitTyping { after, why: None, at }, Some(target)) => {
                WakePlan::AwaitTyping { after, why: self.world.glance(target, &self.config), at }
            }
            (plan, _) => plan,
        }
    }

    /// One try at the typed route. The agent's timer then decides what follows.
    pub(crate) fn type_doorbell(&mut self, id: AgentId) -> Result<()> {
        let agent = self.store.read()?.agent(id)?;
        let keyboard = self.lock_keyboard(id, Duration::ZERO)?;
        let watched = self.observe(&agent)?;
        let Some(target) = watched.target() else {
            return Ok(());
        };
        let cleared = match keyboard {
            Some(_) => self.world.watch(target, &self.config),
            None => Err(refusal!(NotNow, "another line is being typed there")),
        };
        if let Err(why) = cleared {
            return self.write(|work| {
                work.defer_typing(id, &why.message, work.now)?;
                work.wake_soon(id)
            });
        }
        let mut seen = self.observe(&agent)?;
        seen.observed.typing.cleared = seen.binding == watched.binding;
        let Some(ring) = self.reserve(id, &seen)? else {
            return Ok(());
        };
        if ring.route != Route::Typed {
            return self.ring(id, &seen, &ring).map(drop);
        }
        if self.type_ring(id, target, &ring)? {
            return Ok(());
        }
        drop(keyboard);
        self.tidy(id, target.session, &ring.doorbell)
    }

    /// False if the doorbell was not submitted.
    fn type_ring(&mut self, id: AgentId, target: Target, ring: &Reserved) -> Result<bool> {
        let store = &mut self.store;
        let mut unread = || {
            let mail = store.read().and_then(|tx| tx.waiting(id, 1));
            mail.is_ok_and(|mail| !mail.is_empty())
        };
        let typed = self.world.type_line(target, &ring.doorbell, &self.config, &mut unread);
        self.write(|work| {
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
    fn tidy(&self, id: AgentId, session: &Session, doorbell: &str) -> Result<()> {
        let start = Instant::now();
        while start.elapsed() < self.config.typing_tidy {
            let keyboard = self.lock_keyboard(id, Duration::ZERO)?;
            if keyboard.is_some() && self.world.take_back(session, doorbell, &self.config) {
                break;
            }
            drop(keyboard);
            std::thread::sleep(self.config.wake_recheck);
        }
        Ok(())
    }
}
