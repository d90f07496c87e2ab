//! Driving Claude Code's TUI as a person would.

use std::io::Write;
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::record::{self, Status};
use crate::process::Process;
use crate::{Pane, Signal, eventually, until};

/// An interactive session in a tmux pane.
pub struct Tui {
    pub pane: Pane,
    process: Process,
    record: PathBuf,
}

impl Tui {
    #[track_caller]
    pub(super) fn ready(pane: Pane, config_folder: &Path) -> Self {
        let process = Process::find(pane.pid()).expect("Claude Code ended at once");
        let tui = Self { record: record::path(config_folder, pane.pid()), pane, process };
        until("Claude Code to take input", || {
            assert!(tui.process.is_alive(), "Claude Code ended while starting");
            tui.status().is_some() && tui.draft().is_some()
        });
        tui
    }

    pub fn pid(&self) -> u32 {
        self.process.pid
    }

    /// Its session record.
    #[track_caller]
    pub fn record(&self) -> Value {
        eventually("the session record", || record::read(&self.record))
    }

    /// The id of its current conversation, which `/clear` changes.
    #[track_caller]
    pub fn session_id(&self) -> String {
        self.record()["sessionId"].as_str().expect("a session id").into()
    }

    pub fn status(&self) -> Option<Status> {
        Status::of(&record::read(&self.record)?)
    }

    /// The record lags behind a new turn, so wait for the model's request before waiting for idle.
    #[track_caller]
    pub fn wait_until(&self, status: Status) {
        until(&format!("the session to be {}", status.word()), || self.status() == Some(status));
    }

    /// The text in its input box, or `None` while no box is shown.
    pub fn draft(&self) -> Option<String> {
        let screen = self.pane.capture();
        let lines: Vec<_> = screen.lines().collect();
        let between_rules = lines.rsplit(|line| line.starts_with("───")).nth(1)?;
        let words: Vec<_> = between_rules.iter().map(|line| line.trim()).collect();
        Some(words.join(" ").strip_prefix('❯')?.trim().into())
    }

    /// Types one short line into the input box and leaves it there.
    #[track_caller]
    pub fn type_draft(&self, text: &str) {
        self.pane.type_text(text);
        until(&format!("the input box to show {text:?}"), || self.draft_holds(text));
    }

    /// Types one short line, a prompt or a slash command, and submits it.
    #[track_caller]
    pub fn prompt(&self, text: &str) {
        // An Enter that arrives together with text is taken as part of a paste.
        self.type_draft(text);
        self.pane.press("Enter");
        until("the prompt to leave the input box", || !self.draft_holds(text));
    }

    /// Writes a message straight to its inbox socket, without hailer.
    #[track_caller]
    pub fn ring(&self, text: &str) {
        let record = self.record();
        let socket = record["messagingSocketPath"].as_str().expect("an inbox socket");
        let line = json!({"type": "user", "message": {"role": "user", "content": text}});
        let mut inbox = UnixStream::connect(socket).expect("connect to the inbox");
        inbox.write_all(format!("{line}\n").as_bytes()).expect("write to the inbox");
    }

    /// Runs `/clear` and returns the new session id.
    #[track_caller]
    pub fn clear(&self) -> String {
        let old = self.session_id();
        self.prompt("/clear");
        let new =
            eventually("a new session id", || Some(self.session_id()).filter(|id| *id != old));
        self.wait_until(Status::Idle);
        new
    }

    /// Runs `/exit` and waits for the end.
    #[track_caller]
    pub fn exit(&self) {
        self.type_draft("/exit");
        self.pane.press("Enter");
        until("Claude Code to exit", || !self.process.is_alive());
    }

    /// Ends it with SIGKILL, which leaves its record and socket behind.
    #[track_caller]
    pub fn kill(&self) {
        self.process.signal(Signal::KILL);
        until("Claude Code to die", || !self.process.is_alive());
    }

    /// Ignores white space, since the box wraps long lines.
    fn draft_holds(&self, text: &str) -> bool {
        let squeezed = |text: &str| text.split_whitespace().collect::<String>();
        self.draft().is_some_and(|draft| squeezed(&draft).contains(&squeezed(text)))
    }
}
