//! Runs: headless work that mail starts, for a standby teammate or for a name that wakes on message.
//!
//! Starting one is a route. The ring starts a runner, and the runner collects the mail as a hook
//! would, runs the client, and sends the result back as the reply.

mod claim;
mod dialog;
pub(crate) mod finish;
mod keep;
pub(super) mod stop;
mod teammate;
pub(crate) mod view;
pub(crate) mod wake;

pub use claim::Claim;
pub use teammate::{Enlist, Farewell, Teammate, TeammateView};
pub use view::{RunFilter, RunView, WorkView};
pub use wake::{Choice, Waking};
