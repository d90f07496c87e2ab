//! What this machine tells and asks of others. `link` takes in what they send.
//!
//! What must arrive is a *note*. It is queued in the transaction that causes it, and applied there once and in
//! order. What counts only now, such as a look at a screen, is a *call*.

pub(crate) mod calls;
pub(crate) mod directory;
pub(crate) mod outgoing;
pub mod requests;
pub(crate) mod rooms;
pub(crate) mod wire;
