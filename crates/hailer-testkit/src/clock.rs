//! A world for the operations that has only a clock, which the test moves, and seeded chance.

use std::cell::{Cell, RefCell};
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
use hailer_core::{AgentName, Client, Config, MessageId, Refusal, Timestamp, refusal};
use hailer_host::adapter::{Report, Target};
use hailer_host::conversation::Places;
use hailer_host::headless::RunRequest;
use hailer_host::home::Home;
use hailer_host::injector::Injector;
use hailer_host::journal::Since;
use hailer_host::world::{Clients, Desk, Terminals, World};

pub struct Clock(pub Cell<Timestamp>, pub RefCell<fastrand::Rng>);

impl World for Clock {
    fn now(&self) -> Timestamp {
        self.0.get()
    }

    fn random(&self) -> u64 {
        self.1.borrow_mut().u64(..)
    }

    fn in_sandbox(&self) -> bool {
        false
    }

    fn start_daemon(&self, _: &Home) -> Result<(), Refusal> {
        Err(refusal!(Unreachable, "the test is the daemon"))
    }

    fn start_runner(&self, _home: &Home, _run_request: RunRequest) -> Result<(), Refusal> {
        Err(refusal!(Unreachable, "no run can be started here"))
    }

    fn send_deferred_action(
        &self,
        home: &Home,
        deferred_action: &serde_json::Value,
    ) -> Result<(), Refusal> {
        hailer_host::launch::send_deferred_action(home, deferred_action)
    }

    fn check(&self, _home: &Home, _condition: &Condition, _config: &Config) -> CheckResult {
        CheckResult::NotYet
    }
}

impl Clients for Clock {
    fn named_windows(&self, _home: &Home) -> Vec<hailer_host::identity::NamedWindow> {
        Vec::new()
    }

    fn liveness(&self, _: &Session) -> Liveness {
        Liveness::Unseen
    }

    fn report(&self, _: &Session) -> Report {
        Report::default()
    }

    fn routes(&self, _: Target) -> Vec<Offer> {
        Vec::new()
    }

    fn ring(&self, _: Target, _: Route, _: &str) -> Result<(), Refusal> {
        Err(refusal!(Unreachable, "there are no sessions"))
    }

    fn injector(&self, _client: Client) -> Option<&'static dyn Injector> {
        None
    }

    fn dialog(&self, _: &Home, _: &Session) -> Result<Option<Dialog>, Refusal> {
        Ok(None)
    }

    fn answer_dialog(&self, _: &Home, _: &Session, _: &Dialog, _: &Answer) -> Result<(), Refusal> {
        unreachable!("no dialog was offered")
    }

    fn record_end(&self, _: &Session) -> u64 {
        0
    }

    fn turn_record(&self, _: &Session, _: u64, _: &MessageId) -> TurnRecord {
        TurnRecord::Silent
    }

    fn record_since(&self, _session: &Session, _from: u64) -> Option<Vec<Entry>> {
        None
    }

    fn news(&self, _session: &Session, _since: Since) -> TranscriptUpdate {
        TranscriptUpdate::default()
    }

    fn conversation(&self, _session: &Session) -> Result<Vec<conversation::Entry>, Refusal> {
        Ok(Vec::new())
    }

    fn model_calls(&self, _session: &Session, _places: &mut Places) -> Vec<ModelCall> {
        Vec::new()
    }

    fn note_launch(&self, _home: &Home, _name: &AgentName, _session: &Session) {}

    fn find_client(&self, client: Client) -> Option<PathBuf> {
        hailer_host::launch::find_program(client.as_str(), &Default::default())
    }

    fn is_open(&self, _session: &Session) -> bool {
        false
    }

    fn has_stop_hook(&self, _session: &Session) -> bool {
        true
    }
}

impl Terminals for Clock {
    fn sight(&self, _session: &Session, _liveness: Liveness, _config: &Config) -> Sight {
        Sight::Nothing
    }

    fn shown(&self, _session: &Session, _config: &Config) -> Option<Shown> {
        None
    }

    fn glance(&self, _target: Target, _config: &Config) -> Option<String> {
        None
    }

    fn watch(&self, target: Target, config: &Config) -> Result<(), Refusal> {
        self.glance(target, config).map_or(Ok(()), |why| Err(refusal!(NotNow, "{why}")))
    }

    fn type_line(
        &self,
        target: Target,
        line: &str,
        _config: &Config,
        _wanted: &mut dyn FnMut() -> bool,
    ) -> Result<(), Unsent> {
        self.ring(target, Route::Typed, line).map_err(|it| Unsent::Failed(it.message))
    }

    fn take_back(&self, _session: &Session, _line: &str, _config: &Config) -> bool {
        true
    }
}

impl Desk for Clock {
    fn keyboards(&self, _home: &Home) -> Vec<Reading> {
        Vec::new()
    }

    fn presence_override(&self) -> Option<Forced> {
        None
    }

    fn note_desk(&self, _home: &Home) {}
}
