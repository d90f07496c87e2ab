//! The world as hailer sees it. Any call into it may be where the caller dies, or where others get ahead.

use std::rc::{Rc, Weak};

use hailer_core::agent::conversation;
use hailer_core::agent::session::{Session, TurnRecord};
use hailer_core::agent::status::{Liveness, Sight, Source, State, Status};
use hailer_core::agent::usage::ModelCall;
use hailer_core::human::presence::{Forced, Reading};
use hailer_core::human::watchdog::{CheckResult, Condition};
use hailer_core::mail::printed::Entry;
use hailer_core::need::dialog::{Answer, Dialog};
use hailer_core::wake::typing::Unsent;
use hailer_core::wake::{Offer, Route};
use hailer_core::watch::detector::TranscriptUpdate;
use hailer_core::watch::patterns::Shown;
use hailer_core::{AgentName, Config, MessageId, Refusal, Timestamp, refusal};
use hailer_host::adapter::{Report, Target};
use hailer_host::clients::opencode;
use hailer_host::conversation::Places;
use hailer_host::headless::RunRequest;
use hailer_host::home::Home;
use hailer_host::injector::Injector;
use hailer_host::journal::Since;
use hailer_host::world::{Clients, Desk, Terminals, World};

use crate::client::{Activity, Client, Conduct, ROUTES};
use crate::invariants;
use crate::sim::Sim;

pub struct Outside(pub Weak<Sim>);

impl Outside {
    /// Answers a call. Others may act before the answer is made, and before the caller has it.
    pub fn answer<T>(&self, answer: impl FnOnce(&Sim) -> T) -> T {
        let sim = self.0.upgrade().unwrap();
        sim.hazard();
        let answer = answer(&sim);
        sim.hazard();
        answer
    }
}

impl Sim {
    fn hazard(&self) {
        let fuse = self.fuse.replace(self.fuse.get().and_then(|left| left.checked_sub(1)));
        if fuse == Some(0) || self.fault(500) {
            self.crash(match self.store_is_locked() {
                true => "crash under the write lock",
                false => "crash outside the write lock",
            });
        }
        if self.fault(40) {
            self.interleave();
        }
    }

    pub fn process_of(&self, session: &Session) -> Rc<Client> {
        self.clients.borrow()[session.process.as_ref().unwrap().pid as usize].clone()
    }

    fn take_ring(&self, session: &Session, route: Route, doorbell: &str) -> Result<(), Refusal> {
        let client = self.process_of(session);
        self.note(format_args!("ring {client} by {route}: {doorbell}"));
        invariants::ring_is_proper(self, &client, session, doorbell);
        self.ring_spares_a_limit(&client, *self.calls.borrow().last().unwrap());
        if client.is(Activity::Gone) || !runs(&client, session) {
            return Err(refusal!(Unreachable, "its session has just gone"));
        }
        let (case, delay) = match conduct(&client, route) {
            Conduct::Closed | Conduct::Refuses => {
                self.met("ring refused");
                return Err(refusal!(Unreachable, "refused"));
            }
            Conduct::Works => ("ring works", Some(self.millis(1..50))),
            Conduct::Late => ("ring late", Some(self.millis(3000..30_000))),
            Conduct::Lies => ("ring lies", None),
        };
        self.met(case);
        if route == Route::Typed {
            self.met("typed");
        }
        client.was_rung.set(true);
        client.doorbells.borrow_mut().extend(delay.map(|delay| self.tick() + delay));
        invariants::wake_is_within_budget(self, &client.name);
        Ok(())
    }
}

/// False once the process has gone on to another conversation.
fn runs(client: &Client, session: &Session) -> bool {
    *client.id.borrow() == session.key.id
}

fn conduct(client: &Client, route: Route) -> Conduct {
    client.routes.get()[ROUTES.iter().position(|&known| known == route).unwrap()]
}

impl World for Outside {
    fn now(&self) -> Timestamp {
        self.answer(Sim::now)
    }

    fn random(&self) -> u64 {
        self.answer(|sim| sim.rng.borrow_mut().u64(..))
    }

    fn in_sandbox(&self) -> bool {
        self.answer(|_| false)
    }

    fn start_daemon(&self, _: &Home) -> Result<(), Refusal> {
        self.answer(|_| Err(refusal!(Unreachable, "it is down for a spell")))
    }

    fn start_runner(&self, _: &Home, run_request: RunRequest) -> Result<(), Refusal> {
        self.answer(|sim| sim.start_runner(run_request))
            .map_err(|why| refusal!(NotStarted, "{why}"))
    }

    fn send_deferred_action(
        &self,
        _: &Home,
        deferred_action: &serde_json::Value,
    ) -> Result<(), Refusal> {
        self.answer(|sim| sim.take_deferred_action(deferred_action));
        Ok(())
    }

    fn check(&self, _: &Home, _: &Condition, _: &Config) -> CheckResult {
        self.answer(Sim::finding)
    }
}

impl Clients for Outside {
    fn named_windows(&self, _home: &Home) -> Vec<hailer_host::identity::NamedWindow> {
        Vec::new()
    }

    fn liveness(&self, session: &Session) -> Liveness {
        let gone = self.answer(|sim| sim.process_of(session).is(Activity::Gone));
        if gone { Liveness::Gone } else { Liveness::Alive }
    }

    fn report(&self, session: &Session) -> Report {
        self.answer(|sim| {
            let client = sim.process_of(session);
            let state = match client.activity.get() {
                _ if !client.reports_status || !runs(&client, session) => None,
                Activity::Gone => None,
                Activity::Idle => Some(State::Idle),
                Activity::AtDialog => Some(State::Waiting),
                Activity::Thinking | Activity::InTool | Activity::Ending => Some(State::Busy),
            };
            let status =
                |state| Status::new(state, Source::SessionRecord, Some(client.since.get()));
            Report { status: state.map(status), ..Report::default() }
        })
    }

    /// A dead process's routes still look open, as its socket would, so hailer itself must know better.
    fn routes(&self, target: Target) -> Vec<Offer> {
        self.answer(|sim| {
            let client = sim.process_of(target.session);
            let offer = |route| {
                let open =
                    runs(&client, target.session) && conduct(&client, route) != Conduct::Closed;
                Offer { route, closed: (!open).then(|| "closed".to_owned()) }
            };
            ROUTES.map(offer).into()
        })
    }

    fn ring(&self, target: Target, route: Route, doorbell: &str) -> Result<(), Refusal> {
        self.answer(|sim| sim.take_ring(target.session, route, doorbell))
    }

    fn injector(&self, client: hailer_core::Client) -> Option<&'static dyn Injector> {
        (client == opencode::CLIENT).then_some(&crate::injections::Porter)
    }

    fn dialog(&self, _: &Home, _: &Session) -> Result<Option<Dialog>, Refusal> {
        Ok(None)
    }

    fn answer_dialog(&self, _: &Home, _: &Session, _: &Dialog, _: &Answer) -> Result<(), Refusal> {
        unreachable!("no dialog was offered")
    }

    fn record_end(&self, session: &Session) -> u64 {
        self.answer(|sim| sim.transcripts.borrow()[&session.key.id].lines.len() as u64)
    }

    fn turn_record(&self, session: &Session, from: u64, id: &MessageId) -> TurnRecord {
        self.answer(|sim| sim.transcripts.borrow()[&session.key.id].judge(from as usize, id))
    }

    fn record_since(&self, _session: &Session, _from: u64) -> Option<Vec<Entry>> {
        None
    }

    /// With no hooks, its record is its only sign of life.
    fn conversation(&self, _: &Session) -> Result<Vec<conversation::Entry>, Refusal> {
        Ok(Vec::new())
    }

    fn model_calls(&self, _: &Session, _: &mut Places) -> Vec<ModelCall> {
        Vec::new()
    }

    fn news(&self, session: &Session, _: Since) -> TranscriptUpdate {
        let client = self.answer(|sim| sim.process_of(session));
        TranscriptUpdate {
            written_at: (!client.has_hooks()).then(|| client.since.get()),
            ..TranscriptUpdate::default()
        }
    }

    fn note_launch(&self, _home: &Home, _name: &AgentName, _session: &Session) {}

    fn find_client(&self, client: hailer_core::Client) -> Option<std::path::PathBuf> {
        Some(client.as_str().into())
    }

    fn is_open(&self, session: &Session) -> bool {
        let has_it = |client: &Rc<Client>| !client.is(Activity::Gone) && runs(client, session);
        self.answer(|sim| sim.clients.borrow().iter().any(has_it))
    }

    fn has_stop_hook(&self, _session: &Session) -> bool {
        true
    }
}

impl Terminals for Outside {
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

impl Desk for Outside {
    fn keyboards(&self, _: &Home) -> Vec<Reading> {
        self.answer(Sim::keyboards)
    }

    fn presence_override(&self) -> Option<Forced> {
        None
    }

    fn note_desk(&self, _home: &Home) {}
}
