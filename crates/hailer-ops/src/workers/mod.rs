//! Agents that hailer starts: sessions in terminals, and runs with no window.

pub mod runs;
pub mod spawn;
pub mod watch;
