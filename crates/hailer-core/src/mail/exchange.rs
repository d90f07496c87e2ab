//! A run of mail between agents with no human input and no task closed. A long one is a loop: first a need, then held.
//!
//! Each message carries its exchange on to its recipients. Only an answer makes that longer, so an agent may write to
//! many, and many may answer it, for the length of two.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::{Config, Timestamp};

/// How long after its last message an exchange that holds no mail is still a need.
pub const QUIET: Duration = Duration::from_secs(3600);

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Exchange {
    /// Its start, which also tells it from the others.
    pub since: Timestamp,
    pub length: u32,
}

/// One agent's part in an exchange.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Part {
    pub exchange: Exchange,
    /// When it last changed.
    pub at: Timestamp,
    /// Mail has come since it last wrote, so its next message is an answer.
    pub has_turn: bool,
    /// Of all in the exchange, this agent shows its need.
    pub has_need: bool,
    /// A task of its has been closed since.
    pub is_over: bool,
}

impl Exchange {
    pub fn is_long(self, config: &Config) -> bool {
        self.length >= config.budget_exchange
    }

    pub fn is_held(self, config: &Config) -> bool {
        self.length > config.budget_exchange.saturating_mul(2)
    }
}

impl Part {
    /// The part of an agent that writes.
    pub fn writing(before: Option<Self>, now: Timestamp) -> Self {
        let Some(before) = before else {
            let exchange = Exchange { since: now, length: 1 };
            return Self { exchange, at: now, has_turn: false, has_need: false, is_over: false };
        };
        if !before.has_turn {
            return before;
        }
        let length = before.exchange.length.saturating_add(1);
        Self {
            exchange: Exchange { length, ..before.exchange },
            at: now,
            has_turn: false,
            ..before
        }
    }

    /// The part of an agent that is written to. One that shows a need stays in its exchange until that ends.
    pub fn hearing(before: Option<Self>, exchange: Exchange, now: Timestamp) -> Self {
        match before {
            Some(before) if before.exchange.since == exchange.since => {
                let length = before.exchange.length.max(exchange.length);
                Self {
                    exchange: Exchange { length, ..exchange },
                    at: now,
                    has_turn: true,
                    ..before
                }
            }
            Some(before) if before.has_need => before,
            _ => Self { exchange, at: now, has_turn: true, has_need: false, is_over: false },
        }
    }
}
