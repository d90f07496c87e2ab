//! Who is blocked in a wait, and on what. It is read off their FIFOs, so it is true for exactly as long as they block.

use hailer_core::budget::Allowance;
use hailer_core::session::{Phase, Session};
use hailer_core::status::State;
use hailer_core::{Kind, Timestamp};
use hailer_host::home::Home;
use hailer_host::home::signal::Topic;
use hailer_store::{Agent, AgentId, RoomId, Waiting};

use crate::Result;
use crate::agents::Seen;
use crate::base::work::Work;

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

impl Work<'_> {
    /// A wait that returns to an idle session is a wake like any other. False if the budget holds it.
    pub(crate) fn spend_on_wait(&self, agent: &Agent, session: Option<&Session>) -> Result<bool> {
        let marker = session.map(|session| self.home.marker(&session.key)).transpose()?.flatten();
        let Some(stamp) =
            marker.and_then(|marker| marker.stamp()).filter(|stamp| stamp.phase == Phase::Finished)
        else {
            return Ok(true);
        };
        match self.allowance(agent, stamp.prompted_at)? {
            Allowance::Ample | Allowance::Scarce => {
                Ok(self.add_wake(agent.id, None, self.now).map(|_| true)?)
            }
            Allowance::Spent(hold) => {
                self.begin_hold(agent, hold, &self.waiting(agent.id, u32::MAX)?).map(|()| false)
            }
            Allowance::Held(_) => Ok(false),
        }
    }

    /// Takes out the mail that a blocked wait is about to return, and says when to look at it again.
    /// A wait is the first route, and like any other it gets only so long.
    pub(crate) fn leave_to_waits(
        &self,
        agent: &Agent,
        seen: &Seen,
        mut mail: Vec<Waiting>,
    ) -> Result<(Vec<Waiting>, Option<Timestamp>)> {
        let state = seen.observed.status.state;
        let scopes =
            if mail.is_empty() { Vec::new() } else { scopes(self.home, agent.id, state.is_gone()) };
        let mut again = None;
        for scope in scopes {
            let asked =
                if let Scope::Answer(other) = scope { Some(self.agent(other)?.name) } else { None };
            mail.retain(|mail| {
                let brief =
                    mail.pending.queued_at + self.config.wake_turn_end.min(mail.pending.span() / 4);
                let until = match (scope, mail.kind) {
                    // A wait for all of its tasks returns each result with the last.
                    (Scope::Tasks, Kind::Done | Kind::Failed) if state != State::Idle => {
                        Some(self.now + self.config.task_idle)
                    }
                    (Scope::Tasks, Kind::Question) => Some(brief),
                    (Scope::Answer(_), Kind::Chat) if asked.as_ref() == Some(&mail.from) => {
                        Some(brief)
                    }
                    _ => scope.watches(mail.room).then_some(brief),
                };
                let until = until.filter(|&until| until > self.now);
                again = again.into_iter().chain(until).min();
                until.is_none()
            });
        }
        Ok((mail, again))
    }
}
