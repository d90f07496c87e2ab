//! The checks that `doctor` has the daemon make, each on a thread of its own.

use hailer_core::Priority;
use hailer_core::human::push::Push;
use hailer_host::home::Home;
use hailer_host::probe::{Probe, Subject};
use hailer_host::self_test::{self, Outcome};
use hailer_ops::Result;
use hailer_reach::desktop;
use tracing::warn;

pub fn answer(home: &Home) {
    let Some(probe) = Probe::take(home) else { return };
    let home = home.clone();
    let started = std::thread::Builder::new().spawn(move || {
        check(&home, &probe).unwrap_or_else(|fault| warn!(target: "daemon", "{fault}"));
    });
    started.inspect_err(|error| warn!(target: "daemon", "{error}")).ok();
}

fn check(home: &Home, probe: &Probe) -> Result<()> {
    match probe.subject {
        Subject::Notifiers => probe.answer(home, &super::reopen(home)?.check_notifiers()),
        Subject::Facilities => probe.answer(home, &self_test::run(home, notify)),
    }
}

fn notify(home: &Home) -> Outcome {
    let push = Push::plain("self-test", "Notifications work.", Priority::Low);
    match desktop::show(home, &push) {
        Some(desktop::UNCONFIRMED) => Outcome::Limited(
            "a notification was sent; if you saw none, allow Script Editor's in System Settings"
                .into(),
        ),
        Some(_) => Outcome::Works("a notification was shown".into()),
        None => Outcome::Limited("no desktop takes notifications".into()),
    }
}
