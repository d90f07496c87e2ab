//! What an approval lets its agent watch: the subscription that the human was shown, or less.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::Terms;
use crate::watch::event::EventKind;
use crate::{AgentName, MachineName};

/// The terms of an approved subscription, without those that only say when its events are sent.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Allowed {
    /// The subscription's id.
    pub id: String,
    pub once: bool,
    all: bool,
    machine: Option<MachineName>,
    agents: Vec<AgentName>,
    exclude: Vec<AgentName>,
    events: Vec<EventKind>,
    pattern: Option<String>,
    heartbeat: Option<Duration>,
}

impl Allowed {
    pub fn names_mut(&mut self) -> impl Iterator<Item = &mut AgentName> {
        self.agents.iter_mut().chain(&mut self.exclude)
    }

    pub fn of(id: &str, terms: &Terms) -> Self {
        let Terms { all, machine, agents, exclude, pattern, once, heartbeat, .. } = terms.clone();
        let (id, events) = (id.to_owned(), terms.kinds().to_vec());
        Self { id, once, all, machine, agents, exclude, events, pattern, heartbeat }
    }

    pub fn terms(&self) -> Terms {
        let Self { once, all, machine, agents, exclude, events, pattern, heartbeat, .. } =
            self.clone();
        Terms {
            all,
            machine,
            agents,
            exclude,
            events,
            pattern,
            once,
            heartbeat,
            ..Terms::default()
        }
    }

    /// True if the subscription `id` may watch `agent` on those terms, or with no agent, all.
    pub fn covers(&self, id: &str, terms: &Terms, agent: Option<&AgentName>) -> bool {
        let whom = match agent {
            Some(agent) if self.all => !self.exclude.contains(agent),
            Some(agent) => self.agents.contains(agent),
            None => self.all && self.exclude.iter().all(|name| terms.exclude.contains(name)),
        };
        whom && self.machine == terms.machine
            && terms.kinds().iter().all(|kind| self.events.contains(kind))
            && (self.pattern.is_none() || self.pattern == terms.pattern)
            && terms.heartbeat.is_none_or(|asked| self.heartbeat.is_some_and(|it| it <= asked))
            && (!self.once || (terms.once && self.id == id))
    }
}
