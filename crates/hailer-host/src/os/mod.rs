//! Processes, programs and time zones, as the operating system has them.

pub mod bounded;
pub(crate) mod file;
pub mod network;
pub mod patience;
pub mod process;
pub mod program;
pub mod socket;
pub mod survey;
pub mod zone;
