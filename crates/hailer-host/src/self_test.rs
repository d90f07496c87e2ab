//! Tries each facility of the system that hailer leans on, with processes and files of its own.

use std::net::{Ipv4Addr, TcpListener};
use std::process::{Child, Stdio};
use std::time::Duration;

use hailer_core::agent::status::Liveness;
use hailer_core::human::presence::Sign;
use hailer_core::text::list;
use rustix::process::Signal;
use serde::{Deserialize, Serialize};

use crate::environment::For;
use crate::home::Home;
use crate::home::lock::Lock;
use crate::home::signal::Topic;
use crate::os::process::port::{self, Listener};
use crate::os::process::{self, Process};
use crate::os::{bounded, zone};
use crate::terminal::trial;
pub use crate::terminal::trial::close_tmux;

const PATIENCE: Duration = Duration::from_secs(10);

#[derive(Debug, Serialize, Deserialize)]
pub enum Outcome {
    Works(String),
    /// This machine lacks it, and hailer does without.
    Limited(String),
    Fails(String),
}

pub(crate) type Trial = Result<Outcome, Box<dyn std::error::Error>>;

pub(crate) fn require(holds: bool, otherwise: &str) -> Result<(), Box<dyn std::error::Error>> {
    if holds { Ok(()) } else { Err(otherwise.into()) }
}

/// All at once, so that one that hangs costs the others no time. `notify` tries the desktop.
pub fn run(home: &Home, notify: fn(&Home) -> Outcome) -> Vec<(String, Outcome)> {
    type Facility<'a> = (&'a str, &'a (dyn Fn(&Home) -> Trial + Sync));
    let trials: [Facility; 10] = [
        ("process", &processes),
        ("variables", &variables),
        ("files", &files),
        ("port", &listener),
        ("script", &script),
        ("clock", &clock),
        ("tmux", &trial::tmux),
        ("iterm", &trial::iterm),
        ("presence", &presence),
        ("desktop", &|home| Ok(notify(home))),
    ];
    std::thread::scope(|scope| {
        let outcome = |trial: Trial| trial.unwrap_or_else(|why| Outcome::Fails(why.to_string()));
        let running = trials.map(|(name, trial)| (name, scope.spawn(move || outcome(trial(home)))));
        let panicked = |_| Outcome::Fails("hailer panicked".to_owned());
        running.map(|(name, it)| (name.to_owned(), it.join().unwrap_or_else(panicked))).into()
    })
}

/// A shell that has started, and ends when its input closes.
fn waiting_shell() -> std::io::Result<Child> {
    let mut shell = For::Everyone.command("/bin/sh");
    shell.args(["-c", "echo; read -r _", "two words"]).stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut child = shell.spawn()?;
    child.stdout.as_mut().map(|it| std::io::Read::read_exact(it, &mut [0])).transpose()?;
    Ok(child)
}

fn processes(_: &Home) -> Trial {
    let mut child = waiting_shell()?;
    let found = Process::find(child.id()).ok_or("a child cannot be seen")?;
    require(found.parent == std::process::id(), "a child's parent is misread")?;
    require(found.arguments().contains(&"two words".to_owned()), "a command line is misread")?;
    require(process::own().iter().any(|it| it.pid == found.pid), "a child is not listed")?;
    let started = crate::launch::started_at(&found).ok_or("a start time cannot be read")?;
    let age = hailer_core::Timestamp::now().as_second() - started.as_second();
    require(age.abs() < 60, "a start time is misread")?;
    process::signal(&found.id(), Signal::TERM)?;
    require(bounded::wait(&mut child, PATIENCE)?.is_some(), "a signal did not end a child")?;
    require(process::liveness(&found.id()) == Liveness::Gone, "an ended child seems alive")?;
    Ok(Outcome::Works("a child was found, read, listed, ended and seen to be gone".into()))
}

fn variables(_: &Home) -> Trial {
    let own = Process::find(std::process::id()).and_then(|it| it.given("HOME"));
    require(own == crate::variable("HOME"), "the daemon's own are misread")?;
    let mut child = waiting_shell()?;
    let is_shown = Process::find(child.id()).and_then(|it| it.environment()).is_some();
    child.wait()?;
    let has = |name: &&str| crate::variable(name).is_some();
    Ok(Outcome::Works(format!(
        "a shell's are {}; the daemon has {}",
        if is_shown { "readable" } else { "hidden" },
        list(["HOME", "PATH", "USER", "TMPDIR", "SSH_AUTH_SOCK"].into_iter().filter(has))
    )))
}

fn files(home: &Home) -> Trial {
    let path = home.root().join("self-test.lock");
    let _held = Lock::take(&path, PATIENCE)?.ok_or("a free lock cannot be taken")?;
    require(Lock::take(&path, Duration::ZERO)?.is_none(), "a lock keeps nobody out")?;
    let (mut listener, other) = (home.listen(Topic::Wrapper)?, Topic::Agent(i64::MAX));
    home.listen_also(&mut listener, other)?;
    home.signal(other);
    require(home.is_signal_untaken(other, Duration::ZERO), "a FIFO lost a signal")?;
    listener.wait(PATIENCE)?;
    require(!home.is_signal_untaken(other, Duration::ZERO), "a FIFO woke nobody")?;
    Ok(Outcome::Works("a lock keeps others out, and a FIFO wakes its listener".into()))
}

fn listener(_: &Home) -> Trial {
    let socket = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
    let is_own = |process: &Process| process.pid == std::process::id();
    let found = port::listener(socket.local_addr()?.port(), is_own);
    require(matches!(found, Listener::Process(it) if is_own(&it)), "its listener is not found")?;
    Ok(Outcome::Works("a loopback port leads to its process".into()))
}

fn script(_: &Home) -> Trial {
    let (ran, _) = bounded::script("cat", For::Everyone, b"input", PATIENCE, |_| {})?;
    require(ran.succeeded() && ran.output == "input", "a shell script did not run")?;
    let (ran, _) = bounded::script("sleep 60", For::Everyone, &[], Duration::ZERO, |_| {})?;
    require(ran.status.is_none(), "a script outlasted its limit")?;
    Ok(Outcome::Works("a script ran, and one that hung was ended".into()))
}

fn clock(_: &Home) -> Trial {
    Ok(match zone::named("Europe/Berlin") {
        Some(_) => Outcome::Works("time zones are known by name".into()),
        None => Outcome::Limited("this system has no database of time zones".into()),
    })
}

fn presence(home: &Home) -> Trial {
    let readings = crate::presence::readings(home);
    let read = readings.iter().filter(|it| matches!(it.sign, Sign::Input(_)));
    let sources: Vec<_> = read.map(|it| &it.source).collect();
    Ok(match sources.is_empty() {
        true => Outcome::Limited("no desktop tells its idle time".into()),
        false => Outcome::Works(format!("the idle time is read from {}", list(sources))),
    })
}
