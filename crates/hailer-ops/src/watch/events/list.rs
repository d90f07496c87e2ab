//! Reading the log, and following it.

use hailer_core::AgentName;
use hailer_core::watch::event::Event;
use hailer_store::{Agent, AgentId};

use super::look::activity;
use super::remote::{events_anywhere, follow_events_anywhere};
use super::want::{Want, listen_for};
use crate::agents::identity::unknown;
use crate::{Hailer, Result};

impl Hailer {
    /// The latest events of those agents, or of all, oldest first.
    pub fn events(&mut self, names: &[AgentName], most: u32) -> Result<Vec<Event>> {
        if names.iter().any(AgentName::is_remote) {
            return events_anywhere(self, names, most);
        }
        let ids = catch_up(self, names)?;
        Ok(self.store.read()?.latest_events(&ids, most)?)
    }

    /// Gives `each` those events, then every later one as it is logged.
    pub fn follow_events(
        &mut self,
        names: &[AgentName],
        most: u32,
        each: &mut dyn FnMut(&Event) -> Result<()>,
    ) -> Result<()> {
        if names.iter().any(AgentName::is_remote) {
            return follow_events_anywhere(self, names, most, each);
        }
        let want = Want { agents: catch_up(self, names)?, screens: None };
        let (listener, _others) = listen_for(&self.home, &want)?;
        let tx = self.store.read()?;
        let (mut events, mut after) = (tx.latest_events(&want.agents, most)?, tx.last_event()?);
        drop(tx);
        while listener.is_in_place() {
            events.iter().try_for_each(&mut *each)?;
            self.keep_daemon_if_needed();
            listener.wait(self.config.daemon_safety_net)?;
            let newer = self.store.read()?.events_after(after, u32::MAX)?;
            after = newer.last().map_or(after, |(_, event)| event.seq);
            let wanted = |id| want.agents.is_empty() || want.agents.contains(&id);
            events = newer.into_iter().filter(|(id, _)| wanted(*id)).map(|(_, it)| it).collect();
        }
        Ok(())
    }
}

/// Logs what has happened since the daemon's last round. The log also knows names that have left.
fn catch_up(hailer: &mut Hailer, names: &[AgentName]) -> Result<Vec<AgentId>> {
    let tx = hailer.store.read()?;
    let all = tx.agents()?;
    let find = |name| tx.agent_ever_named(name)?.ok_or_else(|| unknown(&all, name));
    let named = names.iter().map(find).collect::<Result<Vec<Agent>>>()?;
    let paused = tx.paused()?.is_some();
    drop(tx);
    for agent in if names.is_empty() { &all } else { &named }.iter().filter(|_| !paused) {
        activity(hailer, agent)?;
    }
    Ok(named.iter().map(|agent| agent.id).collect())
}
