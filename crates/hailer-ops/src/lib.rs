//! hailer's operations. Each gathers facts, asks the rules, acts and records; the fronts only parse and render.

pub mod actions;
pub mod agents;
pub mod base;
pub mod daemon;
pub mod human;
pub mod link;
pub mod mail;
pub mod needs;
pub mod remote;
pub mod sessions;
pub mod team;
pub mod upkeep;
pub mod views;
pub mod watch;
mod wiring;
pub mod workers;

use std::rc::Rc;

use base::work::Work;
use hailer_core::{Config, Refusal, refusal};
use hailer_host::home::Home;
use hailer_host::home::signal::Topic;
use hailer_host::world::World;
use hailer_reach::{Configured, Reach};
use hailer_store::{Options, Store};

use crate::base::daemon::{Rings, Rounds, SlowJob};
use crate::base::work::RunningJob;

pub type Result<T> = std::result::Result<T, Refusal>;

/// One home, opened. The operations are its methods.
pub struct Hailer {
    home: Home,
    config: Config,
    store: Store,
    /// How far an agent's unread posts are counted when it is listed.
    posts_counted: usize,
    world: Rc<dyn World>,
    reach: Rc<dyn Reach>,
    slow_jobs: Vec<SlowJob>,
    rings: Rings,
    rounds: Rounds,
    running: Option<RunningJob>,
}

fn store_options(config: &Config) -> Options {
    Options { sync: config.store_sync, lock_wait: config.store_lock_wait }
}

fn store_lost() -> Refusal {
    refusal!(StoreDamaged, "the store has been deleted or emptied").hint(hailer_store::REPAIR)
}

impl Hailer {
    /// Opens a home that is in use. Unlike [`open`](Self::open), it never brings back one that was removed.
    pub fn reopen(home: Home, config: Config, world: Rc<dyn World>) -> Result<Self> {
        if Store::is_absent(&home.store_file()) {
            return Err(store_lost());
        }
        Self::open(home, config, world)
    }

    pub fn open(home: Home, config: Config, world: Rc<dyn World>) -> Result<Self> {
        let home = home.syncing(config.store_sync);
        home.create()?;
        let file = home.store_file();
        // The second look is for a process that has made the store since the first.
        if Store::is_absent(&file) && home.has_had_mail() && Store::is_absent(&file) {
            // A daemon that has it open can put it back.
            home.signal(Topic::Daemon);
            return Err(store_lost());
        }
        let store = Store::open(&file, store_options(&config))?;
        home.note_store();
        Ok(Self {
            home,
            config,
            store,
            posts_counted: hailer_core::mail::frame::COUNT_CAP,
            world,
            reach: Rc::new(Configured),
            slow_jobs: Vec::new(),
            rings: Default::default(),
            rounds: Default::default(),
            running: None,
        })
    }

    /// Replaces this machine's ways to the human, as a simulation does.
    #[must_use]
    pub fn reaching_by(self, reach: Rc<dyn Reach>) -> Self {
        Self { reach, ..self }
    }

    pub fn home(&self) -> &Home {
        &self.home
    }

    pub fn config(&self) -> &Config {
        &self.config
    }

    pub fn now(&self) -> hailer_core::Timestamp {
        self.world.now()
    }
}
