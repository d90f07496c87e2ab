//! Claude Code.

pub mod settings;
pub mod setup;
