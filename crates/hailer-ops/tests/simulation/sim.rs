//! The state of one run, and the way to call hailer as a process that may crash.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::fmt::Display;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::rc::{Rc, Weak};
use std::time::Duration;

use hailer_core::mail::message::Receipt;
use hailer_core::{AgentName, Config, Message, MessageId, Timestamp};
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
    /// When the wall clock last jumped.
    pub jumped_at: Cell<Option<Tick>>,
    /// How far the wall clock has jumped in all, each way.
    pub forward: Cell<Duration>,
    pub back: Cell<Duration>,
}

/// The payload of a panic that stands for a killed process.
struct Crash;

pub struct Sim {
    me: Weak<Sim>,
    _log: tracing::subscriber::DefaultGuard,
    echo: bool,
    pub rng: RefCell<fastrand::Rng>,
    pub clock: Clock,
    pub config: Config,
    pub home: Home,
    /// False once the faults have stopped.
    pub stormy: Cell<bool>,
    /// In how many more calls to the world a process is killed, if a scene has chosen that.
    pub fuse: Cell<Option<usize>>,
    pub clients: RefCell<Vec<Rc<Client>>>,
    pub transcripts: RefCell<BTreeMap<String, Transcript>>,
    pub workers: RefCell<Vec<crate::workers::Due>>,
    /// Absent if this run has no link, or while that takes its turn.
    pub far: RefCell<Option<crate::far::Far>>,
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
        ladder_stuck: secs(15),
        push_gather: secs(3),
        push_answer_within: secs(30),
        roster_absent: secs(15),
        roster_escalate: secs(15),
        typing_gap: secs(5),
        events_poll: secs(5),
        events_screens: secs(240),
        pacing_bundle: secs(4),
        pacing_cap: 6,
        pacing_window: secs(120),
        pacing_digest: secs(20),
        respawn_backoff: secs(5),
        supervise_limit_retry: secs(20),
        call_ring: secs(6),
        call_listen: secs(3),
        call_more: secs(2),
        call_forgotten: secs(10),
        call_reply: Duration::ZERO,
        link_beat: secs(10),
        link_lost_after: secs(35),
        link_one_human: false,
        link_call: Duration::ZERO,
        link_glance: Duration::ZERO,
        web_messages: 10_000,
        store_lock_wait: Duration::ZERO,

        ..Config::default()
    }
}

/// A home, and a connection to its store that is no process's.
pub fn fresh_home() -> (TempDir, Home, Store) {
    let folder = TempDir::new_in("/dev/shm").or_else(|_| TempDir::new()).unwrap();
    let home = Home::at(folder.path());
    home.create().unwrap();
    let options = Options { sync: false, lock_wait: Duration::ZERO };
    let store = Store::open(&home.store_file(), options).unwrap();
    (folder, home, store)
}

impl Sim {
    pub fn new(seed: u64, echo: bool) -> Rc<Self> {
        let (folder, home, store) = fresh_home();
        let sim = Rc::new_cyclic(|me| Self {
            me: me.clone(),
            _log: home.keep_threads_log(),
            echo,
            rng: fastrand::Rng::with_seed(seed).into(),
            clock: Clock::default(),
            config: config(),
            store: store.into(),
            far: None.into(),
            home,
            stormy: false.into(),
            fuse: None.into(),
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
        });
        crate::injections::RUN.set(Rc::downgrade(&sim));
        sim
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
        let line = format!("{time:9.3} {}{what}", "| ".repeat(depth))
            .replace(&*self.home.root().to_string_lossy(), "HOME");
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

    pub fn amend(&self, change: impl FnOnce(&Tx) -> hailer_store::Result<()>) {
        let mut store = self.store.borrow_mut();
        let tx = store.write().unwrap();
        change(&tx).and_then(|()| tx.commit()).unwrap();
    }

    /// A message that is stored, or was until it was pruned.
    pub fn message(&self, id: &MessageId) -> Message {
        let pruned =
            || self.ledger.borrow().pruned.iter().map(|it| &it.0).find(|it| it.id == *id).cloned();
        self.inspect(|tx| tx.messages_by_id(id)).pop().or_else(pruned).unwrap()
    }

    /// Every stored message, with its receipts.
    pub fn books(&self) -> Vec<(Message, Vec<Receipt>)> {
        self.inspect(|tx| {
            let (mut all, mut next) = (Vec::new(), 0);
            while let Some(seq) = tx.seq_from(next)? {
                all.push((tx.message(seq)?, tx.receipts(seq)?));
                next = seq + 1;
            }
            Ok(all)
        })
    }

    pub fn store_is_locked(&self) -> bool {
        self.store.borrow_mut().write().is_err()
    }

    /// Kills the process whose call is under way.
    pub fn crash(&self, case: &'static str) -> ! {
        self.met(case);
        resume_unwind(Box::new(Crash))
    }

    /// Runs an operation that nothing comes between, unless another is under way.
    pub fn undisturbed<T>(
        &self,
        operation: impl FnOnce(&mut Hailer) -> hailer_ops::Result<T>,
    ) -> Option<T> {
        self.calls.borrow().is_empty().then_some(())?;
        let stormy = self.stormy.replace(false);
        let done = self.call(&[], operation);
        self.stormy.set(stormy);
        done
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
            assert!(
                expected.contains(&refusal.code.as_str()),
                "unexpected {}: {refusal}",
                refusal.code
            );
            self.note(format_args!("refused: {}", refusal.code));
        }
        result.ok()
    }
}
