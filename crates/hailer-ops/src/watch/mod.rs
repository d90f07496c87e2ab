//! What happens in each session, and the agents that ask to be told of it.

pub(crate) mod events;
pub mod subscribe;
