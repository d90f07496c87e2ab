//! Everything outside the home that the operations depend on, behind one trait that a simulation can replace.

use std::path::PathBuf;

use hailer_core::detector::TranscriptUpdate;
use hailer_core::patterns::Shown;
use hailer_core::presence::{Forced, Reading};
use hailer_core::printed::Entry;
use hailer_core::session::{Client, Session, TurnRecord};
use hailer_core::status::{Liveness, Sight};
use hailer_core::typing::Unsent;
use hailer_core::wake::{Offer, Route};
use hailer_core::watchdog::{CheckResult, Condition};
use hailer_core::{AgentName, Config, MessageId, Refusal, Timestamp};

use crate::adapter::{Report, Target};
use crate::headless::{self, RunRequest};
use crate::home::Home;
use crate::injector::Injector;
use crate::journal::Since;
use crate::os::process;
use crate::registry::{ADAPTERS, adapter};
use crate::terminal::typist::{Objection, Typist};
use crate::terminal::{self, OwnedPane};
use crate::{daemon, presence};

pub trait World {
    fn now(&self) -> Timestamp;

    fn random(&self) -> u64;

    /// True where processes and sockets are hidden, so that ringing must be left to the daemon.
    fn in_sandbox(&self) -> bool;

    fn liveness(&self, session: &Session) -> Liveness;

    fn report(&self, session: &Session) -> Report;

    fn routes(&self, target: Target) -> Vec<Offer>;

    fn ring(&self, target: Target, route: Route, doorbell: &str) -> Result<(), String>;

    /// The way to hand a client the mail itself, if it has no hooks.
    fn injector(&self, _client: Client) -> Option<&'static dyn Injector> {
        None
    }

    fn record_end(&self, session: &Session) -> u64;

    fn turn_record(&self, session: &Session, from: u64, id: &MessageId) -> TurnRecord;

    /// The session's record from `from` on; `None` if it has no way to show what a command printed.
    fn record_since(&self, _session: &Session, _from: u64) -> Option<Vec<Entry>> {
        None
    }

    fn start_daemon(&self, home: &Home) -> Result<(), String>;

    /// Takes down how a session that has just got its name was launched.
    fn note_launch(&self, _home: &Home, _name: &AgentName, _session: &Session) {}

    /// Rings by the run route.
    fn start_runner(&self, _home: &Home, _run_request: RunRequest) -> Result<(), String> {
        Err("no run can be started here".to_owned())
    }

    /// Has a detached hailer start, replace or stop an agent.
    fn send_deferred_action(
        &self,
        home: &Home,
        deferred_action: &serde_json::Value,
    ) -> Result<(), Refusal> {
        crate::launch::send_deferred_action(home, deferred_action)
    }

    /// Where a client is installed.
    fn find_client(&self, client: Client) -> Option<PathBuf> {
        crate::launch::find_program(client.as_str(), &Default::default())
    }

    /// True if some process still has the conversation of a session that counts as gone.
    fn is_open(&self, _session: &Session) -> bool {
        false
    }

    /// False if the session's settings are known to lack hailer's Stop hook.
    fn has_stop_hook(&self, _session: &Session) -> bool {
        true
    }

    /// When the human last touched each keyboard that can be read. It may take seconds.
    fn keyboards(&self, _home: &Home) -> Vec<Reading> {
        Vec::new()
    }

    /// This process's override of the human's presence.
    fn presence_override(&self) -> Option<Forced> {
        None
    }

    /// Puts the way to this process's desktop on record, for the daemon.
    fn note_desk(&self, _home: &Home) {}

    /// A watchdog's look at a command, a process or a file. It may take as long as a check may.
    fn check(&self, _home: &Home, _condition: &Condition, _config: &Config) -> CheckResult {
        CheckResult::NotYet
    }

    /// What its terminal tells of a session on which its client is silent.
    fn sight(&self, _session: &Session, _liveness: Liveness, _config: &Config) -> Sight {
        Sight::Nothing
    }

    /// What its client's record has gained for the event log.
    fn news(&self, _session: &Session, _since: Since) -> TranscriptUpdate {
        TranscriptUpdate::default()
    }

    /// Its screen, if one quick look can prove and read it.
    fn shown(&self, _session: &Session, _config: &Config) -> Option<Shown> {
        None
    }

    /// The objection to typing that one quick look finds, if any.
    fn glance(&self, _target: Target, _config: &Config) -> Option<String> {
        None
    }

    /// Watches its terminal for as long as all the guards need.
    fn watch(&self, target: Target, config: &Config) -> Result<(), String> {
        self.glance(target, config).map_or(Ok(()), Err)
    }

    /// Types a line and submits it, unless it has ceased to be `wanted`.
    fn type_line(
        &self,
        target: Target,
        line: &str,
        _config: &Config,
        _wanted: &mut dyn FnMut() -> bool,
    ) -> Result<(), Unsent> {
        self.ring(target, Route::Typed, line).map_err(Unsent::Failed)
    }

    /// Erases a line that was not submitted. False if that has to wait.
    fn take_back(&self, _session: &Session, _line: &str, _config: &Config) -> bool {
        true
    }
}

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

    fn liveness(&self, session: &Session) -> Liveness {
        session.process.as_ref().map_or(Liveness::Unseen, process::liveness)
    }

    fn report(&self, session: &Session) -> Report {
        adapter(session.key.client).observe(session)
    }

    fn routes(&self, target: Target) -> Vec<Offer> {
        let adapter = adapter(target.session.key.client);
        let routes = adapter.routes().iter();
        let mut offers: Vec<Offer> = routes
            .map(|route| Offer { route: route.route(), closed: route.check(target).err() })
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

    fn ring(&self, target: Target, route: Route, doorbell: &str) -> Result<(), String> {
        let routes = adapter(target.session.key.client).routes();
        let way = routes.iter().find(|way| way.route() == route);
        way.ok_or_else(|| format!("its client has no {route} route"))?.ring(target, doorbell)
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

    fn start_daemon(&self, home: &Home) -> Result<(), String> {
        daemon::start(home)
    }

    fn note_launch(&self, home: &Home, name: &AgentName, session: &Session) {
        if !self.in_sandbox()
            && let Some(launch_spec) = crate::launch::LaunchSpec::of(home, name, session)
            && let Err(fault) = launch_spec.note(home, name)
        {
            home.log("recipe", &fault);
        }
    }

    fn start_runner(&self, home: &Home, run_request: RunRequest) -> Result<(), String> {
        headless::start_runner(home, run_request)
    }

    fn is_open(&self, session: &Session) -> bool {
        adapter(session.key.client).is_open(session)
    }

    fn has_stop_hook(&self, session: &Session) -> bool {
        let project = crate::project::checkout(&session.cwd);
        let checked = adapter(session.key.client).check_setup(&session.client_dir, Some(&project));
        !checked.iter().any(|finding| finding.stops_hook("Stop"))
    }

    fn keyboards(&self, home: &Home) -> Vec<Reading> {
        presence::readings(home)
    }

    fn note_desk(&self, home: &Home) {
        presence::Desk::note(home);
    }

    fn presence_override(&self) -> Option<Forced> {
        presence::forced().ok().flatten()
    }

    fn check(&self, home: &Home, condition: &Condition, config: &Config) -> CheckResult {
        crate::checks::check(home, condition, config)
    }

    fn sight(&self, session: &Session, liveness: Liveness, config: &Config) -> Sight {
        if self.in_sandbox() {
            return Sight::Nothing;
        }
        let session = session.clone();
        briefly(config, move || terminal::sight(&session, liveness)).unwrap_or_default()
    }

    fn news(&self, session: &Session, since: Since) -> TranscriptUpdate {
        adapter(session.key.client).news(session, since).unwrap_or_default()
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

    fn watch(&self, target: Target, config: &Config) -> Result<(), String> {
        let watched = typist(target.session, config).and_then(|typist| typist.watch());
        watched.map_err(|objection| objection.to_string())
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
