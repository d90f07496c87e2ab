//! The kill switch. While it is on the daemon only follows calls, nobody is woken, waits return at once, and mail is kept.

use hailer_core::time::between;
use hailer_host::home::signal::Topic;
use hailer_host::identity::Caller;
use hailer_store::AgentId;

use crate::agents::identity::{Me, refuse_agents};
use crate::base::daemon::{Switch, note_waking, switch};
use crate::human::raise::change_escalation;
use crate::{Hailer, Result};

impl Hailer {
    /// Anyone may pause.
    pub fn pause(&mut self, caller: &Caller) -> Result<Switch> {
        self.write(|work| {
            work.pause(&Me::of(work, caller)?.name, work.now)?;
            for agent in work.agents()?.iter().map(|agent| agent.id).chain([AgentId::HUMAN]) {
                work.signal(Topic::Agent(agent.0));
            }
            switch(work)
        })
    }

    /// No agent may resume, or the switch would not hold.
    pub fn resume(&mut self, caller: &Caller) -> Result<Switch> {
        refuse_agents(caller, "resume hailer")?;
        self.write(|work| {
            work.signal(Topic::Daemon);
            let Some((since, _)) = work.paused()? else { return Ok(()) };
            work.resume(since, work.now)?;
            for (seq, _) in work.open_escalations()?.into_iter().filter(|(_, it)| it.is_under_way())
            {
                change_escalation(work, seq, |it| {
                    it.raised_at += between(since.max(it.raised_at), work.now)
                })?;
            }
            note_waking(work.home, work.now)
        })?;
        self.keep_daemon_if_needed();
        self.switch()
    }
}
