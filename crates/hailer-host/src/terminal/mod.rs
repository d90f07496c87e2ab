//! Terminals: finding the pane that a session is in, reading it, and typing there.
//!
//! A pane is always found from a live process: by its tty, and by the environment that it was started
//! with or that its client had. Nothing that a sandboxed command could write to the store names a pane, a socket or a program.

mod iterm;
mod kind;
pub mod owned_process;
pub mod place;
pub(crate) mod program;
mod proof;
mod screen;
mod tmux;
pub(crate) mod trial;
pub mod typist;

use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

use hailer_core::wake::typing::Key;
use hailer_core::{Client, ErrorCode, Refusal, refusal};
pub use kind::Host;
pub use proof::{Claim, OwnedPane, Tui, could_type, sight, window_clue};
pub use screen::Screen;
use serde::Serialize;
pub use tmux::{announce, is_attended, last_key};

use crate::identity::is_client;
use crate::os::process::{self, Process};

/// A tmux pane or an iTerm2 session, as it was when it was listed.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Pane {
    #[serde(flatten)]
    pub host: Host,
    pub id: String,
    pub tty: PathBuf,
    pub title: String,
    /// Why keys would not reach its program, or would reach others too.
    #[serde(skip)]
    obstacle: Option<&'static str>,
    /// What tmux calls the program in its foreground.
    #[serde(skip)]
    command: String,
}

/// A process, and the pane whose tty it is on.
#[derive(Debug, Clone)]
pub struct Seat {
    pub process: Process,
    pub pane: Pane,
}

/// A pane's contents, and how long ago a person's key last went into it.
#[derive(Debug, Clone)]
pub struct View {
    pub screen: Screen,
    pub last_key: Option<Duration>,
}

#[derive(Debug, Clone, Copy)]
pub enum Input<'a> {
    /// Sent as a paste, so that a dialog cannot take its letters for choices.
    Text(&'a str),
    /// Sent as if typed, for a shell, which may not know of pastes.
    Plain(&'a str),
    /// A key, pressed this many times.
    Key(Key, usize),
}

impl Pane {
    /// A short name, such as `tmux %3`.
    pub fn label(&self) -> String {
        self.host.terminal().label(self)
    }

    pub(crate) fn view(&self, history: usize) -> Result<View, Refusal> {
        self.host.terminal().view(self, history)
    }

    /// Refuses a pane where keys would go astray.
    fn takes_keys(&self) -> Result<(), Refusal> {
        self.obstacle.map_or(Ok(()), |why| {
            Err(refusal!(PaneBlocked, "{why}").hint("undo that in the pane; `q` ends copy mode"))
        })
    }

    /// Writes only if the terminal itself still finds the pane as it was listed, with `mark` in its title.
    fn write(&self, input: Input, mark: Option<&str>) -> Result<(), Refusal> {
        self.host.terminal().write(self, input, mark)
    }

    /// Brings it before the person. Outside tmux, that lasts until they detach.
    pub fn attach(&self) -> Result<(), Refusal> {
        self.host.terminal().attach(self)
    }
}

impl fmt::Display for Pane {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.host.terminal().describe(self))
    }
}

/// The one pane that the process is in.
pub fn seat_of(process: Process) -> Result<Seat, Refusal> {
    seat_in(&Host::of(&process)?, process)
}

/// The same, in a terminal that is known already. A shell may not show which it is in.
fn seat_in(host: &Host, process: Process) -> Result<Seat, Refusal> {
    let panes = host.terminal().panes()?;
    let mut own = panes.into_iter().filter(|pane| process.is_on(&pane.tty));
    match (own.next(), own.next()) {
        (Some(pane), None) => Ok(Seat { process, pane }),
        (Some(one), Some(other)) => Err(ambiguous(&one, &other)),
        (None, _) => Err(unlocated("no open pane has its tty")),
    }
}

/// Every pane in which the client is the foreground program, on whatever tmux socket or in iTerm2.
///
/// A terminal that does not answer is an error, since it might hold the pane that is looked for.
pub fn seats(client: Client) -> Result<Vec<Seat>, Refusal> {
    let mut listed: Vec<(Host, Vec<Pane>)> = Vec::new();
    let mut seats: Vec<Seat> = Vec::new();
    for process in process::in_foreground().into_iter().filter(|each| is_client(each, client)) {
        let Ok(host) = Host::of(&process) else { continue };
        if !listed.iter().any(|(known, _)| *known == host) {
            // A server that has ended since the processes were listed holds no pane.
            let panes = host.terminal().panes().or_else(|fault| match fault.code {
                ErrorCode::Unlocated => Ok(Vec::new()),
                _ => Err(fault),
            })?;
            listed.push((host.clone(), panes));
        }
        let mut panes = listed.iter().filter(|(known, _)| *known == host).flat_map(|(_, all)| all);
        if let Some(pane) = panes.find(|pane| process.is_on(&pane.tty))
            && !seats.iter().any(|seat| seat.pane == *pane)
        {
            seats.push(Seat { pane: pane.clone(), process });
        }
    }
    Ok(seats)
}

/// The refusal for a session that no pane can be proven to hold.
pub fn unlocated(why: impl std::fmt::Display) -> Refusal {
    refusal!(Unlocated, "{why}")
        .hint("hailer never guesses a terminal; `hailer send --to NAME` keeps mail for it")
}

fn ambiguous(one: &Pane, other: &Pane) -> Refusal {
    refusal!(AmbiguousPane, "two panes could be its own: {one} and {other}")
        .hint("close one of them")
}

fn changed() -> Refusal {
    refusal!(PaneChanged, "its pane has changed hands")
        .hint("`hailer status NAME` shows where it is now")
}
