//! One function for each ability, under its name. The proof of a delivery is what the model received.

mod dialogs;
mod sessions;
mod turns;
mod workers;

pub use dialogs::*;
pub use sessions::{naming, new_conversation, resume, set_up};
pub use turns::{dialog, escape, failed_turn, idle_wake, mail_mid_turn};
pub use workers::{headless_run, spawn};
