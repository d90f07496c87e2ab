//! Who started whom, and what a caller may pass on to those that it starts.

use hailer_core::AgentName;
use hailer_core::agent::session::Session;
use hailer_core::agent::status::Liveness;
use hailer_core::worker::launch::{Flags, Starter};
use hailer_host::home::Home;
use hailer_host::home::worker::{Means, Method, Worker};
use hailer_host::identity::Caller;
use hailer_host::launch::LaunchSpec;
use hailer_host::os::process;
use hailer_store::Agent;
use tracing::warn;

use super::identity::Me;
use super::observe::Seen;
use crate::{Hailer, Result, Work};

/// The caller as a starter. Its flags are those that its own session has now, whatever name it acts under.
pub(crate) fn starter(hailer: &mut Hailer, caller: &Caller) -> Result<Starter> {
    let name = Me::of(&hailer.store.read()?, caller)?.name;
    let depth = hailer.home.origin(&name).map_or(0, |origin| origin.depth);
    let launch_spec = own_launch_spec(hailer, caller)?;
    Ok(match &caller.session {
        Some(key) => {
            let now = |it: LaunchSpec| it.as_left(&hailer.home, &name, it.flags.clone(), false);
            let flags = launch_spec.map(now).unwrap_or_default();
            Starter::session(name, depth, key.client, flags)
        }
        None if caller.is_in_client() => {
            let usual = Starter::session(name, depth, hailer.config.spawn_client, Flags::default());
            Starter { client: None, ..usual }
        }
        None => Starter { depth, ..Starter::free(name) },
    })
}

/// How the caller's own session was launched. The store is not asked, since a sandbox can write to it.
pub(crate) fn own_launch_spec(hailer: &mut Hailer, caller: &Caller) -> Result<Option<LaunchSpec>> {
    let Some(key) = &caller.session else {
        return Ok(None);
    };
    let name = hailer.store.read()?.agent_of(key)?.map_or_else(AgentName::script, |it| it.name);
    let noted = hailer.home.launch_spec(&name).filter(|launch_spec| {
        let liveness = hailer_host::os::process::liveness(&launch_spec.process);
        launch_spec.session == *key && liveness != hailer_core::agent::status::Liveness::Gone
    });
    Ok(noted.or_else(|| LaunchSpec::of(&hailer.home, &name, &caller.locate()?)))
}

/// How a name is run, with its user's later choices if that way was taken from its session.
/// One that was given to `wake` takes only a narrower mode from it.
pub(crate) fn method_as_left(home: &Home, name: &AgentName, mut method: Method) -> Method {
    let worker = home.worker(name).unwrap_or_default();
    let has_session = worker.chosen || worker.means.is_none() || worker.session.is_some();
    if let Method::Client { client, flags, .. } = &mut method
        && let Some(launch_spec) =
            home.launch_spec(name).filter(|it| has_session && it.session.client == *client)
    {
        let left = |flags: &Flags| launch_spec.as_left(home, name, flags.clone(), false);
        *flags = match worker.chosen {
            true => flags.clone().no_wider_than(*client, left(&launch_spec.flags)),
            false => left(flags),
        };
    }
    method
}

/// Takes down the mode on the screen of an agent that may have to be brought back.
pub(crate) fn note_mode(hailer: &Hailer, name: &AgentName, seen: &Seen) {
    if !seen.observed.status.state.is_gone()
        && !hailer.world.in_sandbox()
        && let Some(launch_spec) = hailer.home.launch_spec(name).filter(|it| it.shell.is_some())
    {
        launch_spec.note_mode(&hailer.home, name);
    }
}

/// Who started the agent, who started that one, and so on.
pub(crate) fn lineage(home: &Home, name: &AgentName) -> Vec<AgentName> {
    let mut chain: Vec<AgentName> = Vec::new();
    // A name may be started again by one that it once started.
    while let Some(origin) = home.origin(chain.last().unwrap_or(name))
        && origin.starter != *name
        && !chain.contains(&origin.starter)
    {
        chain.push(origin.starter);
    }
    chain
}

/// True if `starter` started every one of them.
pub(crate) fn started_all(home: &Home, starter: &AgentName, names: &[AgentName]) -> bool {
    let is_own = |name| home.origin(name).is_some_and(|origin| origin.starter == *starter);
    names.iter().all(is_own)
}

/// Keeps the environment of a session whose name wakes on message, while its process can still tell it.
pub(crate) fn note_means(work: &Work, agent: &Agent, session: &Session) {
    let known = work.home.worker(&agent.name).unwrap_or_default();
    if known.chosen || !work.home.wakes(&agent.name, work.config) || work.world.in_sandbox() {
        return;
    }
    let launch_spec = work.home.launch_spec(&agent.name).filter(|launch_spec| {
        launch_spec.session == session.key
            && process::liveness(&launch_spec.process) == Liveness::Alive
    });
    let Some(means) = launch_spec.map(Means::from) else {
        return;
    };
    let worker = Worker { means: Some(means), session: Some(session.key.clone()), ..known };
    work.home
        .set_worker(&agent.name, &worker)
        .unwrap_or_else(|fault| warn!(target: "runs", "{fault}"));
}
