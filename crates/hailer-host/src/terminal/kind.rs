//! What hailer needs of a terminal, and the list of those that it knows. Each is one folder.

use hailer_core::{AgentName, Refusal};
use serde::{Deserialize, Serialize};

use super::iterm::{self, Iterm};
use super::tmux::{self, Tmux};
use super::{Input, Pane, View, unlocated};
use crate::os::process::Process;

pub(super) trait Terminal {
    fn panes(&self) -> Result<Vec<Pane>, Refusal>;

    /// A short name for the pane, such as `tmux %3`.
    fn label(&self, pane: &Pane) -> String;

    /// Enough for a person to find the pane.
    fn describe(&self, pane: &Pane) -> String;

    /// Its screen, with that many lines of scrollback.
    fn view(&self, pane: &Pane, history: usize) -> Result<View, Refusal>;

    /// Writes only if the terminal itself still finds the pane as it was listed, with `mark` in its title.
    fn write(&self, pane: &Pane, input: Input, mark: Option<&str>) -> Result<(), Refusal>;

    /// Brings the pane before the person.
    fn attach(&self, pane: &Pane) -> Result<(), Refusal>;

    /// Starts the command in a tab of that name after the pane's own, or else in a split of the pane.
    fn open_beside(
        &self,
        pane: &Pane,
        tab: Option<&AgentName>,
        words: &[String],
    ) -> Result<(), Refusal>;

    /// True if the user may have keys for one pane go to others too, and there is no way to ask.
    fn may_broadcast(&self) -> bool {
        false
    }

    /// `None` if a pane always closes with its first program.
    fn reviver(&self) -> Option<&dyn Reviver>;
}

/// Replaces the first program of a pane.
pub(super) trait Reviver {
    /// Keeps the pane when its program ends.
    fn hold_open(&self, pane: &Pane) -> Result<(), Refusal>;

    /// Starts the command in a pane whose program has ended.
    fn revive(&self, pane: &Pane, words: &[String]) -> Result<(), Refusal>;
}

/// The program that shows a pane.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "terminal", rename_all = "lowercase")]
pub enum Host {
    Tmux(Tmux),
    Iterm,
}

impl Host {
    /// The terminal that shows the process, learnt without asking any.
    pub(crate) fn of(process: &Process) -> Result<Self, Refusal> {
        if process.tty.is_none() {
            return Err(unlocated("it runs with no terminal"));
        }
        let found = tmux::server_of(process).map(Self::Tmux);
        found.or_else(|| iterm::shows(process).then_some(Self::Iterm)).ok_or_else(|| {
            unlocated("its terminal is neither tmux nor iTerm2").hint("start it in one of those")
        })
    }

    pub(super) fn terminal(&self) -> &dyn Terminal {
        match self {
            Self::Tmux(server) => server,
            Self::Iterm => &Iterm,
        }
    }
}
