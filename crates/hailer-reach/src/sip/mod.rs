//! SIP, through a baresip that is started for one call or one message.
//!
//! It is driven over its standard input and output. Its TCP control module has no authentication, and
//! would let any user of the machine place calls and load code.

mod account;
mod files;
mod message;
mod report;
mod softphone;

use std::path::Path;

pub use account::Account;
use hailer_core::Refusal;
pub(crate) use message::KIND;
pub(crate) use report::Report;
pub(crate) use softphone::Softphone;

/// Finds baresip and its modules, without running it.
pub fn find_stack(account: &Account) -> Result<(), Refusal> {
    files::Stack::find(account).map(drop)
}

/// Starts baresip, and registers if the account does. It works in a folder under `scratch`.
pub fn log_in(account: &Account, scratch: &Path) -> Result<(), Refusal> {
    Softphone::start(account, scratch, false).map(drop)
}
