//! The state of one run, and the way to call hailer as a process that may crash.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::fmt::Display;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::rc::{Rc, Weak};
use std::time::Duration;

use hailer_core::{AgentName, Config, Timestamp};
use hailer_host::home::Home;
use hailer_host::home::signal::Listener;
use hailer_ops::Hailer;
use hailer_store::{Options, Store, Tx};
use tempfile::TempDir;

use crate::client::{Client, Transcript};
use crate::human::{Person, Ways};
use crate::ledger::Ledger;
use crate::world::Outside;

pub const NAMES: [&str; 4] = ["ann", "bob", "cat", "dan"];
pub const FOLDER: &str = "/nowhere/project";

pub const fn secs(n: u64) -> Duration {
    Duration::from_secs(n)
}

/// True time since the run began. No two readings are equal, so it also orders events.
pub type Tick = Duration;

#[derive(Default)]
pub struct Trace {
    pub lines: Vec<String>,
    pub counts: BTreeMap<&'static str, usize>,
}

#[derive(Default)]
pub struct Clock {
    pub elapsed: Cell<Tick>,
    /// How far the wall clock has jumped in all, each way.
    pub forward: Cell<Duration>,
    pub back: Cell<Duration>,
}

/// The payload of a panic that stands for a killed process.
struct Crash;

pub struct Sim {
    me: Weak<Sim>,
    echo: bool,
    pub rng: RefCell<fastrand::Rng>,
    pub clock: Clock,
    pub config: Config,
    pub home: Home,
    /// False once the faults have stopped.
    pub stormy: Cell<bool>,
    pub clients: RefCell<Vec<Rc<Client>>>,
    pub transcripts: RefCell<BTreeMap<String, Transcript>>,
    pub workers: RefCell<Vec<crate::runs::Due>>,
    pub ledger: RefCell<Ledger>,
    pub person: Person,
    pub trace: RefCell<Trace>,
    /// Present while the daemon is up.
    pub daemon: RefCell<Option<Listener>>,
    pub daemon_at_work: Cell<bool>,
    /// When each call that is under way began, outermost first.
    pub calls: RefCell<Vec<Tick>>,
    /// Opening a store is slow, so a process that ended well lends its connection to the next.
    spare: RefCell<Vec<Hailer>>,
    /// The simulation's own connection, with which it checks the store.
    store: RefCell<Store>,
    _folder: TempDir,
}

/// Thresholds so short that a few minutes meet them all. No call waits for a lock: its holder is up the stack.
fn config() -> Config {
    Config {
        mail_deadline: secs(20),
        mail_busy_grace: secs(20),
        mail_follow: secs(30 * 60),
        delivery_hook_bytes: 900,
        wake_confirm: secs(5),
        budget_short_limit: 5,
        budget_short_window: secs(40),
        budget_long_limit: 10,
        budget_long_window: secs(240),
        runs_concurrent: 3,
        runs_depth: 2,
        runs_hourly: 25,
        status_stamp_life: secs(30),
        presence_active: secs(4),
        presence_away: secs(8),
        ladder_confirm: secs(4),
        ladder_call: secs(4),
        ladder_look: secs(3),
        ladder_expire: secs(400),
        push_gather: secs(3),
        push_answer_within: secs(30),
        roster_absent: secs(15),
        roster_escalate: secs(15),
        store_lock_wait: Duration::ZERO,
        ..Config::default()
    }
}

impl Sim {
    pub fn new(seed: u64, echo: bool) -> Rc<Self> {
        let folder = TempDir::new_in("/dev/shm").or_else(|_| TempDir::new()).unwrap();
        let home = Home::at(folder.path());
        home.create().unwrap();
        let options = Options { sync: false, lock_wait: Duration::ZERO };
        Rc::new_cyclic(|me| Self {
            me: me.clone(),
            echo,
            rng: fastrand::Rng::with_seed(seed).into(),
            clock: Clock::default(),
            config: config(),
            store: Store::open(&home.store_file(), options).unwrap().into(),
            home,
            stormy: false.into(),
            clients: Default::default(),
            transcripts: Default::default(),
            workers: Default::default(),
            ledger: Default::default(),
            person: Default::default(),
            trace: Default::default(),
            daemon: None.into(),
            daemon_at_work: false.into(),
            calls: Default::default(),
            spare: Default::default(),
            _folder: folder,
        })
    }

    pub fn tick(&self) -> Tick {
        self.clock.elapsed.update(|elapsed| elapsed + Duration::from_micros(1));
        self.clock.elapsed.get()
    }

    /// What the wall clock says.
    pub fn now(&self) -> Timestamp {
        let start = Timestamp::from_second(1_800_000_000).unwrap();
        start + self.tick() + self.clock.forward.get() - self.clock.back.get()
    }

    pub fn one_in(&self, n: u32) -> bool {
        self.rng.borrow_mut().u32(..n) == 0
    }

    /// Like `one_in`, but never once the faults have stopped.
    pub fn fault(&self, n: u32) -> bool {
        self.stormy.get() && self.one_in(n)
    }

    pub fn millis(&self, range: std::ops::Range<u64>) -> Duration {
        Duration::from_millis(self.rng.borrow_mut().u64(range))
    }

    pub fn pick<T>(&self, choices: impl IntoIterator<Item = T>) -> Option<T> {
        let choices: Vec<T> = choices.into_iter().collect();
        // Drawn as a u32, so that a seed means the same on every machine.
        let place = self.rng.borrow_mut().u32(..choices.len().max(1) as u32);
        choices.into_iter().nth(place as usize)
    }

    pub fn any_name(&self) -> AgentName {
        self.pick(NAMES).unwrap().parse().unwrap()
    }

    pub fn note(&self, what: impl Display) {
        let (time, depth) = (self.clock.elapsed.get().as_secs_f64(), self.calls.borrow().len());
        let line = format!("{time:9.3} {}{what}", "| ".repeat(depth));
        if self.echo {
            println!("{line}");
        }
        self.trace.borrow_mut().lines.push(line);
    }

    /// Notes that the run has met a case.
    pub fn met(&self, case: &'static str) {
        *self.trace.borrow_mut().counts.entry(case).or_default() += 1;
        self.note(format_args!("({case})"));
    }

    pub fn inspect<T>(&self, look: impl FnOnce(&Tx) -> hailer_store::Result<T>) -> T {
        look(&self.store.borrow_mut().read().unwrap()).unwrap()
    }

    pub fn store_is_locked(&self) -> bool {
        self.store.borrow_mut().write().is_err()
    }

    /// Kills the process whose call is under way.
    pub fn crash(&self, case: &'static str) -> ! {
        self.met(case);
        resume_unwind(Box::new(Crash))
    }

    /// Runs an operation as one process. `None` if it crashed, or was refused with an `expected` code.
    pub fn call<T>(
        &self,
        expected: &[&str],
        operation: impl FnOnce(&mut Hailer) -> hailer_ops::Result<T>,
    ) -> Option<T> {
        let spare = self.spare.borrow_mut().pop();
        let mut hailer = spare.unwrap_or_else(|| {
            let world = Rc::new(Outside(self.me.clone()));
            let hailer = Hailer::open(self.home.clone(), self.config.clone(), world).unwrap();
            hailer.reaching_by(Rc::new(Ways(self.me.clone())))
        });
        self.calls.borrow_mut().push(self.tick());
        let outcome = catch_unwind(AssertUnwindSafe(|| operation(&mut hailer)));
        self.calls.borrow_mut().pop();
        let result = match outcome {
            Ok(result) => result,
            Err(panic) if panic.is::<Crash>() => return None,
            Err(panic) => resume_unwind(panic),
        };
        self.spare.borrow_mut().push(hailer);
        if let Err(refusal) = &result {
            assert!(expected.contains(&refusal.code), "unexpected {}: {refusal}", refusal.code);
            self.note(format_args!("refused: {}", refusal.code));
        }
        result.ok()
    }
}
