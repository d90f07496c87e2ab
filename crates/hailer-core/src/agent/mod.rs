//! An agent's session: what its hooks say, and its status.

pub mod conversation;
pub mod hook;
pub mod role;
pub mod session;
pub mod status;
pub mod usage;
