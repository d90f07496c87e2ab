//! Starting, finding and stopping the daemon's process.

use std::os::unix::fs::FileExt;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::Command;
use std::time::{Duration, Instant};

use hailer_core::agent::session::ProcessId;
use hailer_core::agent::status::Liveness;
use hailer_core::{Refusal, refusal};
use rustix::process::Signal;
use tracing::warn;

use crate::environment::{For, way_to};
use crate::home::lock::Lock;
use crate::home::signal::Topic;
use crate::home::{Home, fault};
use crate::os::process::{self, Process};

fn lock_file(home: &Home) -> PathBuf {
    home.root().join("daemon.lock")
}

pub fn is_running(home: &Home) -> bool {
    home.has_listener(Topic::Daemon)
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Answer {
    Given,
    NoDaemon,
    Suspended,
    None,
}

/// Has the daemon's loop take a signal. That needs no write, and works from a sandbox.
pub fn ask(home: &Home) -> Answer {
    home.signal(Topic::Daemon);
    if is_suspended(home) {
        Answer::Suspended
    } else if home.is_signal_untaken(Topic::Daemon, Duration::from_secs(4)) && is_running(home) {
        Answer::None
    } else if is_running(home) {
        Answer::Given
    } else {
        Answer::NoDaemon
    }
}

/// For a daemon that has just been signalled. Its process is looked at only if the signal still waits.
pub fn is_suspended(home: &Home) -> bool {
    home.is_signal_untaken(Topic::Daemon, Duration::ZERO)
        && process(home).and_then(|id| Process::find(id.pid)).is_some_and(|it| it.suspended)
}

/// Has this daemon go on as the program that is installed now. It returns only if that fails.
pub fn become_new(home: &Home, detached: bool) -> std::io::Error {
    let mut command = match crate::os::program::own() {
        Ok(program) => Command::new(program),
        Err(error) => return error,
    };
    command.arg0("hailer").args(["daemon", "run"]).args(detached.then_some("--detached"));
    command.envs(way_to(home)).exec()
}

/// Starts a daemon in a session of its own, with none of this process's pipes, and waits for it to listen.
pub fn start(home: &Home) -> Result<(), Refusal> {
    crate::presence::Desk::note(home);
    let started = For::Everyone
        .hailer(home)
        .and_then(|mut it| it.args(["daemon", "run", "--detached"]).spawn());
    let mut child = started.map_err(|error| refusal!(NoDaemon, "it did not start: {error}"))?;
    let start = Instant::now();
    while !is_running(home) {
        // One that leaves with success had nothing to do, or found another at work.
        match child.try_wait() {
            Ok(Some(status)) if status.success() => return Ok(()),
            Ok(Some(_)) => return Err(refusal!(NoDaemon, "it failed as it started")),
            _ if start.elapsed() > Duration::from_secs(2) => {
                return Err(refusal!(NoDaemon, "it is slow to start"));
            }
            _ => std::thread::sleep(Duration::from_micros(500)),
        }
    }
    Ok(())
}

/// Leaves the starter's session and closes whatever descriptors leaked from it.
pub fn detach() {
    rustix::process::setsid().ok();
    let names =
        std::fs::read_dir("/dev/fd").into_iter().flatten().flatten().map(|entry| entry.file_name());
    let descriptors: Vec<i32> = names.filter_map(|name| name.to_str()?.parse().ok()).collect();
    for descriptor in descriptors.into_iter().filter(|&descriptor| descriptor > 2) {
        nix::unistd::close(descriptor).ok();
    }
}

/// Has SIGTERM end this process at once, as it would, but with success. launchd restarts a job that a signal ended.
#[allow(unsafe_code)]
pub fn succeed_when_stopped() {
    extern "C" fn leave(_: libc::c_int) {
        // SAFETY: `_exit` may be called in a signal handler.
        unsafe { libc::_exit(0) }
    }
    // SAFETY: the handler has the signature that `signal` asks for, and touches no memory.
    unsafe { libc::signal(libc::SIGTERM, leave as *const () as libc::sighandler_t) };
}

/// Becomes the home's one daemon; `None` if there is another.
pub fn claim(home: &Home) -> Result<Option<Lock>, Refusal> {
    let path = lock_file(home);
    let Some(lock) = Lock::take(&path, Duration::from_millis(100))? else {
        return Ok(None);
    };
    if let Some(me) = Process::find(std::process::id()).map(|process| process.id()) {
        let text = format!("{}\n{}\n{}\n", me.pid, me.start, me.namespace);
        // Over the old text, which takes no space. On a full disk the daemon is needed to say so.
        let written = lock.file().write_all_at(text.as_bytes(), 0);
        if let Err(error) = written.and_then(|()| lock.file().set_len(text.len() as u64)) {
            warn!(target: "daemon", "{}", fault("write", &path, &error));
        }
    }
    Ok(Some(lock))
}

/// The daemon's process, if it is alive and can be seen from here.
pub fn process(home: &Home) -> Option<ProcessId> {
    let text = std::fs::read_to_string(lock_file(home)).ok()?;
    let mut lines = text.lines().map(str::to_owned);
    let id = ProcessId {
        pid: lines.next()?.parse().ok()?,
        start: lines.next()?,
        namespace: lines.next()?,
    };
    (process::liveness(&id) == Liveness::Alive).then_some(id)
}

/// Ends the daemon, which loses nothing, and returns its pid if there was one.
pub fn stop(home: &Home) -> Result<Option<u32>, Refusal> {
    let failed = |why: &str| refusal!(DaemonStays, "the daemon {why}");
    let Some(id) = process(home) else {
        let unseen = failed("cannot be seen from here").hint("run this outside the sandbox");
        return if is_running(home) { Err(unseen) } else { Ok(None) };
    };
    let start = Instant::now();
    let sent = process::signal(&id, Signal::TERM);
    // One that is suspended takes the signal only as it goes on.
    process::signal(&id, Signal::CONT).ok();
    while process::liveness(&id) == Liveness::Alive {
        if sent.is_err() || start.elapsed() > Duration::from_secs(5) {
            return Err(failed("did not stop").hint(format!("end it with: kill -9 {}", id.pid)));
        }
        std::thread::sleep(Duration::from_millis(2));
    }
    Ok(Some(id.pid))
}
