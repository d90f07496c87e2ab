//! Everything outside the home that the operations depend on, behind traits that a simulation can replace.

mod machine;

use std::path::PathBuf;

use hailer_core::agent::conversation;
use hailer_core::agent::session::{Session, TurnRecord};
use hailer_core::agent::status::{Liveness, Sight};
use hailer_core::agent::usage::ModelCall;
use hailer_core::human::presence::{Forced, Reading};
use hailer_core::human::watchdog::{CheckResult, Condition};
use hailer_core::mail::printed::Entry;
use hailer_core::need::dialog::{Answer, Dialog};
use hailer_core::wake::typing::Unsent;
use hailer_core::wake::{Offer, Route};
use hailer_core::watch::detector::TranscriptUpdate;
use hailer_core::watch::patterns::Shown;
use hailer_core::{AgentName, Client, Config, MessageId, Refusal, Timestamp};
pub use machine::Machine;

use crate::adapter::{Report, Target};
use crate::conversation::Places;
use crate::headless::RunRequest;
use crate::home::Home;
use crate::identity::NamedWindow;
use crate::injector::Injector;
use crate::journal::Since;

/// The clock, and the processes that hailer starts of its own.
pub trait World: Clients + Terminals + Desk {
    fn now(&self) -> Timestamp;
    fn random(&self) -> u64;
    /// True where processes and sockets are hidden, so that ringing must be left to the daemon.
    fn in_sandbox(&self) -> bool;
    fn start_daemon(&self, home: &Home) -> Result<(), Refusal>;
    /// Rings by the run route.
    fn start_runner(&self, home: &Home, run_request: RunRequest) -> Result<(), Refusal>;
    /// Has a detached hailer start, replace or stop an agent.
    fn send_deferred_action(
        &self,
        home: &Home,
        deferred_action: &serde_json::Value,
    ) -> Result<(), Refusal>;
    /// A watchdog's look at a command, a process or a file. It may take as long as a check may.
    fn check(&self, home: &Home, condition: &Condition, config: &Config) -> CheckResult;
}

/// What the clients say of their sessions, and the ways in that they offer.
pub trait Clients {
    fn liveness(&self, session: &Session) -> Liveness;

    /// The windows that were started with a name, and may have had no prompt yet.
    fn named_windows(&self, home: &Home) -> Vec<NamedWindow>;
    fn report(&self, session: &Session) -> Report;

    /// The dialog that holds it up, if its client says what that asks.
    fn dialog(&self, home: &Home, session: &Session) -> Result<Option<Dialog>, Refusal>;

    fn answer_dialog(
        &self,
        home: &Home,
        session: &Session,
        dialog: &Dialog,
        answer: &Answer,
    ) -> Result<(), Refusal>;
    fn routes(&self, target: Target) -> Vec<Offer>;
    fn ring(&self, target: Target, route: Route, doorbell: &str) -> Result<(), Refusal>;
    /// The way to hand a client the mail itself, if it has no hooks.
    fn injector(&self, client: Client) -> Option<&'static dyn Injector>;
    fn record_end(&self, session: &Session) -> u64;
    fn turn_record(&self, session: &Session, from: u64, id: &MessageId) -> TurnRecord;
    /// The session's record from `from` on; `None` if it has no way to show what a command printed.
    fn record_since(&self, session: &Session, from: u64) -> Option<Vec<Entry>>;
    /// What its client's record has gained for the event log.
    fn news(&self, session: &Session, since: Since) -> TranscriptUpdate;
    /// The whole conversation, from its client's record.
    fn conversation(&self, session: &Session) -> Result<Vec<conversation::Entry>, Refusal>;
    /// Its model calls since `places`, which it moves on.
    fn model_calls(&self, session: &Session, places: &mut Places) -> Vec<ModelCall>;
    /// Takes down how a session that has just got its name was launched.
    fn note_launch(&self, home: &Home, name: &AgentName, session: &Session);
    /// Where a client is installed.
    fn find_client(&self, client: Client) -> Option<PathBuf>;
    /// True if some process still has the conversation of a session that counts as gone.
    fn is_open(&self, session: &Session) -> bool;
    /// False if the session's settings are known to lack hailer's Stop hook.
    fn has_stop_hook(&self, session: &Session) -> bool;
}

/// Looking at a session's terminal, and typing there.
pub trait Terminals {
    /// What its terminal tells of a session on which its client is silent.
    fn sight(&self, session: &Session, liveness: Liveness, config: &Config) -> Sight;
    /// Its screen, if one quick look can prove and read it.
    fn shown(&self, session: &Session, config: &Config) -> Option<Shown>;
    /// The objection to typing that one quick look finds, if any.
    fn glance(&self, target: Target, config: &Config) -> Option<String>;
    /// Watches its terminal for as long as all the guards need.
    fn watch(&self, target: Target, config: &Config) -> Result<(), Refusal>;
    /// Types a line and submits it, unless it has ceased to be `wanted`.
    fn type_line(
        &self,
        target: Target,
        line: &str,
        config: &Config,
        wanted: &mut dyn FnMut() -> bool,
    ) -> Result<(), Unsent>;
    /// Erases a line that was not submitted. False if that has to wait.
    fn take_back(&self, session: &Session, line: &str, config: &Config) -> bool;
}

/// The human's keyboards.
pub trait Desk {
    /// When the human last touched each keyboard that can be read. It may take seconds.
    fn keyboards(&self, home: &Home) -> Vec<Reading>;
    /// This process's override of the human's presence.
    fn presence_override(&self) -> Option<Forced>;
    /// Puts the way to this process's desktop on record, for the daemon.
    fn note_desk(&self, home: &Home);
}
