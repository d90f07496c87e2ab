//! What `spawn` has set for all of an agent's tasks.

use serde::{Deserialize, Serialize};

use crate::Timestamp;

/// How often an agent's work may fail its check before the task goes back to its sender.
pub const CHECK_TRIES: u32 = 3;

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Assignment {
    /// A line for `sh` that must succeed before a task counts as done.
    pub check: Option<String>,
    pub budget: Option<TokenBudget>,
    /// A client that asks whether its folder is trusted is told yes.
    pub trusts_folder: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct TokenBudget {
    pub tokens: u64,
    /// Only later calls count.
    pub since: Timestamp,
}
