//! The real world.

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
use tracing::warn;

use super::{Clients, Desk, Terminals, World};
use crate::adapter::{Report, Target};
use crate::conversation::Places;
use crate::headless::{self, RunRequest};
use crate::home::Home;
use crate::injector::Injector;
use crate::journal::Since;
use crate::os::process;
use crate::registry::{ADAPTERS, adapter};
use crate::terminal::typist::{Objection, Typist};
use crate::terminal::{self, OwnedPane};
use crate::{daemon, presence};

fn typist<'a>(session: &'a Session, config: &'a Config) -> Result<Typist<'a>, Objection> {
    Ok(Typist { pane: OwnedPane::prove(session)?, config, force: false })
}

/// The result of a look at a terminal, unless that is slow.
fn briefly<T: Send + 'static>(
    config: &Config,
    look: impl FnOnce() -> T + Send + 'static,
) -> Option<T> {
    let (sender, receiver) = std::sync::mpsc::channel();
    std::thread::Builder::new().spawn(move || sender.send(look())).ok()?;
    receiver.recv_timeout(config.typing_glance).ok()
}

/// This machine.
pub struct Machine;

impl World for Machine {
    fn now(&self) -> Timestamp {
        // The store keeps microseconds, and a time must equal itself when it is read back.
        let now = Timestamp::now();
        Timestamp::from_microsecond(now.as_microsecond()).unwrap_or(now)
    }

    fn random(&self) -> u64 {
        getrandom::u64().unwrap_or_else(|_| Timestamp::now().as_nanosecond() as u64)
    }

    fn in_sandbox(&self) -> bool {
        ADAPTERS.iter().any(|adapter| adapter.in_sandbox())
    }

    fn start_daemon(&self, home: &Home) -> Result<(), Refusal> {
        daemon::start(home)
    }

    fn start_runner(&self, home: &Home, run_request: RunRequest) -> Result<(), Refusal> {
        headless::start_runner(home, run_request)
    }

    fn send_deferred_action(
        &self,
        home: &Home,
        deferred_action: &serde_json::Value,
    ) -> Result<(), Refusal> {
        crate::launch::send_deferred_action(home, deferred_action)
    }

    fn check(&self, home: &Home, condition: &Condition, config: &Config) -> CheckResult {
        crate::checks::check(home, condition, config)
    }
}

impl Clients for Machine {
    fn named_windows(&self, home: &Home) -> Vec<crate::identity::NamedWindow> {
        crate::identity::named_windows(home)
    }

    fn liveness(&self, session: &Session) -> Liveness {
        session.process.as_ref().map_or(Liveness::Unseen, process::liveness)
    }

    fn dialog(&self, home: &Home, session: &Session) -> Result<Option<Dialog>, Refusal> {
        adapter(session.key.client).dialogs().open(home, session)
    }

    fn answer_dialog(
        &self,
        home: &Home,
        session: &Session,
        dialog: &Dialog,
        answer: &Answer,
    ) -> Result<(), Refusal> {
        adapter(session.key.client).dialogs().answer(home, session, dialog, answer)
    }

    fn report(&self, session: &Session) -> Report {
        adapter(session.key.client).observe(session)
    }

    fn routes(&self, target: Target) -> Vec<Offer> {
        let adapter = adapter(target.session.key.client);
        let routes = adapter.routes().iter();
        let mut offers: Vec<Offer> = routes
            .map(|route| Offer {
                route: route.route(),
                closed: route.check(target).err().map(|it| it.message),
            })
            .collect();
        if adapter.tui().is_some() {
            let is_last_hope = offers.iter().all(|offer| offer.closed.is_some());
            let closed = match terminal::could_type(target.session) {
                // A terminal is asked only when no other route is open.
                Ok(false) if is_last_hope && !self.in_sandbox() => {
                    let session = target.session.clone();
                    briefly(&Config::default(), move || OwnedPane::prove(&session).err()).flatten()
                }
                could => could.err(),
            };
            offers.push(Offer { route: Route::Typed, closed: closed.map(|why| why.message) });
        }
        offers
    }

    fn ring(&self, target: Target, route: Route, doorbell: &str) -> Result<(), Refusal> {
        let routes = adapter(target.session.key.client).routes();
        let way = routes.iter().find(|way| way.route() == route);
        way.ok_or_else(|| refusal!(Unreachable, "its client has no {route} route"))?
            .ring(target, doorbell)
    }

    fn injector(&self, client: Client) -> Option<&'static dyn Injector> {
        adapter(client).injector()
    }

    fn record_end(&self, session: &Session) -> u64 {
        adapter(session.key.client).record_end(session)
    }

    fn turn_record(&self, session: &Session, from: u64, id: &MessageId) -> TurnRecord {
        adapter(session.key.client).turn_record(session, from, id)
    }

    fn record_since(&self, session: &Session, from: u64) -> Option<Vec<Entry>> {
        adapter(session.key.client).record_since(session, from)
    }

    fn news(&self, session: &Session, since: Since) -> TranscriptUpdate {
        adapter(session.key.client).news(session, since).unwrap_or_default()
    }

    fn conversation(&self, session: &Session) -> Result<Vec<conversation::Entry>, Refusal> {
        let mut entries = adapter(session.key.client).conversations().entries(session)?;
        entries.retain(|entry| entry.tool.is_some() || !entry.text.trim().is_empty());
        Ok(entries)
    }

    fn model_calls(&self, session: &Session, places: &mut Places) -> Vec<ModelCall> {
        let mut calls = adapter(session.key.client).conversations().calls(session, places);
        calls.retain(|call| call.tokens.total() > 0);
        calls
    }

    fn note_launch(&self, home: &Home, name: &AgentName, session: &Session) {
        if !self.in_sandbox()
            && let Some(launch_spec) = crate::launch::LaunchSpec::of(home, name, session)
            && let Err(fault) = launch_spec.note(home, name)
        {
            warn!(target: "launch", "{fault}");
        }
    }

    fn find_client(&self, client: Client) -> Option<PathBuf> {
        crate::launch::find_program(client.as_str(), &Default::default())
    }

    fn is_open(&self, session: &Session) -> bool {
        adapter(session.key.client).is_open(session)
    }

    fn has_stop_hook(&self, session: &Session) -> bool {
        let project = crate::project::checkout(&session.cwd);
        let checked = adapter(session.key.client).check_setup(&session.client_dir, Some(&project));
        !checked.iter().any(|finding| finding.stops_hook("Stop"))
    }
}

impl Terminals for Machine {
    fn sight(&self, session: &Session, liveness: Liveness, config: &Config) -> Sight {
        if self.in_sandbox() {
            return Sight::Nothing;
        }
        // No terminal is asked about a client that has gone.
        if liveness == Liveness::Gone {
            return terminal::sight(session, liveness);
        }
        let session = session.clone();
        briefly(config, move || terminal::sight(&session, liveness)).unwrap_or_default()
    }

    fn shown(&self, session: &Session, config: &Config) -> Option<Shown> {
        let (session, quiet) = (session.clone(), config.typing_keyboard_quiet);
        briefly(config, move || {
            let pane = OwnedPane::prove(&session).ok()?;
            let view = pane.view(0).ok()?;
            let input = pane.read(&view.screen).input;
            let input = input.filter(|_| view.last_key.is_none_or(|age| age >= quiet));
            Some(Shown { lines: view.screen.history().to_vec(), input, error: None })
        })?
    }

    fn glance(&self, target: Target, config: &Config) -> Option<String> {
        let (session, own_config) = (target.session.clone(), config.clone());
        let look = move || typist(&session, &own_config).and_then(|typist| typist.glance()).err();
        briefly(config, look).flatten().map(|objection| objection.to_string())
    }

    fn watch(&self, target: Target, config: &Config) -> Result<(), Refusal> {
        let watched = typist(target.session, config).and_then(|typist| typist.watch());
        watched.map_err(|objection| refusal!(NotNow, "{objection}"))
    }

    fn type_line(
        &self,
        target: Target,
        line: &str,
        config: &Config,
        wanted: &mut dyn FnMut() -> bool,
    ) -> Result<(), Unsent> {
        typist(target.session, config)?.submit(line, wanted)
    }

    fn take_back(&self, session: &Session, line: &str, config: &Config) -> bool {
        typist(session, config).map_or(true, |typist| typist.take_back(line))
    }
}

impl Desk for Machine {
    fn keyboards(&self, home: &Home) -> Vec<Reading> {
        presence::readings(home)
    }

    fn presence_override(&self) -> Option<Forced> {
        presence::forced().ok().flatten()
    }

    fn note_desk(&self, home: &Home) {
        presence::Desk::note(home);
    }
}
