//! The outside world as hailer sees it: clients, processes and files.

pub mod claude;
pub mod setup;
