//! Rosters and tasks.

pub mod roster;
pub mod task;
