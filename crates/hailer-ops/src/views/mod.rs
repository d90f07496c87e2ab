//! The whole team at one moment or over time, for the fronts to show.

pub mod agents;
pub mod board;
pub mod doctor;
pub mod links;
pub mod overview;
pub mod timeline;
pub mod tokens;
pub mod transcript;
