//! Directed mail: one receipt for each message and recipient.

use hailer_core::mail::deadline::Pending;
use hailer_core::mail::message::{Receipt, ReceiptState};
use hailer_core::{AgentName, Kind, MessageId, Timestamp};

use crate::column::{Columns, micros};
use crate::{AgentId, Result, RoomId, Tx};

const UNREAD: &str = "delivered_at IS NULL AND withdrawn_at IS NULL";

/// Undelivered mail that has a deadline.
#[derive(Debug, Clone)]
pub struct Waiting {
    pub seq: i64,
    pub from: AgentName,
    pub room: RoomId,
    pub kind: Kind,
    pub pending: Pending,
}

/// Mail that was handed to a turn whose next step has not been seen yet.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Followed {
    pub seq: i64,
    pub id: MessageId,
    pub delivered_at: Timestamp,
    /// Where the client's record ended at the delivery.
    pub record_from: u64,
    pub deliveries: u32,
    pub by_wait: bool,
    /// Nobody is owed a notice of it: it is quiet mail or a post, or it has been reported.
    pub reported: bool,
}

/// Which of an agent's directed mail a wait is for.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Selection {
    pub room: Option<RoomId>,
    pub from: Option<AgentId>,
    /// Mail after this seq counts even if it has been delivered.
    pub replay_after: Option<i64>,
}

#[derive(Debug, Clone)]
pub struct Selected {
    pub seq: i64,
    pub kind: Kind,
    pub reply_to: Option<MessageId>,
    /// It was sent to wake nobody.
    pub quiet: bool,
}

fn read(row: &mut Columns) -> rusqlite::Result<Receipt> {
    let mut receipt = Receipt {
        to: row.name()?,
        state: ReceiptState::Queued,
        queued_at: row.time()?,
        deadline: row.maybe_time()?,
        rung_at: row.maybe_time()?,
        delivered_at: row.maybe_time()?,
        via: row.get()?,
        confirmed_at: row.maybe_time()?,
        answered_at: row.maybe_time()?,
        withdrawn_at: row.maybe_time()?,
        reported_at: row.maybe_time()?,
        cause: row.get()?,
        turn_failed: row.get()?,
    };
    let reached = [
        (receipt.withdrawn_at, ReceiptState::Withdrawn),
        (receipt.answered_at, ReceiptState::Answered),
        (receipt.delivered_at, ReceiptState::Delivered),
        (receipt.rung_at, ReceiptState::Rung),
    ];
    receipt.state =
        reached.iter().find_map(|(at, state)| at.and(Some(*state))).unwrap_or(receipt.state);
    Ok(receipt)
}

impl Tx<'_> {
    /// Makes the message mail for the agent. With no deadline it is quiet.
    pub fn queue(
        &self,
        seq: i64,
        agent: AgentId,
        deadline: Option<Timestamp>,
        now: Timestamp,
    ) -> Result<()> {
        self.run(
            "INSERT OR IGNORE INTO receipts (message, agent, queued_at, deadline) VALUES (?, ?, ?, ?)",
            (seq, agent.0, micros(now), deadline.map(micros)),
        )
        .map(drop)
    }

    /// What a command has printed counts as delivered only once the session's record shows it.
    pub fn receipts(&self, seq: i64) -> Result<Vec<Receipt>> {
        self.all(
            "SELECT name, queued_at, deadline, rung_at, iif(printed, NULL, delivered_at), iif(printed, NULL, via),
                confirmed_at, answered_at,
                withdrawn_at, reported_at, cause, turn_failed IS TRUE
             FROM receipts JOIN agents ON id = agent WHERE message = ? ORDER BY name",
            [seq],
            read,
        )
    }

    /// The seqs of the agent's unread directed mail, in order.
    pub fn unread_mail(&self, agent: AgentId) -> Result<Vec<i64>> {
        let sql =
            format!("SELECT message FROM receipts WHERE agent = ? AND {UNREAD} ORDER BY message");
        self.all(&sql, [agent.0], |row| row.get())
    }

    /// The agent's unread directed mail within the selection, and what that replays, in order.
    pub fn selected_mail(&self, agent: AgentId, selection: Selection) -> Result<Vec<Selected>> {
        let sql = format!(
            "SELECT seq, kind, reply_to, quiet FROM (
                SELECT message, deadline IS NULL AS quiet FROM receipts WHERE agent = ?1 AND {UNREAD}
                UNION SELECT message, deadline IS NULL FROM receipts WHERE message > ?2 AND agent = ?1 AND withdrawn_at IS NULL
             ) CROSS JOIN messages ON seq = message WHERE (?3 IS NULL OR room = ?3)
             AND (?4 IS NULL OR sender = (SELECT name FROM agents WHERE id = ?4)) ORDER BY seq"
        );
        let Selection { room, from, replay_after } = selection;
        let params = (
            agent.0,
            replay_after.unwrap_or(i64::MAX),
            room.map(|room| room.0),
            from.map(|from| from.0),
        );
        self.all(&sql, params, |row| {
            Ok(Selected {
                seq: row.get()?,
                kind: row.word()?,
                reply_to: row.maybe_word()?,
                quiet: row.get()?,
            })
        })
    }

    /// The newest directed message from `author` that the agent has not read.
    pub fn unread_mail_from(&self, agent: AgentId, author: &AgentName) -> Result<Option<i64>> {
        let sql = format!(
            "SELECT message FROM receipts CROSS JOIN messages ON seq = message
             WHERE agent = ? AND {UNREAD} AND sender = ? ORDER BY message DESC LIMIT 1"
        );
        self.first(&sql, (agent.0, author.key()), |row| row.get())
    }

    /// The newest `most` of the agent's undelivered mail that has a deadline, oldest first.
    pub fn waiting(&self, agent: AgentId, most: u32) -> Result<Vec<Waiting>> {
        let sql = format!(
            "SELECT message, sender, room, kind, queued_at, deadline, reported_at IS NOT NULL
             FROM receipts CROSS JOIN messages ON seq = message
             WHERE agent = ? AND {UNREAD} AND deadline IS NOT NULL AND answered_at IS NULL
             ORDER BY message DESC LIMIT +?"
        );
        let mut waiting = self.all(&sql, (agent.0, most), |row| {
            let (seq, from, room, kind) =
                (row.get()?, row.name()?, RoomId(row.get()?), row.word()?);
            let pending =
                Pending { queued_at: row.time()?, deadline: row.time()?, reported: row.get()? };
            Ok(Waiting { seq, from, room, kind, pending })
        })?;
        waiting.reverse();
        Ok(waiting)
    }

    /// Mail that has been reported and is still undelivered, for each registered agent:
    /// its name, how much there is, and the oldest of it.
    pub fn unheard(&self) -> Result<Vec<(AgentName, usize, i64)>> {
        let sql = format!(
            "SELECT name, count(*), min(message) FROM receipts INDEXED BY unread JOIN agents ON id = agent
             WHERE {UNREAD} AND reported_at IS NOT NULL AND answered_at IS NULL AND retired_at IS NULL
             GROUP BY agent ORDER BY name"
        );
        self.all(&sql, [], |row| Ok((row.name()?, row.count()?, row.get()?)))
    }

    pub fn followed(&self, agent: AgentId) -> Result<Vec<Followed>> {
        self.all(
            "SELECT message, id, delivered_at, followed_from, deliveries, via IN ('wait', 'ask'),
                reported_at IS NOT NULL OR deadline IS NULL
             FROM receipts CROSS JOIN messages ON seq = message WHERE agent = ?1 AND followed_from IS NOT NULL AND NOT printed
             UNION ALL SELECT seq, id, followed_at, followed_from, 1, FALSE, TRUE
             FROM members CROSS JOIN messages ON seq = followed WHERE agent = ?1 AND NOT printed ORDER BY 1",
            [agent.0],
            |row| {
                Ok(Followed {
                    seq: row.get()?,
                    id: row.word()?,
                    delivered_at: row.time()?,
                    record_from: row.get::<i64>()?.unsigned_abs(),
                    deliveries: row.get()?,
                    by_wait: row.get()?,
                    reported: row.get()?,
                })
            },
        )
    }

    /// True if [`Self::followed`] or [`Self::printed`] has anything, which this finds without reading it all.
    pub fn follows_any(&self, agent: AgentId) -> Result<bool> {
        let sql = "SELECT 1 FROM receipts WHERE agent = ? AND followed_from IS NOT NULL LIMIT 1";
        Ok(self.count(sql, [agent.0])? > 0 || self.follows_posts(agent)?)
    }

    /// Records that a route took the ring which went out at `at`, for all mail that was waiting then.
    pub fn mark_rung(&self, agent: AgentId, seqs: &[i64], at: Timestamp) -> Result<()> {
        let sql =
            "UPDATE receipts SET rung_at = ? WHERE message = ? AND agent = ? AND rung_at IS NULL";
        seqs.iter().try_for_each(|seq| self.run(sql, (micros(at), seq, agent.0)).map(drop))
    }

    /// Records a hand-over. With `record_from`, the mail is followed until the model's next step.
    pub fn mark_delivered(
        &self,
        seq: i64,
        agent: AgentId,
        via: &str,
        record_from: Option<u64>,
        now: Timestamp,
    ) -> Result<()> {
        self.run(
            "UPDATE receipts SET delivered_at = ?, via = ?, deliveries = deliveries + 1,
                followed_from = iif(answered_at, NULL, ?)
             WHERE message = ? AND agent = ? AND delivered_at IS NULL",
            (micros(now), via, record_from.map(u64::cast_signed), seq, agent.0),
        )
        .map(drop)
    }

    /// Stops following a delivery; `confirmed_at` if the model was seen to take a step.
    pub fn unfollow(
        &self,
        seq: i64,
        agent: AgentId,
        confirmed_at: Option<Timestamp>,
    ) -> Result<()> {
        let sql = "UPDATE receipts SET followed_from = NULL, confirmed_at = ? WHERE message = ? AND agent = ?";
        self.run(sql, (confirmed_at.map(micros), seq, agent.0))?;
        self.run(
            "UPDATE members SET followed = NULL WHERE agent = ? AND followed = ?",
            (agent.0, seq),
        )
        .map(drop)
    }

    /// Makes delivered mail unread again, because the session that had it lost it.
    pub fn requeue(&self, seq: i64, agent: AgentId) -> Result<()> {
        let sql = "UPDATE members SET cursor = ?2 - 1, followed = NULL, printed = FALSE WHERE agent = ?1 AND followed = ?2";
        self.run(sql, (agent.0, seq))?;
        self.run(
            "UPDATE receipts SET delivered_at = NULL, via = NULL, followed_from = NULL, printed = FALSE, turn_failed = NULL
             WHERE message = ? AND agent = ?",
            (seq, agent.0),
        )
        .map(drop)
    }

    /// An answer to delivered mail also proves that the model had it, unless a command printed it: an id is
    /// enough to answer. Mail that was answered without being delivered, as after a `peek`, is rung no more
    /// but stays unread.
    pub fn mark_answered(&self, seq: i64, agent: AgentId, now: Timestamp) -> Result<()> {
        self.run(
            "UPDATE receipts SET answered_at = coalesce(answered_at, ?1), followed_from = iif(printed, followed_from, NULL),
                confirmed_at = iif(delivered_at IS NULL OR printed, NULL, coalesce(confirmed_at, ?1))
             WHERE message = ?2 AND agent = ?3 AND withdrawn_at IS NULL",
            (micros(now), seq, agent.0),
        )
        .map(drop)
    }

    pub fn mark_reported(
        &self,
        seq: i64,
        agent: AgentId,
        cause: &str,
        now: Timestamp,
    ) -> Result<()> {
        let sql = "UPDATE receipts SET reported_at = coalesce(reported_at, ?), cause = ? WHERE message = ? AND agent = ?";
        self.run(sql, (micros(now), cause, seq, agent.0)).map(drop)
    }

    /// Notes that the turn which had the mail has failed.
    pub fn mark_turn_failed(&self, seq: i64, agent: AgentId) -> Result<()> {
        self.run(
            "UPDATE receipts SET turn_failed = TRUE WHERE message = ? AND agent = ?",
            (seq, agent.0),
        )
        .map(drop)
    }

    /// Gives mail that has been reported a newer cause.
    pub fn restate_cause(&self, seq: i64, agent: AgentId, cause: &str) -> Result<()> {
        let sql = "UPDATE receipts SET cause = ? WHERE message = ? AND agent = ? AND reported_at IS NOT NULL";
        self.run(sql, (cause, seq, agent.0)).map(drop)
    }

    /// True while any recipient's model has yet to be seen taking a step with it.
    pub fn is_followed(&self, seq: i64) -> Result<bool> {
        let sql = "SELECT 1 FROM receipts WHERE message = ? AND followed_from IS NOT NULL";
        Ok(self.count(sql, [seq])? > 0)
    }

    /// True if `sender` has been told, since `since`, of mail that still waits for the agent.
    pub fn told_since(&self, agent: AgentId, sender: &AgentName, since: Timestamp) -> Result<bool> {
        let sql = format!(
            "SELECT 1 FROM receipts CROSS JOIN messages ON seq = message
             WHERE agent = ? AND {UNREAD} AND sender = ? AND reported_at >= ? LIMIT 1"
        );
        Ok(self.count(&sql, (agent.0, sender.key(), micros(since)))? > 0)
    }

    /// False if the agent has had it already.
    pub fn withdraw_mail(&self, seq: i64, agent: AgentId, now: Timestamp) -> Result<bool> {
        let sql = format!(
            "UPDATE receipts SET withdrawn_at = ? WHERE message = ? AND agent = ? AND {UNREAD}"
        );
        let unread = self.run(&sql, (micros(now), seq, agent.0))? > 0;
        if unread {
            self.close_task(seq, agent)?;
        }
        Ok(unread)
    }
}
