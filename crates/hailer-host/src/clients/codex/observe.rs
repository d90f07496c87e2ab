//! A thread's status: from its writer lock, then the app server, then its transcript.

use hailer_core::Timestamp;
use hailer_core::agent::status::{Liveness, Source, State, Status};

use super::server::{Server, ThreadInfo};
use super::thread::{Thread, modified};
use super::transcript::{self, Turn};
use super::window::{self, Window};
use crate::adapter::Adapter;
use crate::os::process;

const CLOSED: &str = "its window was closed";
const MOVED_ON: &str = "its window shows another conversation";

/// `None` leaves it to the process and the hooks.
pub fn status(thread: &Thread) -> Option<Status> {
    let written_at = thread.transcript().and_then(modified);
    let offline = |source, why| Some(Status::new(State::Offline, source, written_at).because(why));
    let loaded = thread.is_loaded();
    if loaded == Some(false) {
        return offline(Source::SessionRecord, "no Codex has its conversation open");
    }
    if !super::Codex.in_sandbox()
        && let Ok(mut server) = Server::connect(thread.folder)
        && let Ok(info) = server.thread(thread.id)
        && info.is_loaded()
    {
        return match window::of(&mut server, thread.folder, &info) {
            Ok(Window::Closed) => offline(Source::Process, CLOSED),
            Ok(Window::MovedOn) => offline(Source::Api, MOVED_ON),
            Ok(Window::Unknown) | Err(_) if window_is_gone(thread) => {
                offline(Source::Process, CLOSED)
            }
            Ok(Window::Shows | Window::Unknown) | Err(_) => of_loaded(&info),
        };
    }
    if window::own_host_moved_on(thread) {
        return offline(Source::Process, MOVED_ON);
    }
    if window_is_gone(thread) {
        return None;
    }
    // A turn that fails fires no hook. One that runs may be at a dialog, which only a hook tells.
    let ended = transcript::last_turn(thread.transcript()?)? != Turn::Running;
    (ended && loaded.is_some()).then(|| Status::new(State::Idle, Source::SessionRecord, written_at))
}

pub fn window_is_gone(thread: &Thread) -> bool {
    thread.session.process.as_ref().is_some_and(|id| process::liveness(id) == Liveness::Gone)
}

fn of_loaded(info: &ThreadInfo) -> Option<Status> {
    let status = |state, since: Option<i64>| {
        Status::new(state, Source::Api, since.and_then(|at| Timestamp::from_second(at).ok()))
    };
    let flag = info.status.active_flags.iter().find(|flag| flag.starts_with("waiting"));
    Some(match (info.status.r#type.as_str(), flag.map(String::as_str)) {
        ("idle", _) => status(State::Idle, info.updated_at),
        ("systemError", _) => status(State::Idle, info.updated_at).because("its last turn failed"),
        ("active", None) => status(State::Busy, info.recency_at),
        ("active", Some("waitingOnApproval")) => {
            status(State::Waiting, info.updated_at).because("an approval")
        }
        ("active", Some(_)) => status(State::Waiting, info.updated_at).because("a question"),
        _ => return None,
    })
}
