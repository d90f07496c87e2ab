//! What somebody must settle: a request for leave, a task that has stalled, a fault of hailer's own.

pub mod approvals;
pub mod health;
