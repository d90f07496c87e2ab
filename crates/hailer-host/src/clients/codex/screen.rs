//! Codex in a terminal. Its commands run in a shared server, so only a title can say which pane is whose.

use hailer_core::Refusal;
use hailer_core::agent::session::Session;
use hailer_core::agent::status::State;
use hailer_core::wake::typing::Look;

use crate::os::process::Process;
use crate::terminal::{Claim, Screen, Tui, unlocated};

/// How much of a thread's id the title shows (0.177.3).
const SHOWN: usize = 29;

pub struct CodexTui;

impl Tui for CodexTui {
    fn claim(&self, session: &Session) -> Result<Claim, Refusal> {
        let window = session.process.as_ref().and_then(|id| Process::find(id.pid));
        if window.is_some_and(|window| window.tty.is_none()) {
            return Err(unlocated("it runs with no terminal"));
        }
        let absent =
            unlocated("no Codex pane has its thread's id in the title, which takes `hailer setup`")
                .hint("run that once, then restart its Codex");
        match session.key.id.get(..SHOWN) {
            Some(start) => Ok(Claim::Title { mark: start.to_owned(), absent }),
            None => Err(absent),
        }
    }

    fn read(&self, screen: &Screen) -> Look {
        let Some((text, top)) = screen.ruled_box('›') else {
            return Look::default();
        };
        let above = &screen.lines[top.saturating_sub(8)..top];
        // Where faint text cannot be told apart, the hint is known by its words.
        let is_hint = screen.cursor.is_none() && text == "Ask Codex to do anything";
        Look {
            spinner: above.iter().any(|line| line.contains("esc to interrupt)")),
            input: Some(if is_hint { String::new() } else { text }),
        }
    }

    fn title_state(&self, title: &str) -> Option<State> {
        if title.contains("Action Required") {
            Some(State::Waiting)
        } else if title.starts_with(|c| ('\u{2801}'..='\u{28ff}').contains(&c)) {
            Some(State::Busy)
        } else {
            title.ends_with("| Ready").then_some(State::Idle)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_title_tells_the_state() {
        let state = |title| CodexTui.title_state(title);
        assert_eq!(state("01a2abf6... | Ready"), Some(State::Idle));
        assert_eq!(state("⠙ 01a2abf6... | Working"), Some(State::Busy));
        assert_eq!(state("[ . ] Action Required | 01a2abf6..."), Some(State::Waiting));
        assert_eq!(state("01a2abf6..."), None);
    }
}
