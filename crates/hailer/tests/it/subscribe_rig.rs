//! The real operations and store on a clock that the caller moves. The agents are names with no sessions.

use std::rc::Rc;
use std::time::Duration;

use hailer_core::watch::event::EventKind;
use hailer_core::{Config, Timestamp};
use hailer_host::home::Home;
use hailer_host::identity::Caller;
use hailer_host::world::World;
use hailer_ops::Hailer;
use hailer_ops::mail::deliver::ReadOptions;
use hailer_ops::watch::subscribe::Request;
use hailer_store::{AgentId, Options, Store};
use hailer_testkit::Clock;
use tempfile::TempDir;

/// One mail that a watcher read, the moment that it came.
pub struct Wake {
    pub watcher: String,
    pub at: Timestamp,
    pub text: String,
}

pub struct Rig {
    pub hailer: Hailer,
    clock: Rc<Clock>,
    store: Store,
    watchers: Vec<(AgentId, String)>,
    pub wakes: Vec<Wake>,
    folder: TempDir,
    config: Config,
}

fn acting_as(name: &str) -> Caller {
    Caller { acting_as: Some(name.parse().unwrap()), ..Caller::default() }
}

fn open(folder: &TempDir, config: &Config, clock: &Rc<Clock>) -> Hailer {
    Hailer::open(Home::at(folder.path()), config.clone(), clock.clone()).unwrap()
}

impl Rig {
    pub fn new(start: Timestamp) -> Self {
        Self::configured(start, Config::default())
    }

    pub fn configured(start: Timestamp, config: Config) -> Self {
        let config = Config { approve_subscribe_all: true, daemon_autostart: false, ..config };
        let folder = TempDir::new_in("/dev/shm").or_else(|_| TempDir::new()).unwrap();
        let clock = Rc::new(Clock(start.into(), fastrand::Rng::with_seed(1).into()));
        let hailer = open(&folder, &config, &clock);
        let options = Options { sync: false, lock_wait: Duration::ZERO };
        let store = Store::open(&hailer.home().store_file(), options).unwrap();
        Self { hailer, clock, store, watchers: Vec::new(), wakes: Vec::new(), folder, config }
    }

    pub fn register(&mut self, name: &str) -> AgentId {
        let name = name.parse().unwrap();
        self.hailer.register(&name, None, "/nowhere/project".as_ref(), false).unwrap();
        self.store.read().unwrap().agent_named(&name).unwrap().unwrap().id
    }

    pub fn subscribe(&mut self, watcher: &str, request: &Request) {
        if self.watchers.iter().all(|(_, known)| known != watcher) {
            let id = self.register(watcher);
            self.watchers.push((id, watcher.to_owned()));
        }
        self.hailer.subscribe(&acting_as(watcher), request).unwrap();
    }

    /// Forgets all that is not in the store.
    pub fn restart(&mut self) {
        self.hailer = open(&self.folder, &self.config, &self.clock);
    }

    pub fn log(&mut self, agent: AgentId, kind: EventKind, detail: &str) {
        let tx = self.store.write().unwrap();
        tx.append_event(agent, kind, detail, self.clock.now()).unwrap();
        tx.commit().unwrap();
    }

    /// Runs the daemon's timers up to that time, while each watcher reads its mail as it comes.
    pub fn run_until(&mut self, end: Timestamp) {
        loop {
            let next = self.hailer.run_due().unwrap();
            self.read_mail();
            let next = next.filter(|&next| next <= end);
            self.clock.0.set(next.unwrap_or(end).max(self.clock.now()));
            if next.is_none() {
                return;
            }
        }
    }

    fn read_mail(&mut self) {
        let tx = self.store.read().unwrap();
        let with_mail: Vec<_> = self
            .watchers
            .iter()
            .filter(|(id, _)| !tx.unread_mail(*id).unwrap().is_empty())
            .collect();
        drop(tx);
        for (_, watcher) in with_mail {
            let options = ReadOptions { all: true, skip_posts: true };
            let read = self.hailer.read(&acting_as(watcher), options, &mut |_| Ok(())).unwrap();
            self.wakes.extend(read.directed.into_iter().map(|mail| Wake {
                watcher: watcher.clone(),
                at: mail.sent_at,
                text: mail.text,
            }));
        }
    }
}
