//! The links to other machines: pairing, the exchange of packets, and acting on what arrives.

mod answer;
mod changes;
mod directory;
mod exchange;
mod human;
mod incoming;
pub mod pairing;
mod receipts;
pub mod rooms;

pub use answer::Asked;
pub use exchange::{Exchanges, Outgoing};
use hailer_core::link::Level;
use hailer_core::{AgentName, MachineName};

use crate::Result;

/// The machine that a note or a call comes from.
#[derive(Debug, Clone)]
pub(crate) struct Peer {
    pub machine: MachineName,
    /// This machine.
    pub own: MachineName,
    pub allows: Level,
}

impl Peer {
    pub fn admit(&self, needs: Level, deed: &str) -> Result<()> {
        self.allows.admit(needs, deed, &self.machine, &self.own)
    }

    /// A machine that may press keys here can say anything as the human anyway.
    pub fn speaks_for_human(&self) -> bool {
        self.allows == Level::Full
    }
}

/// What `to` calls the agent that `from` knows by `name`.
fn translated(name: &AgentName, from: &MachineName, to: &MachineName) -> AgentName {
    match name.machine() {
        None => name.on(from),
        Some(machine) if machine == *to => name.local(),
        Some(_) => name.clone(),
    }
}
