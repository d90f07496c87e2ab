//! The one event log: what hooks, the clients' own records and the daemon's observation tell of each agent.

mod list;
pub(crate) mod look;
pub(crate) mod remote;
pub(crate) mod timeline;
pub(crate) mod want;

use hailer_core::text::{excerpt, prefix};
use hailer_core::watch::event::{DETAIL_CHARS, EventKind};
use hailer_host::home::signal::Topic;
use hailer_store::AgentId;

use super::subscribe::sift::trace_event;
use crate::{Result, Work};

/// Logs an event, and wakes the daemon and whoever follows the log. Returns its seq.
pub(crate) fn record_event(
    work: &Work,
    agent: AgentId,
    kind: EventKind,
    detail: &str,
) -> Result<i64> {
    // Tokens go before the text is shortened, which could leave most of one.
    let detail = excerpt(prefix(detail, DETAIL_CHARS * 64), DETAIL_CHARS * 2);
    let detail = work.masked(&detail)?;
    let seq = work.append_event(agent, kind, &excerpt(&detail, DETAIL_CHARS), work.now)?;
    work.trim_events(work.config.events_keep)?;
    trace_event(work, agent, seq, kind)?;

    work.signal(Topic::Events);
    work.signal(Topic::Daemon);
    Ok(seq)
}
