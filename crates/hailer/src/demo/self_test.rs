//! `hailer doctor --self-test`: a daemon in a throwaway home tries the system, while the demo's stand-ins try the mail.

use std::path::Path;
use std::process::{Child, Stdio};
use std::time::{Duration, Instant};

use hailer_core::{Refusal, refusal};
use hailer_host::daemon;
use hailer_host::environment::For;
use hailer_host::home::{Home, user_home};
use hailer_host::os::{bounded, program};
use hailer_host::presence::Desk;
use hailer_host::probe::{Probe, Subject};
use hailer_host::self_test::{Outcome, close_tmux};
use hailer_host::setup::{Diagnosis, Level};
use hailer_ops::Result;
use hailer_ops::views::doctor::{Check, Checkup};

use super::in_throwaway_folder;
use super::stand_in::StandIn;

/// All trials end by then, which leaves time to clear up within 30 seconds.
const LIMIT: Duration = Duration::from_secs(24);
const REPORT: &str = "paste this report into a bug";

/// The report names no folder of the user's, and holds no variable's value.
pub fn run() -> Result<Checkup> {
    let mut checks = vec![Check { area: "system".into(), finding: Diagnosis::ok(system()) }];
    in_throwaway_folder(|root, home| {
        let own = [
            (root.canonicalize().ok(), "TMP"),
            (Some(root.into()), "TMP"),
            (user_home().ok(), "~"),
        ];
        let masked = |text: String| {
            let folders = own.iter().filter_map(|(folder, mask)| Some((folder.as_ref()?, mask)));
            let folders = folders.filter(|(folder, _)| folder.parent().is_some());
            folders
                .fold(text, |text, (folder, mask)| text.replace(&*folder.to_string_lossy(), mask))
        };
        for (area, outcome) in try_all(root, home) {
            let finding = match outcome {
                Outcome::Works(what) => Diagnosis::ok(masked(what)),
                Outcome::Limited(what) => {
                    Diagnosis { level: Level::Warn, ..Diagnosis::ok(masked(what)) }
                }
                Outcome::Fails(what) => Diagnosis::fault(masked(what), REPORT),
            };
            checks.push(Check { area, finding });
        }
        Ok(())
    })?;
    Ok(Checkup::of(checks))
}

fn broken(why: impl std::fmt::Display) -> Refusal {
    refusal!(Unhealthy, "{why}")
}

fn system() -> String {
    let kernel =
        bounded::output(For::Everyone.command("uname").arg("-srm"), Duration::from_secs(2));
    let kernel = kernel.as_deref().unwrap_or(std::env::consts::OS).trim();
    format!("hailer {} on {kernel}", env!("CARGO_PKG_VERSION"))
}

fn outcome(area: &str, tried: Result<()>, what: &str) -> (String, Outcome) {
    let outcome =
        tried.map_or_else(|why| Outcome::Fails(why.message), |()| Outcome::Works(what.into()));
    (area.to_owned(), outcome)
}

fn try_all(root: &Path, home: &Home) -> Vec<(String, Outcome)> {
    let start = Instant::now();
    let left = || LIMIT.saturating_sub(start.elapsed());
    let mut child = match start_daemon(root, home, &left) {
        Ok(child) => child,
        Err(why) => return vec![outcome("daemon", Err(why), "")],
    };
    let (mail, facilities) = std::thread::scope(|scope| {
        let asked = scope.spawn(|| Probe::ask(home, Subject::Facilities, left()));
        (try_mail(root, &left), asked.join().ok().flatten())
    });
    let silent =
        || vec![("daemon".to_owned(), Outcome::Fails("it did not finish its trials".into()))];
    let mut outcomes: Vec<_> = facilities.unwrap_or_else(silent);
    let what = "a socket rang, a hook delivered, and the daemon reported unheard mail";
    outcomes.push(outcome("mail", mail, what));
    let stopped =
        daemon::stop(home).and_then(|_| match bounded::wait(&mut child, Duration::from_secs(1)) {
            Ok(Some(status)) if status.success() => Ok(()),
            _ => Err(broken("the daemon did not stop cleanly")),
        });
    outcomes.push(outcome("daemon", stopped, "it started, answered and stopped"));
    child.kill().ok();
    close_tmux(home);
    outcomes
}

/// With the variables that any daemon gets, but none that leads to the user's files or terminals.
fn start_daemon(root: &Path, home: &Home, left: &dyn Fn() -> Duration) -> Result<Child> {
    home.create()?;
    Desk::note(home);
    let mut command = For::Everyone.command(program::own().map_err(broken)?);
    for folder in ["CACHE", "CONFIG", "DATA", "STATE"] {
        command.env_remove(format!("XDG_{folder}_HOME"));
    }
    command.args(["daemon", "run"]).env("HOME", root).env("HAILER_HOME", home.root());
    command.current_dir("/").stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    let mut child = command.spawn().map_err(broken)?;
    while !daemon::is_running(home) {
        if bounded::wait(&mut child, Duration::from_millis(5)).map_err(broken)?.is_some()
            || left().is_zero()
        {
            child.kill().ok();
            return Err(broken("the daemon did not start"));
        }
    }
    Ok(child)
}

fn try_mail(root: &Path, left: &dyn Fn() -> Duration) -> Result<()> {
    let (api, web) = (StandIn::start(root, "api")?, StandIn::start(root, "web")?);
    let hears = |agent: &StandIn, text: &str| match agent.is_rung_within(left())? {
        true if agent.wake()?.contains(text) => agent.end_turn(),
        true => Err(broken("a hook did not hand over the mail")),
        false => Err(broken("no ring came")),
    };
    api.hailer(&["send", "--to", "web", "first"], "")?;
    hears(&web, "first")?;
    api.hailer(&["send", "--to", "web", "--deadline", "1s", "second"], "")?;
    hears(&api, "Unheard")
}
