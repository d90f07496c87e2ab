//! Starting agents and runs, and keeping them going.

pub mod launch;
pub mod run;
pub mod supervision;
