//! The messages to the human that are escalated.

use hailer_core::Timestamp;
use hailer_core::human::escalation::Escalation;
use serde_json::json;

use crate::column::{Columns, micros};
use crate::{AgentId, Result, Tx};

fn read(row: &mut Columns) -> rusqlite::Result<Escalation> {
    let it: Escalation = row.json()?;
    Ok(Escalation { agent: it.agent.map(|name| row.tx.shown(name)), ..it })
}

impl Tx<'_> {
    pub fn escalation(&self, seq: i64) -> Result<Option<Escalation>> {
        self.first("SELECT state FROM pages WHERE message = ?", [seq], read)
    }

    /// Each with the seq of its message, oldest first.
    pub fn open_escalations(&self) -> Result<Vec<(i64, Escalation)>> {
        let sql = "SELECT message, state FROM pages CROSS JOIN messages ON seq = message
            WHERE open ORDER BY message";
        self.readable(sql, [], |row| Ok((row.get()?, read(row)?)))
    }

    pub fn put_escalation(&self, seq: i64, escalation: &Escalation) -> Result<()> {
        let values =
            (seq, escalation.open, micros(escalation.raised_at), json!(escalation).to_string());
        self.run("REPLACE INTO pages VALUES (?, ?, ?, ?)", values).map(drop)
    }

    /// The same after a look that has only moved its clocks, which like a timer is nothing to show.
    pub fn put_escalation_clocks(&self, seq: i64, escalation: &Escalation) -> Result<()> {
        self.put_escalation(seq, escalation).map(|()| self.count_timers(1))
    }

    pub fn forget_escalations(&self, raised_before: Timestamp) -> Result<()> {
        self.run("DELETE FROM pages WHERE raised_at < ?", [micros(raised_before)]).map(drop)
    }

    /// A push has got through after all, so the message is no longer unheard.
    pub fn clear_humans_report(&self, seq: i64) -> Result<()> {
        let sql =
            "UPDATE receipts SET reported_at = NULL, cause = NULL WHERE message = ? AND agent = ?";
        self.run(sql, (seq, AgentId::HUMAN.0)).map(drop)
    }
}
