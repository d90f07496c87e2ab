//! The two ways to wake Codex without typing. Both leave a draft and the session's mode alone.

use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::Duration;

use hailer_core::agent::status::State;
use hailer_core::text::excerpt;
use hailer_core::wake::Route;
use hailer_core::{Refusal, refusal};
use serde_json::json;

use super::server::{self, Server};
use super::thread::Thread;
use super::transcript::{self, Turn};
use super::{Codex, observe};
use crate::adapter::{Adapter, Target, WakeRoute};
use crate::os::process::Process;
use crate::os::{bounded, patience, program};

const QUEUE_TIMEOUT: Duration = Duration::from_secs(10);
/// Moves the databases, the queue among them, out of Codex's folder.
const DATABASES: &str = "CODEX_SQLITE_HOME";

/// The thread, unless a ring would now run behind a closed window or be lost at a dialog.
fn ringable<'a>(target: Target<'a>) -> Result<Thread<'a>, Refusal> {
    let thread = Thread::of(target.session)?;
    match observe::status(&thread) {
        Some(status) if status.state.is_gone() || status.state == State::Waiting => {
            Err(refusal!(Unreachable, "it is {status}"))
        }
        None if observe::window_is_gone(&thread) => {
            Err(refusal!(Unreachable, "its window was closed"))
        }
        _ => Ok(thread),
    }
}

pub struct AppServer;

impl WakeRoute for AppServer {
    fn route(&self) -> Route {
        Route::AppServer
    }

    fn check(&self, target: Target) -> Result<(), Refusal> {
        let thread = Thread::of(target.session)?;
        // A sandbox can see the socket but not dial it. The daemon can.
        if Codex.in_sandbox() && server::socket(thread.folder).is_some() {
            return Ok(());
        }
        match Server::connect(thread.folder)?.thread(thread.id)?.is_loaded() {
            true => Ok(()),
            false => Err(refusal!(Unreachable, "it runs outside Codex's app server")),
        }
    }

    fn ring(&self, target: Target, doorbell: &str) -> Result<(), Refusal> {
        let thread = ringable(target)?;
        // Any further parameter would override a setting of the session's, for good.
        let turn = json!({"threadId": thread.id, "input": [{"type": "text", "text": doorbell}]});
        Server::connect(thread.folder)?.call("turn/start", &turn).map(drop)
    }
}

pub struct Queue;

impl WakeRoute for Queue {
    fn route(&self) -> Route {
        Route::Queue
    }

    fn check(&self, target: Target) -> Result<(), Refusal> {
        let thread = Thread::of(target.session)?;
        program(&thread)?;
        match thread.transcript().and_then(transcript::last_turn) {
            Some(Turn::Aborted) => {
                Err(refusal!(Unreachable, "Codex holds its queue back after an interrupt"))
            }
            _ => Ok(()),
        }
    }

    fn ring(&self, target: Target, doorbell: &str) -> Result<(), Refusal> {
        let thread = ringable(target)?;
        let mut command = crate::environment::For::Everyone.command(program(&thread)?);
        // With `--resume` it would run a thread that has no window.
        command.args([
            "queue",
            &format!("--thread={}", thread.id),
            &format!("--message={doorbell}"),
        ]);
        command.env("CODEX_HOME", thread.folder).current_dir("/");
        if let Some(window) = target.session.process.as_ref().and_then(|it| Process::find(it.pid)) {
            command.env_remove(DATABASES).envs(databases(&window).map(|it| (DATABASES, it)));
        }
        run(command).map_err(|why| refusal!(Unreachable, "`codex queue` failed: {why}"))
    }
}

/// Where the window keeps its databases, if not in Codex's folder. Its pid is from the store, so a folder
/// that has none yet does not count.
fn databases(window: &Process) -> Option<PathBuf> {
    let moved = window.given(DATABASES).filter(|it| !it.is_empty())?;
    let folder = window.folder().unwrap_or_default().join(moved);
    let mut files = folder.read_dir().ok()?.flatten();
    files.any(|file| file.path().extension().is_some_and(|it| it == "sqlite")).then_some(folder)
}

/// The user's `codex`, else the copy that Codex keeps in its folder. Never a path from the store.
fn program(thread: &Thread) -> Result<PathBuf, Refusal> {
    let kept = thread.folder.join("packages/app-server-daemon/current/bin");
    let found = program::find("codex").or_else(|| program::find_in("codex", [kept]));
    found.ok_or_else(|| refusal!(Unreachable, "`codex` is not on hailer's PATH"))
}

fn run(mut command: Command) -> Result<(), Refusal> {
    let failed = |error: std::io::Error| refusal!(Unreachable, "{error}");
    let said = tempfile::tempfile().map_err(failed)?;
    command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(said.try_clone().map_err(failed)?);
    let mut child = command.spawn().map_err(failed)?;
    let limit = patience::limit(QUEUE_TIMEOUT);
    let Some(status) = bounded::wait(&mut child, limit).map_err(failed)? else {
        if limit < QUEUE_TIMEOUT {
            // It may only be slow, so it goes on alone. If it fails, the ring goes unanswered.
            let end = move || bounded::wait_or_kill(&mut child, QUEUE_TIMEOUT);
            return std::thread::Builder::new().spawn(end).map(drop).map_err(failed);
        }
        child.kill().and_then(|()| child.wait()).map_err(failed)?;
        return Err(refusal!(Unreachable, "it did not finish"));
    };
    if status.success() {
        return Ok(());
    }
    let text = crate::os::file::tail(&said, u64::MAX).map_err(failed)?;
    let complaint = text.lines().find(|line| line.to_lowercase().starts_with("error"));
    Err(refusal!(
        Unreachable,
        "{}",
        complaint.map_or_else(|| status.to_string(), |line| excerpt(line, 160))
    ))
}
