//! The rules of the link between machines: who may do what, what a frame holds, and what is sent again.

mod channel;
mod contact;
mod link_config;
#[cfg(test)]
mod tests;
pub mod wire;

pub use channel::{Channel, Heard, Intake};
pub use contact::{Contact, Sharing};
pub use link_config::{Broker, FAREWELL, Invitation, LinkConfig, Pairing, Served, Tunnel};

use crate::{MachineName, Refusal};

words! {
    /// What another machine may do on this one. Each level includes those before it.
    #[derive(Default)]
    pub enum Level {
        /// See agents and their events, and answer mail.
        #[default]
        Read = "read",
        /// Send, ask and wake.
        Prompt = "prompt",
        /// See screens, press keys, and start and stop agents.
        Full = "full",
    }
}

impl Level {
    /// Refuses a `deed` of `asker`'s that `needs` more than this level, which `asked` has given it.
    pub fn admit(
        self,
        needs: Self,
        deed: &str,
        asker: &MachineName,
        asked: &MachineName,
    ) -> Result<(), Refusal> {
        if self >= needs {
            return Ok(());
        }
        let why = format!("{asked} allows {asker} the level {self}, and {deed} takes {needs}");
        Err(refusal!(AboveLevel, "{why}")
            .hint(format!("on {asked}, the human can run `hailer link allow {asker} {needs}`")))
    }
}
