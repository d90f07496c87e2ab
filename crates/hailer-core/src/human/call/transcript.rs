//! What happened in a call, in order.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::time::between;
use crate::{AgentName, Timestamp};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Purpose {
    /// An agent leads the conversation.
    Talk,
    Test,
    /// The last step of an escalation.
    #[serde(rename = "page")]
    Escalation {
        /// The id of its message.
        #[serde(rename = "page")]
        escalation: String,
        /// Even "okay" is then an answer, and no mere acknowledgement.
        question: bool,
        choices: Vec<String>,
        /// Ties the answer to the escalation as it was read out.
        stub: Option<crate::human::push::Stub>,
    },
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Opening {
    /// On whose behalf the phone rings.
    pub by: AgentName,
    pub purpose: Purpose,
    /// What is said first.
    pub text: String,
}

/// The job of something that hailer says.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Part {
    Summary,
    Prompt,
    ReadBack,
    /// The summary once more, for what seems to be voicemail.
    Message,
    /// An agent's line.
    Line,
    Farewell,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Speech {
    pub part: Part,
    pub text: String,
    pub began: Timestamp,
    pub ended: Timestamp,
    /// It was not said to its end.
    pub cut: bool,
}

/// What the other end said between two silences.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Turn {
    pub text: String,
    pub began: Timestamp,
    pub ended: Timestamp,
    /// The call ended in the middle of it.
    pub cut: bool,
    /// Where its sound is kept, because it could not be transcribed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub recording: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Ending {
    Finished,
    HungUp,
    Forgotten,
    TooLong,
    Busy,
    Declined,
    NoAnswer,
    Dropped,
    Failed,
}

impl Ending {
    fn describe(self) -> &'static str {
        match self {
            Self::Finished => "hailer hung up",
            Self::HungUp => "the other end hung up",
            Self::Forgotten => "hailer hung up, as the caller had gone quiet",
            Self::TooLong => "hailer hung up, as the call reached call.longest",
            Self::Busy => "the line was busy",
            Self::Declined => "the call was declined",
            Self::NoAnswer => "nobody answered",
            Self::Dropped => "the call dropped",
            Self::Failed => "the call failed",
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub enum Event {
    Opened(Opening),
    Dialled,
    Answered,
    /// The caller wants this said.
    Asked {
        text: String,
    },
    /// The caller wants to hang up, once its lines are said.
    EndAsked,
    /// The caller has been handed this many entries.
    Given {
        entries: usize,
    },
    Said(Speech),
    Heard(Turn),
    Key {
        key: char,
    },
    Beep,
    /// Speech cannot be transcribed. The call goes on.
    Deaf {
        cause: String,
    },
    Ended {
        ending: Ending,
        cause: Option<String>,
    },
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Entry {
    pub at: Timestamp,
    #[serde(flatten)]
    pub event: Event,
}

#[derive(Debug, Clone)]
pub struct Transcript {
    pub opened_at: Timestamp,
    pub opening: Opening,
    /// All that followed the opening.
    pub entries: Vec<Entry>,
}

impl Transcript {
    pub fn events(&self) -> impl DoubleEndedIterator<Item = &Event> {
        self.entries.iter().map(|entry| &entry.event)
    }

    pub fn answered_at(&self) -> Option<Timestamp> {
        self.entries.iter().find(|entry| entry.event == Event::Answered).map(|entry| entry.at)
    }

    pub fn ending(&self) -> Option<Ending> {
        self.events().find_map(|event| match event {
            Event::Ended { ending, .. } => Some(*ending),
            _ => None,
        })
    }

    /// How it ended, with the cause.
    pub fn how_it_ended(&self) -> Option<String> {
        self.events().find_map(|event| match event {
            Event::Ended { ending, cause: None } => Some(ending.describe().to_owned()),
            Event::Ended { ending, cause: Some(why) } => {
                Some(format!("{}: {why}", ending.describe()))
            }
            _ => None,
        })
    }

    pub fn deafness(&self) -> Option<&str> {
        self.events().rev().find_map(|event| match event {
            Event::Deaf { cause } => Some(cause.as_str()),
            _ => None,
        })
    }

    pub fn speeches(&self) -> impl DoubleEndedIterator<Item = &Speech> {
        self.events().filter_map(|event| match event {
            Event::Said(speech) => Some(speech),
            _ => None,
        })
    }

    /// The first of the caller's lines that has not been said yet.
    pub fn unsaid(&self) -> Option<&str> {
        let said = self.speeches().filter(|speech| speech.part != Part::Farewell).count();
        let asked = self.events().filter_map(|event| match event {
            Event::Asked { text } => Some(text.as_str()),
            _ => None,
        });
        std::iter::once(self.opening.text.as_str()).chain(asked).nth(said)
    }

    /// How many entries the caller has been handed.
    pub fn given(&self) -> usize {
        let counts = self.events().filter_map(|event| match event {
            Event::Given { entries } => Some(*entries),
            _ => None,
        });
        counts.max().unwrap_or(0).min(self.entries.len())
    }

    /// True once the caller's lines are said and something has come back that it has not been handed.
    /// A "hello" from before its last line is no reply to that line.
    pub fn has_reply(&self) -> bool {
        let Some(last) = self.speeches().next_back().filter(|_| self.unsaid().is_none()) else {
            return false;
        };
        let reading = self.read();
        self.entries.iter().enumerate().skip(self.given()).any(|(place, entry)| {
            match &entry.event {
                Event::Heard(turn) => {
                    turn.ended > last.began
                        && (reading.machine || !reading.ignored.contains(&place))
                }
                Event::Key { .. } => entry.at > last.began,
                _ => false,
            }
        })
    }

    /// How long it is since the last entry of that sort, or else since the opening.
    pub(super) fn since(&self, now: Timestamp, counts: impl Fn(&Event) -> bool) -> Duration {
        let last = self.entries.iter().rev().find(|entry| counts(&entry.event));
        between(last.map_or(self.opened_at, |entry| entry.at), now)
    }
}
