//! The one event log: what hooks, the clients' own records and the daemon's observation tell of each agent.

mod list;
mod look;
mod rounds;
mod watch;

use hailer_core::event::{DETAIL_CHARS, EventKind};
use hailer_core::text::{excerpt, prefix};
use hailer_core::token;
use hailer_host::home::signal::Topic;
use hailer_store::AgentId;
pub(crate) use rounds::{Rounds, Want};
pub use watch::Fleet;

use crate::Result;
use crate::base::work::Work;

impl Work<'_> {
    /// Logs an event, and wakes the daemon and whoever follows the log. Returns its seq.
    pub fn record_event(&self, agent: AgentId, kind: EventKind, detail: &str) -> Result<i64> {
        // Tokens go before the text is shortened, which could leave most of one.
        let detail = excerpt(prefix(detail, DETAIL_CHARS * 64), DETAIL_CHARS * 2);
        let detail = token::masked(&detail, |hash| self.is_live_token(hash))?;
        let seq = self.append_event(agent, kind, &excerpt(&detail, DETAIL_CHARS), self.now)?;
        self.trim_events(self.config.events_keep)?;
        self.trace_event(agent, seq, kind)?;
        // A sender who was told of a stall is told of the next, and of a death.
        if matches!(
            kind,
            EventKind::Dead | EventKind::Offline | EventKind::TurnEnd | EventKind::QuestionAsked
        ) && !self.tasks_for(agent)?.is_empty()
        {
            self.wake_soon(agent)?;
        }
        self.signal(Topic::Events);
        self.signal(Topic::Daemon);
        Ok(seq)
    }
}
