//! The simulation's own account of what was promised and what happened, kept apart from the store.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use hailer_core::mail::message::Receipt;
use hailer_core::{AgentName, Message, MessageId, RoomName};
use hailer_host::identity::Caller;

use crate::sim::Tick;

/// A message that `send` acknowledged.
pub struct Letter {
    pub id: MessageId,
    pub text: String,
    pub caller: Caller,
    pub from: AgentName,
    pub room: RoomName,
    pub to: Vec<AgentName>,
    /// Those who are owed it as a post.
    pub members: Vec<AgentName>,
    pub has_deadline: bool,
    pub acknowledged: Tick,
    pub withdrawn_from: Vec<AgentName>,
}

impl Letter {
    pub fn is_owed_to(&self, name: &AgentName) -> bool {
        (self.to.contains(name) || self.members.contains(name))
            && !self.withdrawn_from.contains(name)
    }
}

/// One message, written out once for one name.
pub struct Handover {
    pub to: AgentName,
    pub id: MessageId,
    /// The model took a step with it.
    pub heard: bool,
    /// A crash, a lost turn or a change of session excuses another hand-over.
    pub may_repeat: bool,
}

#[derive(Default)]
pub struct Name {
    /// Since when it has been in its rooms beyond doubt.
    pub member_since: Option<Tick>,
    /// When it may last have changed sessions, and how many such changes are under way.
    pub moved: Tick,
    pub moving: u32,
    /// Its wakes since its hold was last lifted, by a clock that jumps forward but not back.
    pub wakes: Vec<Duration>,
}

#[derive(Default)]
pub struct Ledger {
    /// When the sending of each text began, acknowledged or not.
    pub begun: BTreeMap<String, Tick>,
    pub letters: Vec<Letter>,
    pub handovers: Vec<Handover>,
    pub doorbells: BTreeSet<String>,
    pub daemon_runs: Vec<Tick>,
    /// Another machine shares the room `general`.
    pub is_linked: bool,
    pub watching: crate::watching::Watching,
    pub supervised: crate::supervision::Orders,
    pub calls: crate::calls::Calls,
    /// The text of each schedule, whom it is for, and when it was made.
    pub scheduled: Vec<(String, AgentName, Tick)>,
    /// What `prune` has deleted, as it last stood.
    pub pruned: Vec<(Message, Vec<Receipt>)>,
    names: BTreeMap<AgentName, Name>,
}

impl Ledger {
    pub fn name(&mut self, name: &AgentName) -> &mut Name {
        self.names.entry(name.clone()).or_default()
    }

    pub fn members_since(&self, tick: Tick) -> impl Iterator<Item = &AgentName> {
        let members = self.names.iter();
        members.filter(move |(_, name)| name.member_since.is_some_and(|at| at < tick)).map(|m| m.0)
    }

    pub fn moved_since(&self, name: &AgentName, tick: Tick) -> bool {
        self.names.get(name).is_some_and(|name| name.moving > 0 || name.moved > tick)
    }

    /// Returns its number.
    pub fn add_handover(&mut self, to: &AgentName, id: &MessageId, may_repeat: bool) -> usize {
        self.handovers.push(Handover { to: to.clone(), id: id.clone(), heard: false, may_repeat });
        self.handovers.len() - 1
    }

    /// The hand-overs of a message to a name, oldest first.
    pub fn handed(&self, to: &AgentName, id: &MessageId) -> impl Iterator<Item = &Handover> {
        self.handovers.iter().filter(move |handover| handover.id == *id && handover.to == *to)
    }

    pub fn was_handed(&self, to: &AgentName, id: &MessageId) -> bool {
        self.handed(to, id).next().is_some()
    }

    pub fn was_heard(&self, to: &AgentName, id: &MessageId) -> bool {
        self.handed(to, id).any(|handover| handover.heard)
    }
}
