//! Who is blocked in a wait, and on what. It is read off their FIFOs, so it is true for exactly as long as they block.

use hailer_host::home::Home;
use hailer_host::home::signal::Topic;
use hailer_store::{AgentId, RoomId};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Scope {
    All,
    Room(RoomId),
    /// An `ask` of that agent.
    Answer(AgentId),
    Tasks,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Waiter {
    pub scope: Scope,
    /// It runs inside the agent's session, and is worth nothing once that is gone.
    pub in_session: bool,
}

impl Waiter {
    pub fn tag(self) -> String {
        let (kind, id) = match self.scope {
            Scope::All => ("all", 0),
            Scope::Room(room) => ("room", room.0),
            Scope::Answer(agent) => ("answer", agent.0),
            Scope::Tasks => ("tasks", 0),
        };
        format!("{kind}.{id}.{}", self.in_session)
    }

    fn of_tag(tag: &str) -> Option<Self> {
        let mut parts = tag.split('.');
        let scope = match (parts.next()?, parts.next()?.parse().ok()?) {
            ("all", _) => Scope::All,
            ("room", id) => Scope::Room(RoomId(id)),
            ("answer", id) => Scope::Answer(AgentId(id)),
            ("tasks", _) => Scope::Tasks,
            _ => return None,
        };
        Some(Self { scope, in_session: parts.next()? == "true" })
    }
}

impl Scope {
    /// True if a wait with this scope returns the room's directed mail, and so is a heartbeat there.
    pub fn watches(self, room: RoomId) -> bool {
        self == Self::All || self == Self::Room(room)
    }
}

/// What the agent's waits are blocked on, less those of a session that is gone.
pub(crate) fn scopes(home: &Home, agent: AgentId, session_is_gone: bool) -> Vec<Scope> {
    let waiters =
        home.tags(Topic::Agent(agent.0)).into_iter().filter_map(|tag| Waiter::of_tag(&tag));
    waiters
        .filter(|waiter| !(waiter.in_session && session_is_gone))
        .map(|waiter| waiter.scope)
        .collect()
}
