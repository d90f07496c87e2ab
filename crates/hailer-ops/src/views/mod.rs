//! The whole team at one moment or over time, for the fronts to show.

pub mod board;
pub mod overview;
pub mod timeline;
