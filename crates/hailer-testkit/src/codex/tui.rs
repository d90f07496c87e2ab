//! Driving Codex's TUI as a person would.

use rustix::process::Signal;

use crate::process::Process;
use crate::{Pane, until};

/// A Codex in a pane.
pub struct CodexTui {
    pub pane: Pane,
    process: Process,
}

impl CodexTui {
    #[track_caller]
    pub(super) fn ready(pane: Pane) -> Self {
        let process = Process::find(pane.pid()).expect("Codex ended at once");
        let tui = Self { pane, process };
        until("Codex to take input", || {
            assert!(tui.process.is_alive(), "Codex ended while starting");
            tui.pane.capture().contains("scripted default") && tui.draft().is_some()
        });
        tui
    }

    pub fn pid(&self) -> u32 {
        self.process.pid
    }

    /// The first line of its input box, which is a hint while the box is empty.
    pub fn draft(&self) -> Option<String> {
        let screen = self.pane.capture();
        let lines: Vec<_> = screen.lines().collect();
        let between_rules = lines.rsplit(|line| line.starts_with("───")).nth(1)?;
        Some(between_rules.first()?.strip_prefix('›')?.trim().into())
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
        self.type_draft(text);
        // An Enter soon after a burst of keys is taken as part of a paste, unless another key is between.
        self.pane.press("End");
        self.pane.press("Enter");
        until("the prompt to leave the input box", || {
            !self.process.is_alive() || !self.draft_holds(text)
        });
    }

    /// Runs `/quit` and waits for the end. The shared server stays.
    #[track_caller]
    pub fn quit(&self) {
        self.prompt("/quit");
        until("Codex to exit", || !self.process.is_alive());
    }

    /// Ends it with SIGKILL. The shared server stays.
    #[track_caller]
    pub fn kill(&self) {
        self.process.signal(Signal::KILL);
        until("Codex to die", || !self.process.is_alive());
    }

    fn draft_holds(&self, text: &str) -> bool {
        self.draft().is_some_and(|draft| draft.contains(text))
    }
}
