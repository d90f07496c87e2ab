//! What somebody must settle: an agent that is stuck, a request for leave, a fault of hailer's own.

pub mod approvals;
pub(crate) mod assess;
pub(crate) mod follow;
pub mod health;
pub(crate) mod tell;

use hailer_store::Agent;

use crate::agents::observe::Seen;
use crate::{Hailer, Result};

/// What needs take from the layers above.
pub(crate) trait Above {
    /// True if an agent that is gone was neither quit nor stopped.
    fn has_crashed(hailer: &mut Hailer, agent: &Agent, seen: &Seen) -> Result<bool>;
    /// Sets about any trouble that hailer can mend by itself, before anyone is told of it.
    fn recover(hailer: &mut Hailer, agent: &Agent, seen: &Seen) -> Result<()>;
}
