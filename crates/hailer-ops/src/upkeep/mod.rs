//! Looking after the store: moving messages out and in, backing up, pruning and repairing.

pub(crate) mod backup;
pub(crate) mod clock;
mod export;
mod import;
mod prune;
mod put_back;
pub mod repair;
pub mod settings;
pub mod setup;

pub use backup::Backup;
pub use export::Exported;
use hailer_host::home::Home;
use hailer_store::Tx;
pub use import::{Imported, Skipped};
pub use prune::Pruned;
pub use repair::{Repair, repair, repair_and_escalate};

use crate::Result;

/// Has the next hook of each session look into a store that its marker knows nothing of.
fn reset_markers(home: &Home, tx: &Tx) -> Result<()> {
    let bindings = tx.open_bindings()?;
    bindings.iter().try_for_each(|it| home.ensure_marker(&it.session.key)?.set_unclear())
}
