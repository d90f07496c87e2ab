//! The real operations and store, under a clock that jumps.

use std::rc::Rc;
use std::time::Duration;

use hailer_core::human::escalation::{Escalation, Matter, Rung};
use hailer_core::worker::supervision::Supervision;
use hailer_core::{AgentName, Body, Config, Priority, Timestamp};
use hailer_host::home::Home;
use hailer_host::identity::Caller;
use hailer_ops::Hailer;
use hailer_ops::mail::send::Draft;
use hailer_ops::team::schedule::{Plan, When};
use hailer_store::{Job, Options, Store};
use hailer_testkit::Clock;
use tempfile::TempDir;

const MINUTE: Duration = Duration::from_secs(60);
const HOUR: Duration = Duration::from_secs(3600);
const YEAR: Duration = Duration::from_secs(365 * 86_400);

struct Daemon {
    hailer: Hailer,
    clock: Rc<Clock>,
    awake_at: Timestamp,
    store: Store,
    _folder: TempDir,
}

fn name(name: &str) -> AgentName {
    name.parse().unwrap()
}

impl Daemon {
    fn start() -> Self {
        let (folder, awake_at) = (TempDir::new().unwrap(), "2027-01-05T12:00:30Z".parse().unwrap());
        let clock =
            Rc::new(Clock(std::cell::Cell::new(awake_at), fastrand::Rng::with_seed(1).into()));
        let config = Config { daemon_autostart: false, ..Config::default() };
        let mut hailer = Hailer::open(Home::at(folder.path()), config, clock.clone()).unwrap();
        hailer.register(&name("api"), None, "/nowhere/project".as_ref(), false).unwrap();
        let options = Options { sync: false, lock_wait: Duration::ZERO };
        let store = Store::open(&hailer.home().store_file(), options).unwrap();
        Self { hailer, clock, awake_at, store, _folder: folder }
    }

    fn round_at(&mut self, now: Timestamp) {
        self.clock.0.set(now);
        self.hailer.allow_for_sleep(&mut self.awake_at).unwrap();
        self.hailer.keep_rounds().unwrap();
        self.hailer.run_due().unwrap();
        for slow_job in self.hailer.take_slow_jobs() {
            self.hailer.do_slow_job(slow_job).unwrap();
        }
    }

    fn run_for(&mut self, length: Duration) {
        let start = self.hailer.now();
        (0..=length.as_secs() / 10)
            .for_each(|step| self.round_at(start + Duration::from_secs(step * 10)));
    }

    fn schedule(&mut self, when: When) {
        let text = Some(Body::new(b"tick").unwrap());
        let plan = Plan { when, zone: Some("UTC".into()), text, to: Vec::new(), room: None };
        self.hailer.add_schedule(&Caller::default(), &plan).unwrap();
    }

    fn runs(&mut self) -> Vec<u32> {
        self.hailer.schedules().unwrap().iter().map(|it| it.runs).collect()
    }

    fn send(&mut self, to: &str) -> hailer_core::MessageId {
        let draft = Draft { to: vec![name(to)], ..Draft::new(Body::new(b"hello").unwrap()) };
        self.hailer.send(&Caller::default(), &draft).unwrap().id
    }
}

#[test]
fn cron_lines_and_deadlines_recover_from_a_year_ahead_and_back() {
    let mut daemon = Daemon::start();
    daemon.schedule(When::Cron("* * * * *".into()));
    let id = daemon.send("api");
    daemon.run_for(Duration::from_secs(10));
    let is_reported =
        |it: &mut Daemon| it.hailer.show(&id).unwrap().receipts[0].receipt.cause.is_some();
    let now = daemon.hailer.now();
    daemon.round_at(now + YEAR);
    daemon.round_at(now);
    assert!(!is_reported(&mut daemon));
    daemon.run_for(2 * MINUTE);
    assert_eq!(daemon.runs(), [3]);
    assert!(is_reported(&mut daemon));
}

#[test]
fn an_hour_back_lengthens_no_wait_and_moves_no_time_of_day() {
    let mut daemon = Daemon::start();
    daemon.schedule(When::Cron("* * * * *".into()));
    daemon.schedule(When::Cron("1 12 * * *".into()));
    daemon.schedule(When::At("in 2 minutes".into()));
    daemon.schedule(When::At("12:02".into()));
    daemon.run_for(MINUTE);
    assert_eq!(daemon.runs(), [1, 1, 0, 0]);
    daemon.round_at(daemon.hailer.now() - HOUR);
    daemon.run_for(2 * MINUTE);
    assert_eq!(daemon.runs(), [3, 1, 1, 0]);
    daemon.round_at(daemon.hailer.now() + HOUR);
    assert_eq!(daemon.runs()[1..], [1, 1, 1]);
}

#[test]
fn a_year_ahead_throws_nothing_away_until_the_new_time_has_held_for_a_day() {
    let mut daemon = Daemon::start();
    let (id, now) = (daemon.send("human"), daemon.hailer.now());
    let seq = daemon.hailer.show(&id).unwrap().message.seq;
    let order = Supervision {
        by: AgentName::human(),
        since: now,
        until: now + 12 * HOUR,
        max_restarts: 1,
        zone: "UTC".into(),
        restarts: 0,
        limit: None,
        for_tasks: false,
        fallback: None,
        failures: None,
    };
    daemon.round_at(now);
    daemon.hailer.home().set_supervision(&name("api"), &order).unwrap();
    let tx = daemon.store.write().unwrap();
    let api = tx.agent_named(&name("api")).unwrap().unwrap().id;
    let page = Escalation::new(Matter::Question, Priority::Critical, now);
    tx.put_escalation(seq, &Escalation { rung: Some(Rung::Chat), ..page }).unwrap();
    for job in [Job::Climb, Job::Supervise] {
        tx.set_timer(job, if job == Job::Climb { 0 } else { api.0 }, Some(now), now).unwrap();
    }
    for _ in 0..2 {
        tx.add_wake(api, None, now).unwrap();
    }
    tx.commit().unwrap();
    let kept = |daemon: &mut Daemon| {
        let tx = daemon.store.read().unwrap();
        let climbs = tx.escalation(seq).unwrap().is_some_and(|page| page.is_under_way());
        let is_supervised = daemon.hailer.home().supervision(&name("api")).is_some();
        (climbs, is_supervised, tx.wakes_since(api, now).unwrap().len())
    };

    daemon.round_at(now + YEAR);
    assert_eq!(kept(&mut daemon), (true, true, 2));
    daemon.round_at(now + YEAR + 13 * HOUR);
    daemon.round_at(now + YEAR + 26 * HOUR);
    assert_eq!(kept(&mut daemon), (false, false, 1));
}
