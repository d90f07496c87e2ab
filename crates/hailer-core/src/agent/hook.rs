//! What a hook tells hailer and what hailer answers, in no client's format.

use crate::checkout::ToolUse;
use std::path::PathBuf;

use crate::Timestamp;
use crate::agent::session::{Phase, SessionKey, Stamp};
use crate::mail::frame;
use crate::watch::detector::Happening;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct HookEvent {
    /// The client's name for the event.
    pub name: String,
    pub key: SessionKey,
    pub moment: Moment,
    /// True for a sub-agent's hook, whose output never reaches the agent itself.
    pub in_subagent: bool,
    pub cwd: Option<PathBuf>,
    pub transcript: Option<PathBuf>,
    pub bypasses_permissions: Option<bool>,
    /// What it adds to the event log.
    pub told: Vec<Happening>,
    /// The client's id for the turn, where there is something to log.
    pub turn: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Moment {
    Start(Start),
    Prompt(Prompt),
    ToolStarting(ToolUse),
    ToolDone,
    Dialog,
    /// The turn is about to end; `again` if a hook has already kept it going.
    Stop {
        again: bool,
    },
    /// The turn has ended in an error.
    Failed(String),
    /// Something has happened that only a look at the session tells.
    Changed,
    /// A person has cut the turn short, and no `Stop` follows.
    Interrupted,
    End,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Start {
    /// A new or resumed conversation.
    Opened,
    /// The same process goes on under a new session id.
    Cleared,
    /// The same session, perhaps in mid-turn, with its context summarised.
    Compacted,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Prompt {
    Doorbell,
    /// Written by the client itself, as when a background task ends.
    Machine,
    /// Perhaps a person's.
    Other,
}

impl Prompt {
    pub fn of(text: &str) -> Self {
        if frame::is_doorbell(text) {
            Self::Doorbell
        } else if text.trim_start().starts_with('<') || text.trim_start().starts_with("[hailer]") {
            Self::Machine
        } else {
            Self::Other
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Reply<'a> {
    /// Text for the model's next step.
    Context(&'a str),
    /// The same as a session starts, with a line for the person.
    Start { context: &'a str, notice: &'a str },
    /// Keeps the turn going, with this text.
    Continue(&'a str),
    /// A line for the person, which changes nothing.
    Notice(&'a str),
    /// Drops the prompt before it costs a model call; the text is for the person.
    DropPrompt(&'a str),
    /// Keeps a tool call from running; the text is for the model.
    Deny(&'a str),
}

impl HookEvent {
    /// True where a server runs the session and windows come and go: the hooks do not say which, if
    /// any, shows it.
    pub fn outlives_its_window(&self) -> bool {
        self.key.client.profile().hooks_run_in_server
    }

    /// The stamp that this event leaves, after the `earlier` one.
    pub fn stamp(&self, earlier: Option<Stamp>, now: Timestamp) -> Stamp {
        let phase = match self.moment {
            Moment::Start(Start::Compacted) | Moment::Changed => {
                earlier.map_or(Phase::Started, |stamp| stamp.phase)
            }
            Moment::Start(_) => Phase::Started,
            Moment::Prompt(_) => Phase::Prompted,
            Moment::ToolStarting(_) | Moment::ToolDone => Phase::Working,
            Moment::Dialog => Phase::AtDialog,
            Moment::Stop { .. } | Moment::Interrupted | Moment::End => Phase::Finished,
            Moment::Failed(_) => Phase::Failed,
        };
        // A resumed session may have been started with other flags.
        let carried = earlier.filter(|_| self.moment != Moment::Start(Start::Opened));
        let prompted = self.moment == Moment::Prompt(Prompt::Other);
        Stamp {
            phase,
            at: now,
            prompted_at: if prompted {
                Some(now)
            } else {
                earlier.and_then(|stamp| stamp.prompted_at)
            },
            bypasses_permissions: self
                .bypasses_permissions
                .or(carried.and_then(|s| s.bypasses_permissions)),
        }
    }
}
