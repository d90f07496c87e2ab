//! The whole team at one moment or over time, for the fronts to show.

pub mod agents;
pub mod board;
pub mod cards;
pub mod dashboard;
pub mod doctor;
pub mod links;
pub mod messages;
pub mod overview;
pub mod runs;
pub mod search;
pub mod task_board;
pub mod timeline;
pub mod tokens;
pub mod transcript;
