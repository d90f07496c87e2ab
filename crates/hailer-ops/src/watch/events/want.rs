//! Who wants which agents looked at, and how often.

use std::time::Duration;

use hailer_host::home::Home;
use hailer_host::home::signal::{Listener, Topic};
use hailer_store::AgentId;

use crate::Result;

/// A FIFO's name has room for this many ids.
const IDS_IN_TAG: usize = 16;

/// Somebody's interest in some agents.
#[derive(Debug)]
pub(crate) struct Want {
    /// With none, everyone.
    pub agents: Vec<AgentId>,
    /// How often to look at their screens, if at all.
    pub screens: Option<Duration>,
}

impl Want {
    pub fn of_tag(tag: &str) -> Option<Self> {
        let mut parts = tag.split('.');
        let millis: u64 = parts.next()?.parse().ok()?;
        Some(Self {
            screens: (millis > 0).then(|| Duration::from_millis(millis.max(100))),
            agents: parts.filter_map(|id| id.parse().ok().map(AgentId)).collect(),
        })
    }

    pub fn covers(&self, agent: AgentId) -> bool {
        self.agents.is_empty() || self.agents.contains(&agent)
    }
}

/// Listens to the log. The daemon reads the want off the FIFOs, so it lasts exactly as long as they do.
pub(crate) fn listen_for(home: &Home, want: &Want) -> Result<(Listener, Vec<Listener>)> {
    let listen = |agents: &[AgentId]| {
        let ids: String = agents.iter().map(|agent| format!(".{}", agent.0)).collect();
        let millis = want.screens.unwrap_or_default().as_millis();
        home.listen_as(Topic::Events, &format!("{millis}{ids}"))
    };
    let mut groups = want.agents.chunks(IDS_IN_TAG);
    let first = listen(groups.next().unwrap_or_default())?;
    let others = groups.map(listen).collect::<Result<_>>()?;
    home.signal(Topic::Daemon);
    Ok((first, others))
}
