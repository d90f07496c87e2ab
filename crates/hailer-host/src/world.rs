//! Everything outside the home that the operations depend on, behind one trait that a simulation can replace.

use hailer_core::session::{Client, Session, TurnRecord};
use hailer_core::status::Liveness;
use hailer_core::wake::{Offer, Route};
use hailer_core::{MessageId, Timestamp};

use crate::adapter::{ADAPTERS, Report, Target, adapter};
use crate::carrier::Carrier;
use crate::home::Home;
use crate::{daemon, process};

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
    fn carrier(&self, _client: Client) -> Option<&'static dyn Carrier> {
        None
    }

    fn record_end(&self, session: &Session) -> u64;

    fn turn_record(&self, session: &Session, from: u64, id: &MessageId) -> TurnRecord;

    fn start_daemon(&self, home: &Home) -> Result<(), String>;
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
        adapter(session.key.client).map(|adapter| adapter.observe(session)).unwrap_or_default()
    }

    fn routes(&self, target: Target) -> Vec<Offer> {
        let routes =
            adapter(target.session.key.client).map(|adapter| adapter.routes()).unwrap_or_default();
        routes
            .iter()
            .map(|route| Offer { route: route.route(), closed: route.check(target).err() })
            .collect()
    }

    fn ring(&self, target: Target, route: Route, doorbell: &str) -> Result<(), String> {
        let routes =
            adapter(target.session.key.client).map(|adapter| adapter.routes()).unwrap_or_default();
        let way = routes.iter().find(|way| way.route() == route);
        way.ok_or_else(|| format!("its client has no {route} route"))?.ring(target, doorbell)
    }

    fn carrier(&self, client: Client) -> Option<&'static dyn Carrier> {
        adapter(client)?.carrier()
    }

    fn record_end(&self, session: &Session) -> u64 {
        adapter(session.key.client).map_or(0, |adapter| adapter.record_end(session))
    }

    fn turn_record(&self, session: &Session, from: u64, id: &MessageId) -> TurnRecord {
        adapter(session.key.client)
            .map_or(TurnRecord::Silent, |adapter| adapter.turn_record(session, from, id))
    }

    fn start_daemon(&self, home: &Home) -> Result<(), String> {
        daemon::start(home)
    }
}
