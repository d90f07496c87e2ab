//! Passive mail. A post is stored once, whatever the size of its room, and each member keeps a cursor.

use hailer_core::{AgentName, Message, Timestamp};

use crate::column::micros;
use crate::{Agent, AgentId, Result, RoomId, Tx};

/// The posts past agent ?1's cursors that are not its own (?2), not withdrawn, and not already its directed mail.
const UNREAD: &str = "FROM members b CROSS JOIN messages m INDEXED BY posts
    WHERE b.agent = ?1 AND m.room = b.room AND m.seq > b.cursor AND m.post = 1 AND m.sender != ?2
    AND NOT EXISTS (SELECT 1 FROM receipts WHERE message = m.seq AND agent = ?1)
    AND NOT EXISTS (SELECT 1 FROM withdrawals WHERE message = m.seq)";

impl Tx<'_> {
    /// The seqs of up to `most` unread posts, in order. If there are more, each room's are still its oldest.
    pub fn unread_posts(&self, agent: &Agent, most: usize) -> Result<Vec<i64>> {
        self.posts_for(agent, most, true)
    }

    /// The same, but for rooms whose last delivery is still followed. If that one is lost the cursor
    /// goes back, and later posts would come twice and out of order.
    pub fn settled_posts(&self, agent: &Agent, most: usize) -> Result<Vec<i64>> {
        self.posts_for(agent, most, false)
    }

    fn posts_for(&self, agent: &Agent, most: usize, every_room: bool) -> Result<Vec<i64>> {
        let sql = format!(
            "SELECT m.seq {UNREAD} AND (?4 OR b.followed IS NULL) ORDER BY b.room, m.seq LIMIT +?3"
        );
        let most = i64::try_from(most).unwrap_or(i64::MAX);
        let mut seqs: Vec<i64> =
            self.all(&sql, (agent.id.0, agent.name.key(), most, every_room), |row| row.get())?;
        seqs.sort_unstable();
        Ok(seqs)
    }

    /// The newest post by `author` that `agent` has not read, among the latest posts of each of its rooms.
    pub fn unread_post_by(&self, agent: &Agent, author: &AgentName) -> Result<Option<i64>> {
        let sql = format!(
            "SELECT max(m.seq) {} AND m.sender = ?3",
            UNREAD.replace("b.cursor", "max(b.cursor, (SELECT max(seq) FROM messages) - 1000)")
        );
        let params = (agent.id.0, agent.name.key(), author.key());
        Ok(self.first(&sql, params, |row| row.get())?.flatten())
    }

    /// Records that the member has been given this post, and so all before it in that room.
    pub fn pass_post(&self, agent: AgentId, post: &Message) -> Result<()> {
        self.run(
            "UPDATE members SET cursor = max(cursor, ?) WHERE agent = ? AND room = (SELECT id FROM rooms WHERE name = ?)",
            (post.seq, agent.0, post.room.as_str()),
        )
        .map(drop)
    }

    /// Follows the delivery of this post and those after it, unless an earlier one in its room is followed.
    pub fn follow_post(
        &self,
        agent: AgentId,
        post: &Message,
        record_from: u64,
        now: Timestamp,
    ) -> Result<()> {
        self.run(
            "UPDATE members SET followed = ?, followed_at = ?, followed_from = ?, printed = FALSE
             WHERE agent = ? AND followed IS NULL AND room = (SELECT id FROM rooms WHERE name = ?)",
            (post.seq, micros(now), record_from.cast_signed(), agent.0, post.room.as_str()),
        )
        .map(drop)
    }

    /// The posts of that room from the first that is followed to the last that the agent was given.
    pub(crate) fn followed_posts(&self, agent: &Agent, room: RoomId) -> Result<Vec<i64>> {
        let given = UNREAD.replace("> b.cursor", "BETWEEN b.followed AND b.cursor");
        let sql = format!("SELECT m.seq {given} AND b.room = ?3 ORDER BY m.seq");
        self.all(&sql, (agent.id.0, agent.name.key(), room.0), |row| row.get())
    }

    /// Stops following the agent's posts, so that none of them comes again.
    pub fn unfollow_posts(&self, agent: AgentId) -> Result<()> {
        let sql = "UPDATE members SET followed = NULL, printed = FALSE WHERE agent = ?";
        self.run(sql, [agent.0]).map(drop)
    }

    pub fn follows_posts(&self, agent: AgentId) -> Result<bool> {
        let sql = "SELECT 1 FROM members WHERE agent = ? AND followed IS NOT NULL";
        Ok(self.count(sql, [agent.0])? > 0)
    }

    /// Moves the agent's cursors past every post so far.
    pub fn pass_all_posts(&self, agent: AgentId) -> Result<()> {
        self.run(
            "UPDATE members SET cursor = (SELECT max(seq) FROM messages) WHERE agent = ?
             AND EXISTS (SELECT 1 FROM messages WHERE room = members.room AND seq > cursor AND post = 1)",
            [agent.0],
        )
        .map(drop)
    }

    /// This machine's untagged members of the room other than the post's sender, and whether each is past it.
    pub fn post_readers(&self, room: RoomId, post: &Message) -> Result<Vec<(AgentName, bool)>> {
        self.all(
            "SELECT name, cursor >= ?2 FROM members JOIN agents ON id = agent WHERE room = ?1 AND id > 0 AND name != ?3
             AND NOT EXISTS (SELECT 1 FROM receipts r WHERE message = ?2 AND r.agent = id) ORDER BY name",
            (room.0, post.seq, post.from.key()),
            |row| Ok((row.name()?, row.get()?)),
        )
    }
}
