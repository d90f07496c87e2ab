//! Runs of mail between agents, and the mail that is held because one has gone on too long.

use std::time::Duration;

use hailer_core::mail::exchange::{Exchange, Part};

use crate::column::{Columns, micros};
use crate::{AgentId, Result, RoomId, Tx};

const SELECT: &str = "SELECT agent, since, length, at, has_turn, has_need, is_over FROM exchanges";

#[derive(Debug, Clone, Copy)]
pub struct HeldMail {
    pub seq: i64,
    pub agent: AgentId,
    /// How long it may go unheard once it is let go. Absent for quiet mail.
    pub within: Option<Duration>,
}

/// A part that cannot be read counts as none.
fn read(row: &mut Columns) -> rusqlite::Result<Option<(AgentId, Part)>> {
    let mut part = || -> rusqlite::Result<_> {
        let (agent, exchange) =
            (AgentId(row.get()?), Exchange { since: row.time()?, length: row.get()? });
        Ok((
            agent,
            Part {
                exchange,
                at: row.time()?,
                has_turn: row.get()?,
                has_need: row.get()?,
                is_over: row.get()?,
            },
        ))
    };
    Ok(part().ok())
}

impl Tx<'_> {
    pub fn part_of(&self, agent: AgentId) -> Result<Option<Part>> {
        Ok(self
            .first(&format!("{SELECT} WHERE agent = ?"), [agent.0], read)?
            .flatten()
            .map(|it| it.1))
    }

    pub fn parts_in(&self, exchange: Exchange) -> Result<Vec<(AgentId, Part)>> {
        let parts =
            self.all(&format!("{SELECT} WHERE since = ?"), [micros(exchange.since)], read)?;
        Ok(parts.into_iter().flatten().collect())
    }

    pub fn set_part(&self, agent: AgentId, part: Part) -> Result<()> {
        let Part { exchange, at, has_turn, has_need, is_over } = part;
        let values = (
            agent.0,
            micros(exchange.since),
            exchange.length,
            micros(at),
            has_turn,
            has_need,
            is_over,
        );
        self.run("REPLACE INTO exchanges VALUES (?, ?, ?, ?, ?, ?, ?)", values).map(drop)
    }

    /// Notes that the task's sender and this recipient have made progress.
    pub(crate) fn end_exchanges_of_task(&self, seq: i64, agent: AgentId) -> Result<()> {
        let sql = "UPDATE exchanges SET is_over = TRUE
            WHERE agent IN (?, (SELECT a.id FROM messages JOIN agents a ON name = sender WHERE seq = ?))";
        self.run(sql, (agent.0, seq)).map(drop)
    }

    /// The key of whoever wrote the room's latest post.
    pub fn last_poster(&self, room: RoomId) -> Result<Option<String>> {
        let sql = "SELECT sender FROM messages INDEXED BY posts WHERE room = ? AND post = 1 ORDER BY seq DESC LIMIT 1";
        self.first(sql, [room.0], |row| row.get())
    }

    pub fn hold_mail(&self, exchange: Exchange, mail: HeldMail) -> Result<()> {
        let within = mail.within.map(|it| i64::try_from(it.as_millis()).unwrap_or(i64::MAX));
        let values = (mail.seq, mail.agent.0, micros(exchange.since), within);
        self.run("INSERT INTO held_mail VALUES (?, ?, ?, ?)", values).map(drop)
    }

    /// Oldest first, less what has been withdrawn.
    pub fn held_mail(&self, exchange: Exchange) -> Result<Vec<HeldMail>> {
        let sql = "SELECT message, agent, within FROM held_mail
            WHERE since = ? AND message NOT IN (SELECT message FROM withdrawals) ORDER BY message";
        self.all(sql, [micros(exchange.since)], |row| {
            let (seq, agent, within) = (row.get()?, AgentId(row.get()?), row.get::<Option<i64>>()?);
            Ok(HeldMail {
                seq,
                agent,
                within: within.map(|it| Duration::from_millis(it.unsigned_abs())),
            })
        })
    }

    pub fn forget_exchange(&self, exchange: Exchange) -> Result<()> {
        self.run("DELETE FROM held_mail WHERE since = ?", [micros(exchange.since)])?;
        self.run("DELETE FROM exchanges WHERE since = ?", [micros(exchange.since)]).map(drop)
    }
}
