//! What all the rules use: errors, names, text and time.

#[macro_use]
mod words;
#[macro_use]
pub mod refusal;

pub mod clock;
pub mod name;
pub mod text;
pub mod time;
pub mod token;
