//! Opening a pane for a new agent, and looking into it while the agent starts.

use std::path::PathBuf;

use hailer_core::agent::session::ProcessId;
use hailer_core::{AgentName, Refusal, refusal, words};

use super::{Host, Input, Pane, Screen, changed, iterm, seat_of, tmux};
use crate::launch::{Environment, find_program, is_wrapper};
use crate::os::process::Process;
use crate::variable;

words! {
    pub enum Placement {
        /// A new iTerm2 window for a caller in iTerm2, and else a detached tmux session.
        Window = "window",
        Tab = "tab",
        Pane = "pane",
        /// A Claude Code background session, which has no terminal.
        Background = "background",
    }
}

#[derive(Debug, Clone)]
pub enum Place {
    ItermWindow,
    /// On this tmux socket, or else on the usual one.
    Detached(Option<PathBuf>),
    TabBeside(Pane),
    PaneBeside(Pane),
}

impl Place {
    /// `own` is the caller's proven pane. Nothing else stands in for it: not the front window, nor a variable.
    pub fn choose(
        wanted: Placement,
        only_tmux: bool,
        own: Result<Pane, Refusal>,
    ) -> Result<Self, Refusal> {
        let host = own.as_ref().ok().map(|pane| pane.host.clone());
        if matches!(wanted, Placement::Tab | Placement::Pane) {
            let hint =
                format!("leave out --{wanted} to give it a window or tmux session of its own");
            let own = own.map_err(|why| {
                let text = format!("--{wanted} needs your own pane, which cannot be proven: {why}");
                refusal!(OwnPaneUnknown, "{text}").hint(&hint)
            })?;
            return match wanted {
                _ if only_tmux && !matches!(own.host, Host::Tmux(_)) => {
                    Err(refusal!(NotInTmux, "you are not in tmux").hint(hint))
                }
                Placement::Tab => Ok(Self::TabBeside(own)),
                _ => Ok(Self::PaneBeside(own)),
            };
        }
        let in_iterm = variable("ITERM_SESSION_ID").is_some() && variable("TMUX").is_none();
        match host {
            Some(Host::Tmux(server)) => Ok(Self::Detached(Some(server.socket))),
            _ if !only_tmux && (in_iterm || host.is_some()) => Ok(Self::ItermWindow),
            _ if find_program("tmux", &Environment::new()).is_none() => {
                Err(refusal!(NoTerminal, "tmux is not installed")
                    .hint("install it, run this in iTerm2, or use --bg for Claude Code"))
            }
            _ => Ok(Self::Detached(tmux::inherited_socket())),
        }
    }

    /// Opens a new pane on the command, and returns the command that shows it, if it is out of sight.
    pub fn open(&self, name: &AgentName, words: &[String]) -> Result<Option<String>, Refusal> {
        let (pane, is_tab) = match self {
            Self::Detached(socket) => {
                return tmux::open_session(socket.as_deref(), name, words).map(Some);
            }
            Self::ItermWindow => return iterm::open("window", None, words).map(|()| None),
            Self::TabBeside(pane) => (pane, true),
            Self::PaneBeside(pane) => (pane, false),
        };
        pane.host.terminal().open_beside(pane, is_tab.then_some(name), words).map(|()| None)
    }
}

/// The pane of a process that hailer itself has just started, so that it can be nobody else's.
pub struct NewPane {
    pub pane: Pane,
    process: ProcessId,
}

impl NewPane {
    pub fn of(process: &ProcessId) -> Result<Self, Refusal> {
        let found = Process::find(process.pid).filter(|found| found.id() == *process);
        Ok(Self { pane: seat_of(found.ok_or_else(changed)?)?.pane, process: process.clone() })
    }

    pub fn screen(&self) -> Result<Screen, Refusal> {
        self.pane.view(0).map(|view| view.screen)
    }

    /// Writes only while the launched command still has the pane.
    pub fn write(&self, input: Input) -> Result<(), Refusal> {
        let runs =
            Process::find(self.process.pid).is_some_and(|it| it.foreground && is_wrapper(&it));
        if runs { Self::of(&self.process)?.pane.write(input, None) } else { Err(changed()) }
    }
}
