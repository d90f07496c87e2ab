//! Decides how to get an agent's attention for its directed mail, and says why.

pub mod budget;
#[cfg(test)]
mod tests;
pub mod typing;
mod wording;

use std::time::Duration;

use jiff::Timestamp;
use serde::Serialize;

use crate::agent::status::{Source, State, Status};
use crate::mail::deadline::Pending;
use crate::time::between;
use crate::wake::budget::{Allowance, Hold};
use crate::wake::typing::Typing;
use crate::worker::run::Delay;
use crate::{Config, MachineName};

words! {
    /// A way to wake a session.
    pub enum Route {
        /// The session's own inbox socket.
        Inbox = "inbox",
        /// A request to the client's app server.
        AppServer = "app-server",
        /// The client's own command for queueing a prompt.
        Queue = "queue",
        /// The HTTP API of the client's service.
        Api = "api",
        /// hailer's plugin in the client.
        Plugin = "plugin",
        /// A guarded line typed into its terminal.
        Typed = "typed",
        /// A headless run, for a teammate or a name that wakes on message.
        Run = "run",
    }
}

/// One of an agent's routes.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, serde::Deserialize)]
pub struct Offer {
    pub route: Route,
    /// Why it cannot be used, if it cannot.
    pub closed: Option<String>,
}

/// An agent as it is seen now.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Observed {
    pub status: Status,
    /// Best first.
    pub routes: Vec<Offer>,
    /// When the Stop hook let go of a turn that the client still calls running. No further hook will look.
    #[serde(skip)]
    pub turn_ended_at: Option<Timestamp>,
    #[serde(skip)]
    pub prompted_at: Option<Timestamp>,
    #[serde(skip)]
    pub typing: Typing,
}

impl Observed {
    /// An agent with nothing to ring.
    pub fn bare(status: Status) -> Self {
        let typing = Typing::default();
        Self { status, routes: Vec::new(), turn_ended_at: None, prompted_at: None, typing }
    }

    pub fn open_routes(&self) -> impl Iterator<Item = Route> {
        self.routes.iter().filter(|offer| offer.closed.is_none()).map(|offer| offer.route)
    }

    /// Why no route is open.
    pub fn why_closed(&self) -> String {
        let mut reasons: Vec<_> =
            self.routes.iter().filter_map(|offer| offer.closed.clone()).collect();
        reasons.dedup();
        if reasons.is_empty() { "it has no wake route".to_owned() } else { reasons.join("; ") }
    }
}

/// One attempt to wake an agent.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Ring {
    pub route: Route,
    pub at: Timestamp,
    /// Why the route did not take it, if it did not.
    pub error: Option<String>,
}

/// What to do about an agent's mail. It displays as the clause that senders read.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[serde(tag = "action", rename_all = "snake_case")]
pub enum WakePlan {
    /// It is working: a hook hands the mail over after its next tool call.
    LeaveToHook,
    /// It is blocked in a wait, which returns the mail.
    LeaveToWait,
    Paused,
    /// Its last hook has looked, and it is rung once it is idle.
    AwaitTurnEnd,
    Ring {
        route: Route,
        confirm_by: Timestamp,
    },
    /// A ring is out, and whatever hook it brings takes this mail too.
    AwaitRing {
        route: Route,
        confirm_by: Timestamp,
    },
    AwaitDialog {
        detail: Option<String>,
    },
    /// The run route is next.
    AwaitRun {
        why: Delay,
    },
    /// The typed route is next. The daemon tries it `at` that time; `why` is what stopped its last try.
    AwaitTyping {
        /// What came of the routes before it.
        after: Option<String>,
        why: Option<String>,
        at: Timestamp,
    },
    /// Its own machine rings it, and reports back. `status` is what that last said of it.
    OverLink {
        machine: MachineName,
        status: Status,
        /// Its mail starts runs there.
        runs: bool,
        #[serde(skip)]
        hopeful: bool,
    },
    LinkDown {
        why: String,
    },
    Held(Hold),
    /// It is supervised and has hit a usage limit, so a turn would only fail.
    Limited {
        until: Timestamp,
    },
    Gone {
        status: Status,
    },
    NoRoute {
        why: String,
    },
    /// Every route has had its rings, but for any that refused one and is tried again at `retry_at`.
    Unanswered {
        rings: usize,
        route: Route,
        error: Option<String>,
        retry_at: Option<Timestamp>,
    },
}

/// Plans for `mail` (not empty, oldest first), given the rings since the agent last took any.
pub fn plan_wake(
    agent: &Observed,
    mail: &[Pending],
    rings: &[Ring],
    allowance: Allowance,
    config: &Config,
    now: Timestamp,
) -> WakePlan {
    match (agent.status.state, agent.turn_ended_at) {
        (state, _) if state.is_gone() => return WakePlan::Gone { status: agent.status.clone() },
        (State::Waiting, _) => {
            return WakePlan::AwaitDialog { detail: agent.status.detail.clone() };
        }
        (State::Busy, None) => return WakePlan::LeaveToHook,
        // Past that moment only background work keeps it busy, and a ring reaches it as if idle.
        (State::Busy, Some(ended)) if between(ended, now) < config.wake_turn_end => {
            return WakePlan::AwaitTurnEnd;
        }
        _ => {}
    }
    let patience = patience(mail, config);
    if let Some(last) = rings.last().filter(|last| last.error.is_none() && now < last.at + patience)
    {
        return WakePlan::AwaitRing { route: last.route, confirm_by: last.at + patience };
    }
    // Mail that has been reported has had its rings; newer mail earns the ladder afresh.
    let lead = mail.iter().find(|mail| !mail.reported).or(mail.last());
    let tried: Vec<_> =
        rings.iter().filter(|ring| lead.is_none_or(|m| ring.at >= m.queued_at)).collect();
    let ready_at = |route: Route| {
        let own: Vec<_> = tried.iter().filter(|ring| ring.route == route).collect();
        (own.len() < config.wake_rings as usize)
            .then(|| own.last().map_or(now, |ring| ring.at + patience))
    };
    let next = agent.open_routes().find(|&route| ready_at(route).is_some_and(|at| at <= now));
    match (next, tried.last(), allowance) {
        (Some(_), _, Allowance::Spent(hold) | Allowance::Held(hold)) => WakePlan::Held(hold),
        (Some(route), ..) => WakePlan::Ring { route, confirm_by: now + patience },
        (None, Some(last), _) => WakePlan::Unanswered {
            rings: tried.len(),
            route: last.route,
            error: last.error.clone(),
            retry_at: agent.open_routes().filter_map(ready_at).min(),
        },
        (None, None, _) => WakePlan::NoRoute { why: agent.why_closed() },
    }
}

/// How long a ring may go unanswered: less than usual if a deadline would come before the last ring.
fn patience(mail: &[Pending], config: &Config) -> Duration {
    const SHORTEST: Duration = Duration::from_millis(250);
    let shortest_span = mail.iter().filter(|mail| !mail.reported).map(Pending::span).min();
    let share = shortest_span.map_or(Duration::MAX, |span| span / (config.wake_rings + 1));
    config.wake_confirm.min(share.max(SHORTEST))
}

impl WakePlan {
    /// The plan for an agent on a machine whose link is up.
    pub fn over_link(machine: MachineName, agent: &Observed) -> Self {
        let status = agent.status.clone();
        // A name with no session may be a script's, between two waits.
        let is_gone = status.state.is_gone() && status.source != Source::Registry;
        let runs = agent.open_routes().any(|route| route == Route::Run);
        let hopeful = runs || !(is_gone || status.state == State::Waiting);
        Self::OverLink { machine, status, runs, hopeful }
    }

    /// When to plan again even if nothing is heard from the agent.
    pub fn look_again(
        &self,
        mail: &[Pending],
        config: &Config,
        now: Timestamp,
    ) -> Option<Timestamp> {
        // No hook tells of Escape or of a dismissed dialog, so those are looked for, ever more slowly.
        let waited = mail.last().map_or(Duration::ZERO, |mail| between(mail.queued_at, now));
        let soon = now + (waited / 4).max(Duration::from_millis(100)).min(config.wake_recheck);
        match self {
            Self::Ring { confirm_by, .. } | Self::AwaitRing { confirm_by, .. } => Some(*confirm_by),
            Self::LeaveToHook | Self::AwaitTurnEnd | Self::AwaitDialog { .. } => Some(soon),
            Self::AwaitRun { why } => why.until().or(Some(now + config.wake_recheck)),
            Self::AwaitTyping { at, .. } if *at > now => Some(*at),
            Self::AwaitTyping { .. } => Some(now + config.wake_recheck),
            Self::Held(hold) => hold.until,
            Self::Limited { until } => Some(*until),
            Self::OverLink { .. } | Self::LinkDown { .. } => {
                mail.iter().any(|mail| !mail.reported).then(|| now + config.link_beat)
            }
            Self::NoRoute { .. } => mail.iter().any(|mail| !mail.reported).then_some(soon),
            Self::Unanswered { retry_at, .. } => *retry_at,
            Self::LeaveToWait | Self::Paused | Self::Gone { .. } => None,
        }
    }

    /// True if the mail is on its way with no help from anyone.
    pub fn is_hopeful(&self) -> bool {
        use WakePlan::{AwaitRing, AwaitTurnEnd, LeaveToHook, Ring};
        matches!(self, LeaveToHook | AwaitTurnEnd | Ring { .. } | AwaitRing { .. })
            || matches!(self, Self::OverLink { hopeful: true, .. })
            || matches!(self, Self::LeaveToWait | Self::AwaitTyping { why: None, .. })
            || matches!(self, Self::AwaitRun { why } if why.is_brief())
    }
}
