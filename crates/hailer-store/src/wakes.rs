//! The record of wakes, which both the ladder and the budget read.

use hailer_core::Timestamp;
use hailer_core::wake::typing::Typing;
use hailer_core::wake::{Ring, Route};

use crate::column::micros;
use crate::{AgentId, Result, Tx};

impl Tx<'_> {
    /// Records a ring, or with no route a turn kept from ending. Returns its serial number.
    pub fn add_wake(&self, agent: AgentId, route: Option<Route>, now: Timestamp) -> Result<i64> {
        let sql = "INSERT INTO wakes (agent, at, route) VALUES (?, ?, ?)";
        self.run(sql, (agent.0, micros(now), route.map(Route::as_str)))?;
        Ok(self.sql.last_insert_rowid())
    }

    pub fn fail_wake(&self, serial: i64, error: &str) -> Result<()> {
        self.run("UPDATE wakes SET error = ? WHERE id = ?", (error, serial)).map(drop)
    }

    /// Says by which route, and when, a wake that was counted in advance was made.
    pub fn set_wake_route(&self, serial: i64, route: Route, at: Timestamp) -> Result<()> {
        let sql = "UPDATE wakes SET route = ?, at = ? WHERE id = ?";
        self.run(sql, (route.as_str(), micros(at), serial)).map(drop)
    }

    /// Forgets a ring that was never made.
    pub fn cancel_wake(&self, serial: i64) -> Result<()> {
        self.run("DELETE FROM wakes WHERE id = ?", [serial]).map(drop)
    }

    pub fn defer_typing(&self, agent: AgentId, why: &str, now: Timestamp) -> Result<()> {
        self.run("REPLACE INTO deferrals VALUES (?, ?, ?)", (agent.0, micros(now), why)).map(drop)
    }

    /// How the typed route stands, by the rings from `since` on.
    pub fn typing(&self, agent: AgentId, since: Timestamp) -> Result<Typing> {
        let typed = "SELECT at FROM wakes WHERE agent = ? AND at >= ? AND route = 'typed' ORDER BY at DESC LIMIT 1";
        let deferred = "SELECT at, why FROM deferrals WHERE agent = ?";
        Ok(Typing {
            cleared: false,
            typed_at: self.first(typed, (agent.0, micros(since)), |row| row.time())?,
            deferred: self.first(deferred, [agent.0], |row| Ok((row.time()?, row.get()?)))?,
        })
    }

    /// When each wake that cost something was made after `since` and the last lift, oldest first.
    pub fn wake_times(&self, agent: AgentId, since: Timestamp) -> Result<Vec<Timestamp>> {
        let sql = "SELECT at FROM wakes WHERE agent = ?1 AND at > ?2 AND error IS NULL
            AND id > (SELECT lifted_wake FROM agents WHERE id = ?1) ORDER BY at";
        self.all(sql, (agent.0, micros(since)), |row| row.time())
    }

    /// The rings from `since` on, oldest first.
    pub fn rings(&self, agent: AgentId, since: Timestamp) -> Result<Vec<Ring>> {
        self.rings_between(agent, since, Timestamp::MAX)
    }

    pub fn rings_between(
        &self,
        agent: AgentId,
        since: Timestamp,
        until: Timestamp,
    ) -> Result<Vec<Ring>> {
        self.all(
            "SELECT route, at, error FROM wakes WHERE agent = ? AND at BETWEEN ? AND ? AND route IS NOT NULL ORDER BY at, id",
            (agent.0, micros(since), micros(until)),
            |row| Ok(Ring { route: row.word()?, at: row.time()?, error: row.get()? }),
        )
    }

    /// After the clock has been set back, brings the agent's future times to the present, so that no
    /// deadline, hold or ring is waited for longer than was meant.
    pub fn rewind(&self, agent: AgentId, now: Timestamp) -> Result<()> {
        const STATEMENTS: [&str; 6] = [
            "UPDATE members SET followed_at = ?2 WHERE agent = ?1 AND followed_at > ?2",
            "UPDATE receipts SET deadline = deadline - queued_at + ?2, queued_at = ?2
             WHERE agent = ?1 AND delivered_at IS NULL AND withdrawn_at IS NULL AND queued_at > ?2",
            "UPDATE receipts SET delivered_at = ?2 WHERE agent = ?1 AND followed_from IS NOT NULL AND delivered_at > ?2",
            "UPDATE wakes SET at = ?2 - 1 WHERE agent = ?1 AND at > ?2",
            "UPDATE agents SET hold_until = hold_until - hold_since + ?2, hold_since = ?2 WHERE id = ?1 AND hold_since > ?2",
            "UPDATE agents SET collected_at = ?2 WHERE id = ?1 AND collected_at > ?2",
        ];
        STATEMENTS.iter().try_for_each(|sql| self.run(sql, (agent.0, micros(now))).map(drop))
    }
}
