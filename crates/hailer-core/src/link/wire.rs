//! What a frame holds, once it is opened.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::Level;
use crate::human::presence::State;
use crate::text::excerpt;
use crate::{ErrorCode, MachineName, Refusal, Timestamp};

/// Two machines speak only if theirs are equal. It stands outside the part of a frame that it describes.
pub const VERSION: u16 = 2;
/// The most text in one frame. With its escapes that stays under the 1 MiB that NATS takes by default.
pub const TEXT_LIMIT: usize = 384 << 10;
/// The longest note: the longest message, with every byte escaped.
pub const NOTE_LIMIT: usize = 7 << 20;

#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Packet {
    pub pairing: String,
    pub content: Content,
}

#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Content {
    Join {
        secret: String,
        name: MachineName,
        allows: Level,
    },
    Welcome {
        allows: Level,
    },
    Refused(Denial),
    /// The sender has ended the pairing.
    Gone,
    /// Numbered notes. The broker stores these, and each is applied once and in order.
    Pieces(Vec<Piece>),
    /// What counts only now. `echo` is the receiver's own latest pulse, which proves that it is fresh.
    Live {
        pulse: Pulse,
        echo: Option<Pulse>,
        say: Say,
    },
}

/// A note, or part of a long one.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Piece {
    pub n: i64,
    /// Where in the note its text starts.
    pub at: usize,
    pub last: bool,
    /// How long the note had waited to be sent.
    pub waited: Duration,
    pub text: String,
    #[serde(flatten)]
    pub marks: Marks,
}

/// A restored store gives its numbers out a second time, to other notes. Marks tell those apart.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Marks {
    /// The note's own [`mark`].
    pub mark: Option<u64>,
    /// That of the note before it, unless that one has been acknowledged.
    pub follows: Option<u64>,
}

/// Stands for the mark of a note that was passed over, and so matches none.
pub const PASSED_OVER: u64 = 0;

/// A short hash of a note and of when it was queued.
pub fn mark(text: &str, queued_at: Timestamp) -> u64 {
    let hash = Sha256::new()
        .chain_update(queued_at.as_microsecond().to_be_bytes())
        .chain_update(text)
        .finalize();
    hash[..8].iter().fold(0, |mark, &byte| mark << 8 | u64::from(byte))
}

/// A moment in one run of one machine's link, by its own monotonic clock.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Pulse {
    pub run: u64,
    pub micros: u64,
}

#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Say {
    Beat(Beat),
    /// The sender's agents.
    Directory {
        edition: u64,
        text: String,
    },
    /// Whether the human is at the sender's keyboard, and whether that is a desktop's.
    Presence {
        state: State,
        idle: Option<Duration>,
        desktop: bool,
    },
    Call {
        id: i64,
        text: String,
    },
    Answer {
        id: i64,
        result: Result<String, Denial>,
    },
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Beat {
    /// The last of the receiver's notes that the sender has applied.
    pub got: i64,
    /// The mark of that note.
    pub mark: Option<u64>,
    /// A later one came first.
    pub gap: bool,
    /// The sender no longer has its own notes up to this one.
    pub floor: i64,
    /// It wants a beat in return.
    pub asks: bool,
    pub every: Duration,
    /// What the receiver may do there.
    pub allows: Level,
    /// The edition of the receiver's directory that it has.
    pub edition: u64,
}

/// A [`Refusal`] on its way to another machine.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Denial {
    code: String,
    message: String,
    hint: Option<String>,
}

impl From<Refusal> for Denial {
    fn from(Refusal { code, message, hint }: Refusal) -> Self {
        Self { code: code.to_string(), message, hint }
    }
}

impl From<Denial> for Refusal {
    fn from(denial: Denial) -> Self {
        const KEPT: &[ErrorCode] = &[
            ErrorCode::AboveLevel,
            ErrorCode::CodeExpired,
            ErrorCode::CodeUnknown,
            ErrorCode::CodeUsed,
            ErrorCode::Gone,
            ErrorCode::Held,
            ErrorCode::HumanOnly,
            ErrorCode::MachineTaken,
            ErrorCode::NameTaken,
            ErrorCode::NotAMember,
            ErrorCode::NotNow,
            ErrorCode::NotOnRoster,
            ErrorCode::Paused,
            ErrorCode::RoomTaken,
            ErrorCode::SelfRelease,
            ErrorCode::TimedOut,
            ErrorCode::TitleTaken,
            ErrorCode::TokenNeeded,
            ErrorCode::UnknownAgent,
            ErrorCode::Unlocated,
            ErrorCode::WrongToken,
        ];
        let code = denial
            .code
            .parse()
            .ok()
            .filter(|it| KEPT.contains(it))
            .unwrap_or(ErrorCode::RefusedThere);
        let line = |text: &String| excerpt(text, 600);
        Self { code, message: line(&denial.message), hint: denial.hint.as_ref().map(line) }
    }
}

/// The refusal for a machine, or a code, of another version.
pub fn mismatch(who: &dyn std::fmt::Display, theirs: u16) -> Refusal {
    Refusal::new(ErrorCode::WireVersion, super::contact::mismatch(who, theirs))
        .hint("after the update, run `hailer daemon stop` there; no mail is lost meanwhile")
}
