//! The notes and calls of this wire version. A plain name is on the machine that it describes or acts on.

use hailer_core::mail::exchange::Exchange;
use std::time::Duration;

use hailer_core::link::Level;
use hailer_core::team::result::TaskResult;
use hailer_core::wake::Route;
use hailer_core::wake::typing::Key;
use hailer_core::watch::event::EventKind;
use hailer_core::{AgentName, Kind, MachineName, MessageId, Priority, RoomName};
use serde::{Deserialize, Serialize};

use super::requests::{Respawn, Spawn, Stop};

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[expect(clippy::large_enum_variant, reason = "most notes are mail, and none is kept")]
pub(crate) enum Note {
    Mail(Mail),
    Receipts(Vec<Progress>),
    /// With no name, from those who have yet to read a post.
    Withdraw {
        id: MessageId,
        from: Option<AgentName>,
    },
    Standing(Standing),
    Events(Events),
    /// Asks for what a subscription kept while the link was lost.
    Replay(String),
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Mail {
    pub id: MessageId,
    pub from: AgentName,
    /// Its sender is on a third machine, and this is the room's owner passing it on.
    pub hearsay: bool,
    /// Only a shared room has a meaning on both machines.
    pub room: Option<RoomName>,
    /// The machines that are sent the post directly.
    pub reaches: Vec<MachineName>,
    /// Each recipient, with the time to its deadline unless the mail is quiet.
    pub to: Vec<(AgentName, Option<Duration>)>,
    /// It is in the sender's own human inbox too, and is escalated there.
    pub pages_there: bool,
    pub post: bool,
    /// The post is to start no run.
    pub quiet: bool,
    pub kind: Kind,
    pub priority: Priority,
    pub reply_to: Option<MessageId>,
    pub caused_by: Option<MessageId>,
    pub text: String,
    /// The depth of the run that sent it, or 0, and whether it is that run's result.
    pub run: (u32, bool),
    /// The run of mail between agents that it belongs to.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub exchange: Option<Exchange>,
    /// The agent whose stall this notice tells of.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stalled: Option<AgentName>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub result: Option<Box<TaskResult>>,
}

/// A receipt with no times, which would be by the wrong clock.
#[derive(Serialize, Deserialize)]
pub(crate) struct Progress {
    pub id: MessageId,
    pub to: AgentName,
    pub stage: Stage,
}

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Stage {
    pub rung_by: Option<Route>,
    pub delivered_by: Option<String>,
    pub confirmed: bool,
    pub turn_failed: bool,
    pub answered: bool,
    /// It has no deadline there.
    pub quiet: bool,
    pub cause: Option<String>,
    /// It was not stored, for that cause.
    pub refused: bool,
}

/// All that a machine wants of another until further notice. Each replaces the last.
#[derive(Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Standing {
    pub subscriptions: Vec<Wanted>,
    pub rooms: Vec<Offered>,
}

#[derive(PartialEq, Serialize, Deserialize)]
pub(crate) struct Wanted {
    pub id: String,
    pub watcher: AgentName,
    pub pending: bool,
    pub all: bool,
    pub agents: Vec<AgentName>,
    pub exclude: Vec<AgentName>,
    pub events: Vec<EventKind>,
    pub pattern: Option<String>,
    pub once: bool,
    pub stalled_after: Option<Duration>,
    pub heartbeat: Option<Duration>,
}

/// A room that the sender owns.
#[derive(PartialEq, Serialize, Deserialize)]
pub(crate) struct Offered {
    pub room: RoomName,
    pub machines: Vec<MachineName>,
    /// The receiver's agents on its roster.
    pub duties: Vec<AgentName>,
}

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Events {
    pub subscription: String,
    /// The kind, line and depth of each.
    pub items: Vec<(String, String, u32)>,
    pub dropped: usize,
    /// It answers [`Note::Replay`].
    pub replay: bool,
    pub ended: bool,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Call {
    pub by: AgentName,
    pub ask: Ask,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Ask {
    /// Has the directory sent.
    Who,
    Events(Vec<AgentName>, u32),
    MaySend,
    MayShare(RoomName),
    /// `joined` says whether the caller is a member.
    Room {
        room: RoomName,
        joined: bool,
        deed: Deed,
    },
    Nudge {
        name: AgentName,
        text: Option<String>,
        force: bool,
        typed: bool,
    },
    Screen(AgentName, Option<usize>),
    Type(AgentName, String),
    Keys(AgentName, Vec<Key>),
    Lift(AgentName),
    Unregister(AgentName),
    Spawn(Spawn),
    Respawn(Respawn),
    Stop(Stop),
}

/// What is asked of a shared room's owner. A last string is the coordinator's token.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Deed {
    Roster,
    Enrol,
    Require(Vec<AgentName>, Option<String>),
    Release(Vec<AgentName>, Option<String>),
    Claim(Option<String>),
    Transfer { to: AgentName, title: Option<String>, token: Option<String> },
    Reset,
    Charter(String, Option<String>),
}

impl Ask {
    /// The level that it takes, and its name in a refusal.
    pub fn needs(&self) -> (Level, &'static str) {
        match self {
            Self::Who | Self::Events(..) => (Level::Read, "looking"),
            Self::Room { deed: Deed::Roster, .. } => (Level::Read, "reading a roster"),
            Self::MaySend => (Level::Prompt, "sending mail"),
            Self::MayShare(_) => (Level::Prompt, "sharing a room"),
            Self::Room { .. } => (Level::Prompt, "changing a room"),
            Self::Nudge { force: false, typed: false, .. } => (Level::Prompt, "waking an agent"),
            Self::Nudge { .. } | Self::Type(..) | Self::Keys(..) => (Level::Full, "typing"),
            Self::Screen(..) => (Level::Full, "reading a screen"),
            Self::Spawn(_) | Self::Respawn(_) => (Level::Full, "starting an agent"),
            Self::Stop(_) => (Level::Full, "stopping an agent"),
            Self::Lift(_) => (Level::Full, "lifting a hold"),
            Self::Unregister(_) => (Level::Full, "unregistering an agent"),
        }
    }
}

impl Call {
    /// True for what a sandbox may not do here either. It is sent only with a proof from outside the store.
    pub fn needs_proof(&self) -> bool {
        self.by.is_human()
            || self.ask.needs().0 == Level::Full
            || matches!(self.ask, Ask::Nudge { .. })
    }
}
