//! A machine with no sessions, one name and a clock of its own, and how two machines are linked.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::time::Duration;

use hailer_core::link::wire::{Content, Packet};
use hailer_core::link::{Broker, Level, Pairing};
use hailer_core::{Config, MachineName, Timestamp};
use hailer_host::identity::Caller;
use hailer_ops::Hailer;
use hailer_ops::link::Exchanges;
use hailer_store::{Store, Tx};
use hailer_testkit::Clock;
use tempfile::TempDir;

use crate::mail::human;
use crate::sim;

pub const NAMES: [&str; 3] = ["a", "b", "c"];
const BROKER: &str = "nats://made-up";

pub struct Machine {
    pub hailer: Hailer,
    pub clock: Rc<Clock>,
    pub exchanges: Exchanges,
    /// The time since its link last started.
    pub run: Duration,
    pub is_cut_off: bool,
    store: Store,
    _folder: TempDir,
}

pub fn agent() -> Caller {
    Caller { acting_as: "api".parse().ok(), ..Caller::default() }
}

pub fn name(machine: usize) -> MachineName {
    NAMES[machine].parse().unwrap()
}

pub fn pair((host, inviter): (usize, &mut Hailer), (guest, joiner): (usize, &mut Hailer)) {
    let (broker, allows) =
        (Broker { urls: vec![BROKER.into()], ..Broker::default() }, Level::Prompt);
    inviter.use_broker(&human(), &name(host), broker.clone(), true).unwrap();
    let invited = inviter.invite(&human(), allows, None, None).unwrap();
    let (id, secret) = (invited.invitation.id, invited.secret);
    let join = Packet {
        pairing: id.clone(),
        content: Content::Join { secret, name: name(guest), allows },
    };
    inviter.take_in(&mut Exchanges::default(), NAMES[guest], join, Duration::ZERO).unwrap();
    let (machine, key) = (name(host), NAMES[host].to_owned());
    let pairing = Pairing { id, machine, key, allows, broker: broker.id(), removed_at: None };
    joiner.joined(&human(), &name(guest), broker, pairing, allows).unwrap();
}

/// What a link does as it starts and reaches its broker.
pub fn start_link(hailer: &mut Hailer) -> hailer_ops::Result<Exchanges> {
    let mut all = Exchanges::default();
    hailer.open_exchanges(&mut all, Duration::ZERO)?;
    hailer.broker_changed(&mut all, BROKER, None)?;
    let agents = hailer.survey()?;
    hailer.set_directory(&mut all, agents);
    Ok(all)
}

impl Machine {
    pub fn new(random: &mut fastrand::Rng, config: Config) -> Self {
        let start = Timestamp::from_second(1_800_000_000 + random.i64(-100_000..100_000)).unwrap();
        let clock = Rc::new(Clock(Cell::new(start), RefCell::new(random.fork())));
        let (folder, home, store) = sim::fresh_home();
        let mut hailer = Hailer::open(home, config, clock.clone()).unwrap();
        hailer.register(&"api".parse().unwrap(), None, folder.path(), false).unwrap();
        let (exchanges, run) = (Exchanges::default(), Duration::ZERO);
        Self { hailer, clock, exchanges, run, is_cut_off: false, store, _folder: folder }
    }

    pub fn restart(&mut self) {
        (self.exchanges, self.run) = (start_link(&mut self.hailer).unwrap(), Duration::ZERO);
    }

    /// Its daemon does what is due, and leaves packets to go out.
    pub fn work(&mut self) {
        self.hailer.run_due().unwrap();
        self.hailer.gather().unwrap();
        self.hailer.give_out(&mut self.exchanges, self.run).unwrap();
    }

    pub fn inspect<T>(&mut self, look: impl FnOnce(&Tx) -> hailer_store::Result<T>) -> T {
        look(&self.store.read().unwrap()).unwrap()
    }
}
