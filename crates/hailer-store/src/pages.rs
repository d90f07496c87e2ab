//! The messages that climb the human's ladder.

use hailer_core::Timestamp;
use hailer_core::ladder::Page;
use serde_json::json;

use crate::column::micros;
use crate::{AgentId, Result, Tx};

impl Tx<'_> {
    pub fn page(&self, seq: i64) -> Result<Option<Page>> {
        self.first("SELECT state FROM pages WHERE message = ?", [seq], |row| row.json())
    }

    /// Each with the seq of its message, oldest first.
    pub fn open_pages(&self) -> Result<Vec<(i64, Page)>> {
        let sql = "SELECT message, state FROM pages CROSS JOIN messages ON seq = message
            WHERE open ORDER BY message";
        self.readable(sql, [], |row| Ok((row.get()?, row.json()?)))
    }

    pub fn put_page(&self, seq: i64, page: &Page) -> Result<()> {
        let values = (seq, page.open, micros(page.raised_at), json!(page).to_string());
        self.run("REPLACE INTO pages VALUES (?, ?, ?, ?)", values).map(drop)
    }

    pub fn forget_pages(&self, raised_before: Timestamp) -> Result<()> {
        self.run("DELETE FROM pages WHERE raised_at < ?", [micros(raised_before)]).map(drop)
    }

    /// A push has got through after all, so the message is no longer unheard.
    pub fn clear_humans_report(&self, seq: i64) -> Result<()> {
        let sql =
            "UPDATE receipts SET reported_at = NULL, cause = NULL WHERE message = ? AND agent = ?";
        self.run(sql, (seq, AgentId::HUMAN.0)).map(drop)
    }
}
