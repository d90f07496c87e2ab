//! The model calls of each agent, and how far its client's record has been read for them.

use std::collections::BTreeMap;
use std::ops::Range;

use hailer_core::agent::session::Session;
use hailer_core::agent::usage::{ModelCall, Tokens, Used};
use hailer_core::{Client, Timestamp};
use serde::{Deserialize, Serialize};

use crate::column::{Columns, micros};
use crate::{AgentId, Result, Tx};

/// The session whose calls were counted last, and the places in its record.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Counted {
    pub session: Session,
    pub places: BTreeMap<String, i64>,
}

/// No call is this large, and no sum of such overflows.
const MOST: u64 = 1 << 32;
const SUMS: &str =
    "count(*), sum(input), sum(cache_read), sum(cache_write), sum(output), sum(cost)";

fn read(row: &mut Columns) -> rusqlite::Result<Used> {
    let mut next = || Ok::<_, rusqlite::Error>(row.get::<Option<i64>>()?.map(i64::unsigned_abs));
    let mut count = || next().map(Option::unwrap_or_default);
    let calls = count()?;
    let tokens =
        Tokens { input: count()?, cache_read: count()?, cache_write: count()?, output: count()? };
    Ok(Used { calls, tokens, total: tokens.total(), cost_microdollars: next()? })
}

impl Tx<'_> {
    /// If it cannot be read, the record is read afresh, which counts nothing twice.
    pub fn counted(&self, agent: AgentId) -> Result<Option<Counted>> {
        Ok(self
            .first("SELECT state FROM counted WHERE agent = ?", [agent.0], |row| {
                Ok(row.json().ok())
            })?
            .flatten())
    }

    pub fn set_counted(&self, agent: AgentId, counted: &Counted) -> Result<()> {
        // A folder whose name is not UTF-8 has no form in JSON.
        let Ok(state) = serde_json::to_string(counted) else { return Ok(()) };
        self.run("REPLACE INTO counted VALUES (?, ?)", (agent.0, state)).map(drop)
    }

    /// A call that a copied conversation repeats stays with the agent that made it.
    pub fn add_model_call(&self, agent: AgentId, client: Client, call: &ModelCall) -> Result<()> {
        let Tokens { input, cache_read, cache_write, output } = call.tokens;
        let bounded = |count: u64| count.min(MOST).cast_signed();
        let [input, cache_read, cache_write, output] =
            [input, cache_read, cache_write, output].map(bounded);
        self.run(
            "INSERT INTO model_calls VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8)
             ON CONFLICT DO UPDATE SET input = ?4, cache_read = ?5, cache_write = ?6, output = ?7, cost = ?8",
            (format!("{client} {}", call.id), agent.0, micros(call.at), input, cache_read, cache_write, output, call.cost.map(bounded)),
        )
        .map(drop)
    }

    pub fn used(&self, agent: AgentId, time: Range<Timestamp>) -> Result<Used> {
        let sql = format!("SELECT {SUMS} FROM model_calls WHERE agent = ? AND at >= ? AND at < ?");
        Ok(self
            .first(&sql, (agent.0, micros(time.start), micros(time.end)), read)?
            .unwrap_or_default())
    }

    /// Each agent's use in each quarter of an hour since then, which no time zone's midnight divides.
    pub fn used_by_quarter(&self, since: Timestamp) -> Result<Vec<(AgentId, Timestamp, Used)>> {
        let sql = format!(
            "SELECT agent, at - at % 900000000 AS quarter, {SUMS} FROM model_calls
             WHERE agent IN (SELECT id FROM agents) AND at >= ? GROUP BY agent, quarter"
        );
        self.all(&sql, [micros(since)], |row| Ok((AgentId(row.get()?), row.time()?, read(row)?)))
    }

    pub fn prune_model_calls(&self, agent: AgentId, before: Timestamp) -> Result<()> {
        self.run("DELETE FROM model_calls WHERE agent = ? AND at < ?", (agent.0, micros(before)))
            .map(drop)
    }
}
