//! Rosters and tasks.

pub mod roster;
