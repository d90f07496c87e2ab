//! Runs: headless work that mail starts, for a standby teammate or for a name that wakes on message.
//!
//! Starting one is a route on the ladder. The ring starts a runner, and the runner collects the mail as a hook
//! would, runs the client, and sends the result back as the reply.

mod claim;
mod finish;
mod keep;
mod pick;
mod route;
mod standing;
mod stop;
mod teammate;
mod view;
mod wake;

pub use claim::Claim;
pub(crate) use standing::{Rings, RunTerms};
pub use teammate::{Enlist, Farewell, Teammate, TeammateView};
pub use view::{RunFilter, RunView, WorkView};
pub use wake::{Choice, Waking};

/// The receipt's word for mail that a run has taken.
pub(crate) const VIA: &str = "run";
