//! Why an agent is stuck. One rule decides that, and everything that shows or tells it renders the one value.

pub mod dialog;
mod question;
mod rule;
#[cfg(test)]
mod tests;

use dialog::Dialog;
use jiff::tz::TimeZone;
pub use question::closing_question;
pub use rule::{Facts, Failure, Loop, OpenTask, Verdict, judge};
use serde::{Deserialize, Serialize};

use crate::{AgentName, MessageId, Timestamp};

words! {
    pub enum Kind {
        /// A dialog that asks whether a tool may run.
        Permission = "permission",
        /// A dialog that asks questions.
        Choice = "choice",
        /// A dialog that asks whether a plan may be carried out.
        Plan = "plan",
        /// A dialog that hailer cannot read.
        Dialog = "dialog",
        /// Its turn ended on a question.
        Question = "question",
        Limit = "limit",
        /// It has used the tokens that `spawn` allowed it.
 Budget = "budget",
 /// It is in a long run of mail with other agents.
        Loop = "loop",
        FailedTurn = "failed_turn",
        Crashed = "crashed",
        /// Its session ended with an open task.
        Ended = "ended",
        Hung = "hung",
        /// It is idle with an open task, and has had its reminder.
        Idle = "idle",
    }
}

impl Kind {
    /// True for those that only the human can settle.
    pub fn is_dialog(self) -> bool {
        matches!(self, Self::Permission | Self::Choice | Self::Plan | Self::Dialog)
    }

    /// True for those with which any turn may end.
    pub fn ends_a_turn(self) -> bool {
        matches!(self, Self::Idle | Self::Question | Self::FailedTurn)
    }

    /// True for those of which a sender also learns when its mail goes unheard.
    pub fn silences_mail(self) -> bool {
        matches!(self, Self::Limit | Self::FailedTurn | Self::Crashed | Self::Ended)
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Need {
    pub kind: Kind,
    pub since: Timestamp,
    /// In the agent's or its client's own words.
    pub cause: String,
    pub resets_at: Option<Timestamp>,
    /// hailer wakes it by itself once the cause has passed.
    #[serde(skip)]
    pub is_waited_out: bool,
    /// Tells this occurrence from the next of its kind.
    #[serde(skip)]
    pub occurrence: String,
    /// Present if the client has said what it asks.
    #[serde(skip)]
    pub dialog: Option<Dialog>,
}

impl Need {
    /// Words that follow the agent's name.
    pub fn headline(&self, zone: Option<TimeZone>, now: Timestamp) -> String {
        let zone = zone.unwrap_or(TimeZone::UTC);
        let words = match self.kind {
            Kind::Permission => "is waiting for permission",
            Kind::Choice => "is waiting for an answer",
            Kind::Plan => "is waiting for its plan to be approved",
            Kind::Dialog => "is waiting at a dialog",
            Kind::Question => "ended its turn on a question",
            Kind::Limit => "has hit a usage limit",
            Kind::Budget => "has used up its token budget, and is not woken",
            Kind::Loop => "may be in a loop of mail with other agents",
            Kind::FailedTurn => "stopped on an error",
            Kind::Crashed => "has crashed",
            Kind::Ended => "has gone with an open task",
            Kind::Hung => "shows no sign of life",
            Kind::Idle => "is idle with an open task, even after a reminder",
        };
        let Some(until) = self.resets_at.map(|at| zone.to_datetime(at)) else {
            return words.to_owned();
        };
        let is_today = until.date() == zone.to_datetime(now).date();
        format!(
            "{words} until {}",
            until.strftime(if is_today { "%H:%M" } else { "%b %-d, %H:%M" })
        )
    }

    /// What settles it. `id` is that of its message to the human.
    pub fn remedy(&self, name: &str, id: Option<&MessageId>) -> String {
        let answer = id.map_or("hailer answer ID".to_owned(), |id| format!("hailer answer {id}"));
        match (self.kind, &self.dialog) {
            (_, Some(dialog)) if dialog.takes_answers() => format!("{answer} TEXT"),
            (_, Some(dialog)) if dialog.takes_allow() => {
                format!("{answer} allow, or: {answer} deny [REASON]")
            }
            (_, Some(dialog)) if dialog.has_way_in => {
                format!("hailer attach {name}, or: {answer} deny [REASON]")
            }
            (Kind::Permission | Kind::Choice | Kind::Plan | Kind::Dialog, _) => {
                format!("hailer attach {name}")
            }
            (Kind::Question | Kind::Idle, _) => format!("hailer send --to {name} TEXT"),
            (Kind::Limit, _) if self.is_waited_out => {
                format!(
                    "wait, as hailer wakes it then, or hand over: hailer respawn {name} --client CLIENT"
                )
            }
            (Kind::Budget, _) => {
                format!("hailer lift {name}, by which the human allows it as much again")
            }
            (Kind::Loop, _) => {
                format!("the human writes to one of them, or lets them go on: hailer lift {name}")
            }
            (Kind::Limit, _) => {
                format!("hailer send --to {name} \"Carry on\", once the limit has reset")
            }
            (Kind::FailedTurn, _) => format!("hailer send --to {name} \"Try again\""),
            (Kind::Crashed | Kind::Ended, _) => format!("hailer respawn {name} --resume"),
            (Kind::Hung, _) => {
                format!("hailer screen {name}, then: hailer respawn {name} --resume --force-busy")
            }
        }
    }

    /// Why nobody can settle it from elsewhere, or not in every way.
    pub fn obstacle(&self) -> Option<&'static str> {
        match &self.dialog {
            Some(dialog) if dialog.has_way_in => (!dialog.is_whole).then_some(
                "Not all of it can be shown, so it can be allowed only at its own keyboard.",
            ),
            _ => self
                .kind
                .is_dialog()
                .then_some("Its client gives hailer no way to answer this one."),
        }
    }
}

/// Who has been told of an agent's need.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Told {
    /// The need's kind and occurrence, while there is one.
    pub open: Option<(Kind, String)>,
    /// When it was first told, or with none open, when the last one closed.
    pub at: Option<Timestamp>,
    pub leads: Vec<AgentName>,
    /// The message to the human.
    pub card: Option<MessageId>,
    /// No hook may tell of its end, so the daemon looks often.
    pub is_polled: bool,
    pub streak: Option<Streak>,
}

/// Turns of one agent that each ended in a need, with nothing but hailer's own mail between them.
///
/// If that mail is about its lead's turns, and the lead is woken for each need, the two would keep each other going.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Streak {
    pub since: Timestamp,
    /// The newest message when it began.
    pub after: i64,
    pub length: u32,
}

impl Streak {
    /// From here on no lead is woken, and the human is told.
    pub fn is_too_long(self) -> bool {
        self.length > 3
    }
}

impl Told {
    pub fn is_about(&self, need: &Need) -> bool {
        self.open
            .as_ref()
            .is_some_and(|(kind, occurrence)| (*kind, occurrence) == (need.kind, &need.occurrence))
    }
}
