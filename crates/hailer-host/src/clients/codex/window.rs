//! Which TUI shows a thread, if any still does.
//!
//! The server does not say who is subscribed to a thread. But each TUI gives its threads a tool server
//! on a port of its own, which leads to its process; and of one TUI's threads, the one that was opened
//! or prompted last is on its screen.

use std::path::{Path, PathBuf};

use hailer_core::agent::session::SessionKey;
use hailer_core::{Refusal, Timestamp};

use super::Codex;
use super::server::{Server, ThreadInfo};
use super::thread::{LOCKS, Thread, loaded_at};
use crate::adapter::Adapter;
use crate::clients::codex::CLIENT;
use crate::identity::client_of;
use crate::os::process::port::{Listener, listener, open_files};
use crate::os::process::{Process, ancestors};

pub enum Window {
    Shows,
    Closed,
    /// It has gone on to another conversation, by `/new` or `/resume`.
    MovedOn,
    /// The thread names none, as with a front end other than the TUI.
    Unknown,
}

fn is_codex(process: &Process) -> bool {
    client_of(process) == Some(CLIENT)
}

fn process_of(server: &mut Server, id: &str) -> Option<Process> {
    match listener(server.window_port(id).ok()??, is_codex) {
        Listener::Process(process) => Some(process),
        Listener::Nobody | Listener::Unseen => None,
    }
}

/// The window of the session that this process runs inside.
pub fn own(folder: &Path, id: &str) -> Option<Process> {
    match ancestors().find(is_codex) {
        Some(host) if !Codex.may_be_shared(&host) => Some(host),
        _ => process_of(&mut Server::connect(folder).ok()?, id),
    }
}

/// The window of a thread that the server has loaded.
pub fn of(server: &mut Server, folder: &Path, thread: &ThreadInfo) -> Result<Window, Refusal> {
    let Some(port) = server.window_port(&thread.id)? else {
        return Ok(Window::Unknown);
    };
    if listener(port, |_| false) == Listener::Nobody {
        return Ok(Window::Closed);
    }
    let shown_at = |thread: &ThreadInfo| {
        let prompted = thread.recency_at.and_then(|at| Timestamp::from_second(at).ok());
        prompted.max(loaded_at(folder, &thread.id))
    };
    for other in server.conversations()? {
        let is_later = other.id != thread.id && shown_at(&other) > shown_at(thread);
        if is_later && server.window_port(&other.id)? == Some(port) {
            return Ok(Window::MovedOn);
        }
    }
    Ok(Window::Shows)
}

/// The TUI that has the thread on its screen now: by the server's word, or by the lock that it holds itself.
pub fn showing(thread: &Thread) -> Option<Process> {
    if let Ok(mut server) = Server::connect(thread.folder)
        && let Ok(info) = server.thread(thread.id)
        && info.is_loaded()
    {
        let shows = matches!(of(&mut server, thread.folder, &info), Ok(Window::Shows));
        return shows.then(|| process_of(&mut server, thread.id)).flatten();
    }
    let host = Process::find(thread.session.process.as_ref()?.pid)?;
    let lock = Path::new(LOCKS).join(format!("{}.lock", thread.id));
    let holds = open_files(host.pid).iter().any(|file| file.ends_with(&lock));
    (holds && !own_host_moved_on(thread)).then_some(host)
}

/// Whether a TUI that hosts its own threads has opened another conversation since this one.
pub fn own_host_moved_on(thread: &Thread) -> bool {
    let files = thread.session.process.iter().flat_map(|process| open_files(process.pid));
    let locks = files.filter(|file| file.parent().is_some_and(|folder| folder.ends_with(LOCKS)));
    let held: Vec<String> =
        locks.filter_map(|lock| Some(lock.file_stem()?.to_str()?.to_owned())).collect();
    // The TUI leaves this mark for a conversation, and none for a sub-agent.
    let marks = thread.folder.join("tui-thread-reference-capabilities");
    let opened = |id: &str| loaded_at(thread.folder, id);
    held.iter().any(|id| id == thread.id)
        && held.iter().any(|id| marks.join(id).exists() && opened(id) > opened(thread.id))
}

/// Each window on the shared server, with one of its threads.
pub fn all(folder: &Path) -> Vec<(SessionKey, PathBuf, Process)> {
    let Ok(mut server) = Server::connect(folder) else {
        return Vec::new();
    };
    let threads = server.conversations().unwrap_or_default();
    let describe = |thread: ThreadInfo| {
        let process = process_of(&mut server, &thread.id)?;
        Some((SessionKey::new(CLIENT, &thread.id)?, thread.cwd, process))
    };
    let mut windows: Vec<_> = threads.into_iter().filter_map(describe).collect();
    windows.sort_by_key(|(.., process)| process.pid);
    windows.dedup_by_key(|(.., process)| process.pid);
    windows
}
