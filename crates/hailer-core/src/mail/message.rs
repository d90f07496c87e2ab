//! Messages, and the receipts of directed mail.

use std::fmt;
use std::str::FromStr;

use jiff::Timestamp;
use serde::Serialize;

use crate::team::result::TaskResult;
use crate::text::quoted;
use crate::{AgentName, Refusal, RoomName};

/// Fifty random bits as ten letters and digits: unique across machines with no counter to share.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub struct MessageId(String);

impl MessageId {
    pub const LENGTH: usize = 10;
    const SHORTEST_PREFIX: usize = 4;
    const ALPHABET: &[u8; 32] = b"0123456789abcdefghjkmnpqrstvwxyz";

    pub fn from_random(bits: u64) -> Self {
        let letter = |place: usize| Self::ALPHABET[(bits >> (5 * place)) as usize % 32] as char;
        Self((0..Self::LENGTH).map(letter).collect())
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl FromStr for MessageId {
    type Err = Refusal;

    /// Reads an id, or the start of one.
    fn from_str(text: &str) -> Result<Self, Refusal> {
        let id = text.trim().to_ascii_lowercase();
        if (Self::SHORTEST_PREFIX..=Self::LENGTH).contains(&id.len())
            && id.bytes().all(|byte| byte.is_ascii_alphanumeric())
        {
            return Ok(Self(id));
        }
        Err(refusal!(BadId, "{} is not a message id", quoted(text)).hint(
            "an id is ten letters and digits (the first four will do); `hailer log` shows them",
        ))
    }
}

impl<'de> serde::Deserialize<'de> for MessageId {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
    }
}

impl fmt::Display for MessageId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

/// Text that is fit to send.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Body(String);

impl Body {
    pub const LIMIT: usize = 1 << 20;

    /// Checks the text, and drops a byte order mark and the final line break that pipes add.
    pub fn new(bytes: &[u8]) -> Result<Self, Refusal> {
        let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
        let bytes = bytes.strip_suffix(b"\r\n").or(bytes.strip_suffix(b"\n")).unwrap_or(bytes);
        if bytes.len() > Self::LIMIT {
            return Err(refusal!(TooLong, "the text is over the limit of 1 MiB")
                .hint("save it to a file and send the path"));
        }
        let text = str::from_utf8(bytes).map_err(|error| {
            let place = error.valid_up_to();
            refusal!(NotUtf8, "the text is not valid UTF-8 at byte {place}")
                .hint("convert it, as with `iconv -f latin1 -t utf8`, or send the path of the file")
        })?;
        if text.trim().is_empty() {
            return Err(refusal!(EmptyText, "the text is empty")
                .hint("give it as an argument, or as `-` to read it from stdin"));
        }
        Ok(Self(text.to_owned()))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

words! {
    pub enum Kind {
        Chat = "chat",
        /// Its sender is blocked until the answer comes.
        Question = "question",
        /// It stays open until its recipient closes it.
        Task = "task",
        /// Closes a task.
        Done = "done",
        /// Closes a task that could not be done.
        Failed = "failed",
        /// The rules of a room.
        Charter = "charter",
        /// hailer's report about other mail. It never causes another.
        Notice = "notice",
        Event = "event",
    }
}

words! {
    /// How far up the human's ladder a message may go when it is unheard.
    #[derive(Default)]
    pub enum Priority {
        /// Only its sender is told.
        #[default]
        Normal = "normal",
        Low = "low",
        Medium = "medium",
        Critical = "critical",
    }
}

/// Stored once and never changed.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Message {
    pub id: MessageId,
    /// Its place in this machine's log.
    pub seq: i64,
    pub room: RoomName,
    pub from: AgentName,
    /// Those who have a receipt for it, or will have once the tasks before it are done.
    pub to: Vec<AgentName>,
    /// True if every member of the room gets it, false if only `to` do.
    pub post: bool,
    pub kind: Kind,
    pub priority: Priority,
    pub text: String,
    pub reply_to: Option<MessageId>,
    pub caused_by: Option<MessageId>,
    pub sent_at: Timestamp,
    pub withdrawn: bool,
    /// On one that closes a task, what hailer saw of the work.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub result: Option<Box<TaskResult>>,
}

words! {
    pub enum ReceiptState {
        Queued = "queued",
        Rung = "rung",
        Delivered = "delivered",
        Answered = "answered",
        Withdrawn = "withdrawn",
    }
}

/// What became of one directed message for one recipient.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Receipt {
    pub to: AgentName,
    pub state: ReceiptState,
    pub queued_at: Timestamp,
    /// Absent for quiet mail, which is never rung nor reported.
    pub deadline: Option<Timestamp>,
    pub rung_at: Option<Timestamp>,
    pub delivered_at: Option<Timestamp>,
    /// The hook or command that handed it over.
    pub via: Option<String>,
    /// When the model was seen to take a step after the delivery.
    pub confirmed_at: Option<Timestamp>,
    pub answered_at: Option<Timestamp>,
    pub withdrawn_at: Option<Timestamp>,
    /// When someone was told that it went unheard.
    pub reported_at: Option<Timestamp>,
    pub cause: Option<String>,
    /// The cause is that the turn which had it failed.
    #[serde(skip)]
    pub turn_failed: bool,
}

impl Message {
    /// True for what every machine of a shared room gets.
    pub fn spreads(&self) -> bool {
        (self.post || self.kind == Kind::Charter) && !self.from.is_hailer()
    }

    /// hailer's own line about the work, if it has anything to say.
    pub fn result_line(&self) -> Option<String> {
        self.result.as_ref().filter(|it| it.is_worth_telling()).map(|it| format!("Receipt: {it}\n"))
    }
}

#[cfg(test)]
impl Message {
    pub(crate) fn sample(from: &str, text: &str) -> Self {
        Self {
            id: MessageId::from_random(7),
            seq: 1,
            room: "shop".parse().unwrap(),
            from: from.parse().unwrap(),
            to: Vec::new(),
            post: false,
            kind: Kind::Chat,
            priority: Priority::Normal,
            text: text.to_owned(),
            reply_to: None,
            caused_by: None,
            sent_at: crate::time::at(0),
            withdrawn: false,
            result: None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ErrorCode;

    #[test]
    fn an_id_reads_back_in_any_case() {
        let id = MessageId::from_random(0x0123_4567_89ab_cdef);
        assert_eq!(id.as_str().len(), MessageId::LENGTH);
        assert_eq!(id.as_str().to_uppercase().parse::<MessageId>().unwrap(), id);
    }

    #[test]
    fn text_is_checked_at_its_limits() {
        let code = |bytes: &[u8]| Body::new(bytes).unwrap_err().code;
        assert_eq!(code(b" \n\t\n"), ErrorCode::EmptyText);
        assert_eq!(code(b"caf\xe9"), ErrorCode::NotUtf8);
        assert_eq!(code(&vec![b'a'; Body::LIMIT + 1]), ErrorCode::TooLong);
        assert!(Body::new(&vec![b'a'; Body::LIMIT]).is_ok());
        assert_eq!(Body::new(b"\xef\xbb\xbf  hi\r\n").unwrap().as_str(), "  hi");
    }
}
