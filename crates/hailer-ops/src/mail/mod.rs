//! A message's path: it is sent, its recipient is woken, it is handed over, and that is confirmed or reported.

pub(crate) mod confirm;
pub mod deliver;
pub(crate) mod exchange;
pub mod history;
pub mod hold;
pub(crate) mod inject;
pub(crate) mod injections;
pub(crate) mod later;
pub(crate) mod notice;
pub(crate) mod pick;
pub mod ping;
pub(crate) mod printed;
mod ring;
pub(crate) mod run_route;
pub(crate) mod sandbox;
pub mod send;
pub(crate) mod stale;
pub(crate) mod typed;
pub mod wait;
pub(crate) mod wake;
pub mod withdraw;

use hailer_core::{AgentName, Message};
use hailer_host::identity::Caller;
use hailer_store::{Agent, AgentId};
use send::Sent;

use crate::{Hailer, Result, Work};

/// What mail needs of the layers above.
pub(crate) trait Above {
    /// A message has been stored, with all of its recipients.
    fn sent(
        work: &Work,
        message: &Message,
        parent: Option<&Message>,
        to: &[&AgentName],
    ) -> Result<()>;
    /// The agent for which hailer wrote that message to the human.
    fn asker_of(work: &Work, seq: i64) -> Result<Option<Agent>>;
    /// What will become of mail to the human.
    fn forecast_for_human(hailer: &mut Hailer, caller: &Caller, sent: &mut Sent) -> String;
    /// An `ask` has returned the answer to that question.
    fn answered(hailer: &mut Hailer, asker: AgentId, other: AgentId, question: i64) -> Result<()>;
    /// Ends the agent's runs whose runners have died.
    fn end_lost_runs(hailer: &mut Hailer, agent: AgentId) -> Result<()>;
    /// The agent's mail has been looked after, which may begin or end a need.
    fn stirred(work: &Work, agent: &Agent) -> Result<()>;
}
