//! The rules of a phone call. All that is known of a call is in its transcript, and each rule reads that.

mod admit;
mod phrases;
mod reading;
mod script;
mod speakable;
#[cfg(test)]
mod tests;
mod transcript;

pub use admit::{Wait, admit};
pub(crate) use phrases::DIGITS;
pub use reading::{Outcome, Reading};
pub use script::{Moment, Move, next_move};
pub use speakable::{speakable, summary};
pub use transcript::{Ending, Entry, Event, Opening, Part, Purpose, Speech, Transcript, Turn};
