//! The text for `hailer wait` and `hailer ask`.

use hailer_core::{AgentName, Refusal, refusal};
use hailer_ops::mail::wait::{Ending, Waited};

/// The mail, after the prompt to wait again if there is one.
pub fn text(waited: &Waited, mail: &str) -> String {
    waited.rearm.iter().map(|prompt| format!("[hailer] {prompt}\n")).chain([mail.into()]).collect()
}

/// The last word of a wait that got what it waited for.
pub fn arrival(waited: &Waited, tasks: bool) -> String {
    if tasks { "No task of yours is open.".to_owned() } else { format!("cursor {}", waited.cursor) }
}

/// Why a wait ended without what it waited for, if it did.
pub fn shortfall(waited: &Waited, tasks: bool) -> Option<Refusal> {
    Some(match &waited.ending {
        Ending::Arrived | Ending::Cancelled => return None,
        Ending::TimedOut if tasks => {
            refusal!(TimedOut, "tasks are still open").hint("`hailer tasks` lists them")
        }
        Ending::TimedOut => refusal!(TimedOut, "no mail came in time (cursor {})", waited.cursor),
        Ending::Paused { by } => paused(by),
        Ending::GaveUp { cause } => {
            refusal!(TasksOpen, "{cause}").hint("`hailer tasks` lists them")
        }
    })
}

/// Why an `ask` ended without its answer, if it did.
pub fn no_answer(name: &AgentName, waited: &Waited) -> Option<Refusal> {
    let late = "the question stands, and a later answer comes as mail; do not ask again";
    Some(match &waited.ending {
        Ending::Arrived | Ending::Cancelled => return None,
        Ending::TimedOut => refusal!(TimedOut, "{name} did not answer in time").hint(late),
        Ending::GaveUp { cause } => refusal!(NoAnswer, "no answer from {name}: {cause}")
            .hint("if it answers later, that comes as mail"),
        Ending::Paused { by } => paused(by),
    })
}

fn paused(by: &AgentName) -> Refusal {
    refusal!(Paused, "hailer was paused by {by}, so nothing waits; mail is kept")
        .hint("do not wait again until the human has run `hailer resume`")
}
