//! What every operation needs: a write to the store with its signals, hailer's own mail, and the daemon.

pub(crate) mod clock;
pub mod daemon;
pub mod fault;
pub(crate) mod json;
pub(crate) mod notice;
pub(crate) mod work;

/// The layers above. A layer that must call up declares a trait `Above`, and `wiring.rs` implements that for this.
pub(crate) struct Wiring;
