//! Speaking and listening, on this machine.

mod audio;
mod ear;
pub mod model;
pub(crate) mod program;
mod scribe;
mod signal;
mod voice;

pub use audio::{Audio, RATE};
pub(crate) use ear::{Ear, Sound, Utterance};
pub use program::find as find_program;
pub use scribe::Scribe;
pub use voice::Voice;
