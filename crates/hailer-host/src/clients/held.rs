//! Answering a dialog for which a process of hailer's waits, through a note outside `mail/`.

use std::time::{Duration, Instant};

use hailer_core::need::dialog::Answer;
use hailer_core::{Refusal, refusal};

use crate::dialogs::settled;
use crate::home::Home;

const TAKEN_WITHIN: Duration = Duration::from_secs(10);

/// Leaves the answer in that note, and waits until the process has taken it.
pub fn leave_answer(
    home: &Home,
    note: &str,
    answer: &Answer,
    is_open: impl Fn() -> bool,
) -> Result<(), Refusal> {
    if !is_open() {
        return Err(settled());
    }
    let start = Instant::now();
    home.write_note(note, answer)?;
    while is_open() && start.elapsed() < TAKEN_WITHIN {
        std::thread::sleep(Duration::from_millis(20));
    }
    // Whoever removes the note has it: that process to pass it on, or this to take it back.
    match (home.take_note::<Answer>(note), is_open()) {
        (None, _) => Ok(()),
        (Some(_), false) => Err(settled()),
        (Some(_), true) => {
            Err(refusal!(Unreachable, "the process that holds the dialog does not answer"))
        }
    }
}
