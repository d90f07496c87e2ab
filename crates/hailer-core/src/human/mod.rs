//! Reaching the human: presence, escalation, pushes, answers, calls and watchdogs.

pub mod answer;
pub mod call;
pub mod escalation;
pub mod presence;
pub mod push;
pub mod watchdog;
