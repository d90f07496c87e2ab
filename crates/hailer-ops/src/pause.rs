//! The kill switch. While it is on the daemon runs no timer, nobody is woken, waits return at once, and mail is kept.

use hailer_core::{AgentName, Timestamp};
use hailer_host::home::signal::Topic;
use hailer_host::identity::Caller;
use hailer_store::{AgentId, Tx};
use serde::Serialize;

use crate::identity::{Me, refuse_agents};
use crate::{Hailer, Result};

#[derive(Debug, Serialize)]
pub struct Switch {
    pub paused: bool,
    pub since: Option<Timestamp>,
    pub by: Option<AgentName>,
}

fn switch(tx: &Tx) -> Result<Switch> {
    let (since, by) = tx.paused()?.unzip();
    Ok(Switch { paused: since.is_some(), since, by })
}

impl Hailer {
    pub fn switch(&mut self) -> Result<Switch> {
        switch(&self.store.read()?)
    }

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
            Ok(work.paused()?.map_or(Ok(()), |(since, _)| work.resume(since, work.now))?)
        })?;
        self.keep_daemon_if_needed();
        self.switch()
    }
}
