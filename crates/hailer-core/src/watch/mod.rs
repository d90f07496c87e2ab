//! The events of a session, and the agents that subscribe to them.

pub mod detector;
pub mod event;
pub mod pacing;
pub mod patterns;
pub mod subscription;
pub mod timeline;
