//! Who started whom, and what a caller may pass on to those that it starts.

use hailer_core::AgentName;
use hailer_core::launch::{Flags, Starter};
use hailer_host::home::worker::Method;
use hailer_host::identity::Caller;
use hailer_host::launch::LaunchSpec;

use crate::agents::Seen;
use crate::agents::identity::Me;
use crate::base::work::Work;
use crate::{Hailer, Result};

impl Hailer {
    /// The caller as a starter. Its flags are those that its own session has now, whatever name it acts under.
    pub fn starter(&mut self, caller: &Caller) -> Result<Starter> {
        let name = Me::of(&self.store.read()?, caller)?.name;
        let depth = self.home.origin(&name).map_or(0, |origin| origin.depth);
        let launch_spec = self.own_launch_spec(caller)?;
        Ok(match &caller.session {
            Some(key) => {
                let now = |it: LaunchSpec| it.as_left(&self.home, &name, it.flags.clone(), false);
                let flags = launch_spec.map(now).unwrap_or_default();
                Starter::session(name, depth, key.client, flags)
            }
            None if caller.is_in_client() => {
                let usual =
                    Starter::session(name, depth, self.config.spawn_client, Flags::default());
                Starter { client: None, ..usual }
            }
            None => Starter { depth, ..Starter::free(name) },
        })
    }

    /// How the caller's own session was launched. The store is not asked, since a sandbox can write to it.
    pub(crate) fn own_launch_spec(&mut self, caller: &Caller) -> Result<Option<LaunchSpec>> {
        let Some(key) = &caller.session else {
            return Ok(None);
        };
        let name = self.store.read()?.agent_of(key)?.map_or_else(AgentName::script, |it| it.name);
        let noted = self.home.launch_spec(&name).filter(|launch_spec| {
            let liveness = hailer_host::os::process::liveness(&launch_spec.process);
            launch_spec.session == *key && liveness != hailer_core::status::Liveness::Gone
        });
        Ok(noted.or_else(|| LaunchSpec::of(&self.home, &name, &caller.locate()?)))
    }

    /// How a name is run, with its user's later choices if that way was taken from its session.
    /// One that was given to `wake` takes only a narrower mode from it.
    pub(crate) fn method_as_left(&self, name: &AgentName, mut method: Method) -> Method {
        let worker = self.home.worker(name).unwrap_or_default();
        let has_session = worker.chosen || worker.means.is_none() || worker.session.is_some();
        if let Method::Client { client, flags, .. } = &mut method
            && let Some(launch_spec) =
                self.home.launch_spec(name).filter(|it| has_session && it.session.client == *client)
        {
            let left = |flags: &Flags| launch_spec.as_left(&self.home, name, flags.clone(), false);
            *flags = match worker.chosen {
                true => flags.clone().no_wider_than(*client, left(&launch_spec.flags)),
                false => left(flags),
            };
        }
        method
    }

    /// Takes down the mode on the screen of an agent that may have to be brought back.
    pub(crate) fn note_mode(&self, name: &AgentName, seen: &Seen) {
        if !seen.observed.status.state.is_gone()
            && !self.world.in_sandbox()
            && let Some(launch_spec) = self.home.launch_spec(name).filter(|it| it.shell.is_some())
        {
            launch_spec.note_mode(&self.home, name);
        }
    }

    /// Who started the agent, who started that one, and so on.
    pub fn lineage(&self, name: &AgentName) -> Vec<AgentName> {
        let mut chain: Vec<AgentName> = Vec::new();
        // A name may be started again by one that it once started.
        while let Some(origin) = self.home.origin(chain.last().unwrap_or(name))
            && origin.starter != *name
            && !chain.contains(&origin.starter)
        {
            chain.push(origin.starter);
        }
        chain
    }
}

impl Work<'_> {
    /// True if `starter` started every one of them.
    pub(crate) fn started_all(&self, starter: &AgentName, names: &[AgentName]) -> bool {
        let is_own = |name| self.home.origin(name).is_some_and(|origin| origin.starter == *starter);
        names.iter().all(is_own)
    }
}
