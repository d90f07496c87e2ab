//! Mail that a command printed inside its agent's session, until that session's record shows it.

use hailer_core::mail::printed::Output;
use hailer_core::{Message, Timestamp};

use crate::column::micros;
use crate::{Agent, AgentId, Result, RoomId, Tx};

/// One directed message, or the posts of one room.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Printed {
    pub seqs: Vec<i64>,
    /// The room, for posts.
    pub room: Option<RoomId>,
    pub output: Output,
    /// Where the client's record ended before it was printed.
    pub record_from: u64,
}

impl Tx<'_> {
    pub fn printed(&self, agent: &Agent) -> Result<Vec<Printed>> {
        let mut all = self.all(
            "SELECT message, NULL, delivered_at, via IN ('wait', 'ask'), followed_from FROM receipts
             WHERE agent = ?1 AND followed_from IS NOT NULL AND printed
             UNION ALL SELECT followed, room, followed_at, FALSE, followed_from FROM members
             WHERE agent = ?1 AND followed IS NOT NULL AND printed ORDER BY 1",
            [agent.id.0],
            |row| {
                Ok(Printed {
                    seqs: vec![row.get()?],
                    room: row.get::<Option<i64>>()?.map(RoomId),
                    output: Output { at: row.time()?, by_wait: row.get()? },
                    record_from: row.get::<i64>()?.unsigned_abs(),
                })
            },
        )?;
        for printed in &mut all {
            if let Some(room) = printed.room {
                printed.seqs = self.followed_posts(agent, room)?;
            }
        }
        Ok(all)
    }

    /// True if [`Self::printed`] has anything.
    pub fn has_printed(&self, agent: AgentId) -> Result<bool> {
        let sql = "SELECT 1 FROM receipts INDEXED BY printed WHERE agent = ?1 AND followed_from IS NOT NULL AND printed
            UNION ALL SELECT 1 FROM members WHERE agent = ?1 AND followed IS NOT NULL AND printed LIMIT 1";
        Ok(self.count(sql, [agent.0])? > 0)
    }

    pub fn mark_printed(
        &self,
        seq: i64,
        agent: AgentId,
        via: &str,
        record_from: u64,
        now: Timestamp,
    ) -> Result<()> {
        self.run(
            "UPDATE receipts SET delivered_at = ?, via = ?, followed_from = ?, printed = TRUE
             WHERE message = ? AND agent = ? AND delivered_at IS NULL",
            (micros(now), via, record_from.cast_signed(), seq, agent.0),
        )
        .map(drop)
    }

    /// It joins the posts of its room that are followed already.
    pub fn mark_post_printed(
        &self,
        agent: AgentId,
        post: &Message,
        record_from: u64,
        now: Timestamp,
    ) -> Result<()> {
        self.run(
            "UPDATE members SET followed_from = iif(followed IS NULL, ?, followed_from),
                followed = coalesce(followed, ?), followed_at = ?, printed = TRUE
             WHERE agent = ? AND room = (SELECT id FROM rooms WHERE name = ?)",
            (record_from.cast_signed(), post.seq, micros(now), agent.0, post.room.as_str()),
        )
        .map(drop)
    }

    /// The record shows it. Directed mail is then followed as a hook's is, until the model's next step.
    pub fn mark_shown(&self, agent: AgentId, printed: &Printed) -> Result<()> {
        match printed.room {
            Some(room) => self.run(
                "UPDATE members SET followed = NULL, printed = FALSE WHERE agent = ? AND room = ?",
                (agent.0, room.0),
            ),
            None => self.run(
                "UPDATE receipts SET printed = FALSE, deliveries = deliveries + 1,
                    followed_from = iif(answered_at, NULL, followed_from), confirmed_at = answered_at
                 WHERE agent = ? AND message = ?",
                (agent.0, printed.seqs.first()),
            ),
        }
        .map(drop)
    }

    /// Makes it unread again from the message `seq` on. An answer by someone who was not given it does not count.
    pub fn mark_missed(&self, agent: AgentId, printed: &Printed, seq: i64) -> Result<()> {
        match printed.room {
            Some(room) => self.run(
                "UPDATE members SET cursor = ? - 1, followed = NULL, printed = FALSE WHERE agent = ? AND room = ?",
                (seq, agent.0, room.0),
            ),
            None => self.run(
                "UPDATE receipts SET delivered_at = NULL, via = NULL, followed_from = NULL, answered_at = NULL,
                    printed = FALSE, misses = misses + 1 WHERE message = ? AND agent = ?",
                (seq, agent.0),
            ),
        }
        .map(drop)
    }

    /// The agent's unread mail that has been printed at least this often and never reached its model.
    pub fn missed(&self, agent: AgentId, times: u32) -> Result<Vec<i64>> {
        let sql = "SELECT message FROM receipts
            WHERE agent = ? AND delivered_at IS NULL AND withdrawn_at IS NULL AND misses >= ?";
        self.all(sql, (agent.0, times), |row| row.get())
    }
}
