//! Who holds each room's coordinator title.

use hailer_core::token;

use crate::{AgentId, Result, RoomId, Tx};

#[derive(Debug, Clone)]
pub struct Coordinator {
    pub agent: AgentId,
    pub title: String,
    pub token_hash: Vec<u8>,
    /// The title was transferred, and its holder has yet to claim a token of their own.
    pub handed: bool,
}

impl Tx<'_> {
    pub fn coordinator(&self, room: RoomId) -> Result<Option<Coordinator>> {
        self.first(
            "SELECT agent, title, token_hash, handed FROM coordinators WHERE room = ?",
            [room.0],
            |row| {
                Ok(Coordinator {
                    agent: AgentId(row.get()?),
                    title: row.get()?,
                    token_hash: row.get()?,
                    handed: row.get()?,
                })
            },
        )
    }

    pub fn set_coordinator(&self, room: RoomId, coordinator: Option<&Coordinator>) -> Result<()> {
        match coordinator {
            Some(Coordinator { agent, title, token_hash, handed }) => self.run(
                "REPLACE INTO coordinators VALUES (?, ?, ?, ?, ?)",
                (room.0, agent.0, title, token_hash, handed),
            ),
            None => self.run("DELETE FROM coordinators WHERE room = ?", [room.0]),
        }
        .map(drop)
    }

    pub fn is_live_token(&self, hash: &[u8]) -> Result<bool> {
        Ok(self.count("SELECT count(*) FROM coordinators WHERE token_hash = ?", [hash])? > 0)
    }

    /// The text with `[token]` in the place of each coordinator's token.
    pub fn masked(&self, text: &str) -> Result<String> {
        token::masked(text, |hash| self.is_live_token(hash))
    }
}
