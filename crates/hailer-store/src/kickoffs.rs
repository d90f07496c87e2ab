//! A task that rides on the command line of a session that is starting. Until that session has the name,
//! its receipt is unread, and has only its `via`.

use hailer_core::Timestamp;

use crate::{AgentId, Result, Tx};

const VIA: &str = "kickoff";
const RIDING: &str = "agent = ?1 AND delivered_at IS NULL AND withdrawn_at IS NULL AND via = ?2";

impl Tx<'_> {
    pub fn put_in_kickoff(&self, seq: i64, agent: AgentId) -> Result<()> {
        let sql =
            "UPDATE receipts SET via = ? WHERE message = ? AND agent = ? AND delivered_at IS NULL";
        self.run(sql, (VIA, seq, agent.0)).map(drop)
    }

    pub fn clear_kickoff(&self, agent: AgentId) -> Result<()> {
        self.run(&format!("UPDATE receipts SET via = NULL WHERE {RIDING}"), (agent.0, VIA))
            .map(drop)
    }

    /// Marks it delivered, to be followed from that place in the client's record.
    pub fn deliver_kickoff(
        &self,
        agent: AgentId,
        record_from: impl Fn() -> u64,
        now: Timestamp,
    ) -> Result<()> {
        let sql = format!("SELECT message FROM receipts WHERE {RIDING}");
        let riding: Vec<i64> = self.all(&sql, (agent.0, VIA), |row| row.get())?;
        riding
            .into_iter()
            .try_for_each(|seq| self.mark_delivered(seq, agent, VIA, Some(record_from()), now))
    }
}
