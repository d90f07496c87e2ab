//! Starting and ending Codex's TUI.

use std::path::PathBuf;

use hailer_core::Refusal;
use hailer_core::session::{Client, Session};
use hailer_core::typing::Key;
use serde_json::json;

use super::Codex;
use super::server::Server;
use super::thread::Thread;
use super::window;
use crate::launch::{self, Launcher, Line, Order};
use crate::process::Process;
use crate::terminal::Screen;

impl Launcher for Codex {
    fn line(&self, order: &Order) -> Result<Line, Refusal> {
        launch::require_set_up(Client::Codex, order)?;
        let resume: Vec<_> = order.resume.iter().map(|_| "resume".to_owned()).collect();
        let mut line = Line::plain(order, &resume);
        line.words.extend(["--".to_owned()].into_iter().chain(order.resume.clone()));
        Ok(line)
    }

    /// Its sandbox may write in this folder, and can register from any other. So the process decides.
    fn folder(&self, _session: &Session, process: &Process) -> Option<PathBuf> {
        let started_in = process.folder()?;
        let words = process.arguments();
        let apart = words.windows(2).find(|pair| pair[0] == "--cd" || pair[0] == "-C");
        let joined = || words.iter().find_map(|word| word.strip_prefix("--cd="));
        let given = apart.map(|pair| pair[1].as_str()).or_else(joined);
        let moved = given.map(|folder| started_in.join(folder)).filter(|folder| folder.is_dir());
        Some(moved.unwrap_or(started_in))
    }

    fn window(&self, session: &Session) -> Option<Process> {
        window::showing(&Thread::of(session).ok()?)
    }

    fn interrupt(&self, session: &Session) -> Result<(), String> {
        let thread = Thread::of(session)?;
        let Ok(mut server) = Server::connect(thread.folder) else {
            return Ok(());
        };
        if !server.thread(thread.id).is_ok_and(|info| info.status.r#type == "active") {
            return Ok(());
        }
        let read =
            server.call("thread/read", &json!({"threadId": thread.id, "includeTurns": true}))?;
        let turn = read["thread"]["turns"].as_array().and_then(|turns| turns.last());
        let turn = turn.ok_or("Codex's app server lists no turn")?;
        server
            .call("turn/interrupt", &json!({"threadId": thread.id, "turnId": turn["id"]}))
            .map(drop)
    }

    fn trust_key(&self, screen: &Screen) -> Option<Key> {
        let shows = |start: &str| screen.lines.iter().any(|line| line.trim().starts_with(start));
        let asks = shows("Trust this folder?") && screen.ruled_box('›').is_none();
        (asks && shows("› 1. Trust and continue")).then_some(Key::Enter)
    }
}
