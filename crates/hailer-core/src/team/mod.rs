//! Rosters and tasks.

pub mod assignment;
pub mod result;
pub mod roster;
