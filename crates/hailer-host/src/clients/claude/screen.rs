//! Claude Code in a terminal: which process holds a session, and what its screen shows.

use hailer_core::agent::session::Session;
use hailer_core::agent::status::State;
use hailer_core::wake::typing::Look;
use hailer_core::{Refusal, refusal};

use super::job::Job;
use super::record::Record;
use crate::terminal::{Claim, Screen, Tui, unlocated};

pub struct ClaudeTui;

impl Tui for ClaudeTui {
    fn claim(&self, session: &Session) -> Result<Claim, Refusal> {
        let (record, process) = Record::of(session)
            .ok_or_else(|| unlocated("Claude Code has no live record of its session"))?;
        match record.job() {
            Some(job) => {
                Err(refusal!(Background, "it is a background session, which has no terminal").hint(
                    format!(
                        "`hailer send` and `hailer nudge` wake it; `claude attach {job}` opens it"
                    ),
                ))
            }
            None if record.is_headless() => Err(unlocated("it runs with no input box")),
            None => Ok(Claim::Process(process)),
        }
    }

    fn read(&self, screen: &Screen) -> Look {
        let Some((text, top)) = screen.ruled_box('❯') else {
            return Look::default();
        };
        let spins = |line: &String| {
            line.starts_with(['·', '✢', '✳', '✶', '✻', '✽', '*'])
                && line.split(' ').nth(1).is_some_and(|word| word.ends_with('…'))
        };
        let spinner = screen.lines[top.saturating_sub(6)..top].iter().any(spins)
            || screen.lines[top..].iter().any(|line| line.contains("esc to interrupt"));
        // Where faint text cannot be told apart, the opening hint is known by its words.
        let is_hint = screen.cursor.is_none() && text.starts_with("Try \"") && text.ends_with('"');
        Look { spinner, input: Some(if is_hint { String::new() } else { text }) }
    }

    /// Its idle glyph says nothing: under tmux, 2.1.358 shows it while it works too.
    fn title_state(&self, title: &str) -> Option<State> {
        title.starts_with(['◐', '◑', '⠂', '⠐']).then_some(State::Busy)
    }

    fn job(&self, session: &Session) -> Option<String> {
        let id = match Record::of(session) {
            Some((record, _)) => Some(record.job()?.to_owned()),
            None => None,
        };
        Job::of(session, id.as_deref()).map(|job| job.describe())
    }
}
