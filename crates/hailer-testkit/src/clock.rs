//! A world for the operations that has only a clock, which the test moves, and seeded chance.

use std::cell::{Cell, RefCell};

use hailer_core::session::{Session, TurnRecord};
use hailer_core::status::Liveness;
use hailer_core::wake::{Offer, Route};
use hailer_core::{MessageId, Timestamp};
use hailer_host::adapter::{Report, Target};
use hailer_host::home::Home;
use hailer_host::world::World;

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

    fn liveness(&self, _: &Session) -> Liveness {
        Liveness::Unseen
    }

    fn report(&self, _: &Session) -> Report {
        Report::default()
    }

    fn routes(&self, _: Target) -> Vec<Offer> {
        Vec::new()
    }

    fn ring(&self, _: Target, _: Route, _: &str) -> Result<(), String> {
        Err("there are no sessions".into())
    }

    fn record_end(&self, _: &Session) -> u64 {
        0
    }

    fn turn_record(&self, _: &Session, _: u64, _: &MessageId) -> TurnRecord {
        TurnRecord::Silent
    }

    fn start_daemon(&self, _: &Home) -> Result<(), String> {
        Err("the test is the daemon".into())
    }
}
