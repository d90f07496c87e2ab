//! A pane that provably holds an agent, or held one that has died. Only an [`OwnedProcess`] signals a client or
//! types at a shell.

use std::fs::File;
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::thread::sleep;
use std::time::{Duration, Instant};

use hailer_core::agent::session::{ProcessId, Session};
use hailer_core::agent::status::Liveness;
use hailer_core::wake::typing::Key;
use hailer_core::{ErrorCode, Refusal, refusal};
use rustix::process::Signal;

use super::{Input, OwnedPane, Pane, View, changed, seat_in, seat_of};
use crate::identity::is_client;
use crate::launch::{LaunchSpec, RESET, is_wrapper, launcher, shell_line};
use crate::os::process::{self, Process};

const SHELLS: [&str; 13] = [
    "ash", "bash", "csh", "dash", "elvish", "fish", "ksh", "mksh", "nu", "sh", "tcsh", "xonsh",
    "zsh",
];
/// How long a shell may take to show its prompt or a typed line, and a killed process to go.
const PATIENCE: Duration = Duration::from_secs(15);
/// A shell that has only just started would die of Ctrl-C, and one that has just had it may drop keys.
const SETTLE: Duration = Duration::from_millis(400);

/// Whether the condition comes true in that time.
pub(super) fn within(limit: Duration, mut holds: impl FnMut() -> bool) -> bool {
    let start = Instant::now();
    while !holds() {
        if start.elapsed() >= limit {
            return false;
        }
        sleep(Duration::from_millis(40));
    }
    true
}

fn is_shell(process: &Process) -> bool {
    SHELLS.contains(&process.name.trim_start_matches('-'))
}

fn above(client: &Process) -> Vec<Process> {
    client
        .lineage()
        .skip(1)
        .take_while(|each| each.tty.is_some() && each.tty == client.tty)
        .collect()
}

/// The shell that gets the pane back when the client ends: the one whose job it is, or the one that
/// hailer's launcher becomes.
pub(crate) fn shell_of(client: &Process) -> Option<Process> {
    let above = above(client);
    let owner = above.iter().find(|each| !each.foreground);
    let shell = owner.or_else(|| above.last().filter(|first| is_wrapper(first)))?;
    (client.foreground && is_shell(shell)).then(|| shell.clone())
}

fn live(id: &ProcessId) -> Option<Process> {
    Process::find(id.pid).filter(|process| process.id() == *id && !process.zombie)
}

/// True if that very shell is alone in the foreground of its terminal.
fn is_at_prompt(shell: &ProcessId) -> bool {
    live(shell).is_some_and(|shell| {
        let rival = |other: &Process| other.tty == shell.tty && other.pid != shell.pid;
        let waits = shell.foreground && is_shell(&shell) && !is_wrapper(&shell);
        waits && !process::in_foreground().iter().any(rival)
    })
}

/// Signals the process, and kills it if that very process is still there after `grace`.
fn end(id: &ProcessId, first: Signal, grace: Duration) -> Result<(), Refusal> {
    for (signal, limit) in [(first, grace), (Signal::KILL, PATIENCE)] {
        if process::signal(id, signal).is_ok() && await_end(id, limit).is_ok() {
            return Ok(());
        }
    }
    await_end(id, Duration::ZERO)
}

pub(crate) fn await_end(id: &ProcessId, limit: Duration) -> Result<(), Refusal> {
    if within(limit, || process::liveness(id) == Liveness::Gone) {
        return Ok(());
    }
    Err(refusal!(WillNotEnd, "process {} does not end", id.pid)
        .hint("it may be stuck in the kernel, or be another user's"))
}

fn in_front_of(shell: &ProcessId) -> Vec<Process> {
    let mut running = process::in_foreground();
    running.retain(|each| each.lineage().skip(1).any(|above| above.id() == *shell));
    running
}

/// Ends a shell that hailer started, and whatever it runs in the foreground, which closes its pane.
pub fn close(shell: &ProcessId, grace: Duration) -> Result<(), Refusal> {
    let running = in_front_of(shell);
    end(shell, Signal::HUP, grace)?;
    running.iter().try_for_each(|each| end(&each.id(), Signal::HUP, grace))
}

/// Ends only what such a shell runs in the foreground.
pub fn end_foreground(shell: &ProcessId, grace: Duration) -> Result<(), Refusal> {
    in_front_of(shell).iter().try_for_each(|each| end(&each.id(), Signal::TERM, grace))
}

fn open_tty(pane: &Pane) -> Result<File, Refusal> {
    File::options().write(true).custom_flags(libc::O_NOCTTY).open(&pane.tty).map_err(cannot_reset)
}

fn cannot_reset(error: std::io::Error) -> Refusal {
    refusal!(TerminalFailed, "cannot reset its pane: {error}")
}

pub struct OwnedProcess {
    pub pane: Pane,
    /// Absent if it has died.
    pub client: Option<Process>,
    /// Absent if the client is its pane's first program.
    pub shell: Option<ProcessId>,
}

impl OwnedProcess {
    /// Proves that the session is the foreground program of one pane.
    pub fn of_live(session: &Session) -> Result<Self, Refusal> {
        let client = session.key.client;
        let seat = OwnedPane::prove(session).map(OwnedPane::into_seat).or_else(|refusal| {
            let window =
                (refusal.code == ErrorCode::Unlocated).then(|| launcher(client).window(session));
            let window = window.flatten().filter(|it| it.foreground && is_client(it, client));
            window.map_or(Err(refusal), seat_of)
        })?;
        let shell = shell_of(&seat.process).map(|shell| shell.id());
        Ok(Self { pane: seat.pane, client: Some(seat.process), shell })
    }

    /// Proves that the shell which was seen to run a dead client is unchanged, and at its prompt.
    pub fn of_dead(launch_spec: &LaunchSpec) -> Result<Self, Refusal> {
        let refuse = |why: &str| refusal!(NoShell, "{why}");
        if process::liveness(&launch_spec.process) != Liveness::Gone {
            return Err(refuse("its client still runs, and has gone on to another conversation"));
        }
        let id = launch_spec.shell.as_ref().ok_or_else(|| refuse("no shell was seen to run it"))?;
        let shell = live(id).ok_or_else(|| refuse("its pane has been closed"))?;
        if !within(PATIENCE / 5, || is_at_prompt(id)) {
            return Err(refuse("another program has its pane now"));
        }
        let noted = launch_spec.terminal.as_ref().and_then(|it| seat_in(it, shell.clone()).ok());
        Ok(Self {
            pane: noted.map_or_else(|| seat_of(shell), Ok)?.pane,
            client: None,
            shell: Some(id.clone()),
        })
    }

    pub fn view(&self) -> Result<View, Refusal> {
        self.pane.view(0)
    }

    /// Refuses a pane in which nothing could be started once its client has ended.
    pub fn require_restartable(&self) -> Result<(), Refusal> {
        let in_script = self.client.iter().flat_map(above).any(|each| is_shell(&each));
        if self.shell.is_none() && (in_script || self.pane.host.terminal().reviver().is_none()) {
            return Err(refusal!(NoShell, "its pane has no shell to go back to"));
        }
        // All that `start` will ask of the shell, but that it be at its prompt.
        if let Some(shell) = &self.shell {
            open_tty(&self.pane_of(shell)?)?;
        }
        self.pane.takes_keys()
    }

    /// Its pane as it is now, if that very shell is still in it.
    fn pane_of(&self, shell: &ProcessId) -> Result<Pane, Refusal> {
        let pane = seat_in(&self.pane.host, live(shell).ok_or_else(changed)?)?.pane;
        if pane.id == self.pane.id { Ok(pane) } else { Err(changed()) }
    }

    /// SIGTERM, then SIGKILL. `keep_pane` holds open a pane that has no other program.
    pub fn end_client(&self, grace: Duration, keep_pane: bool) -> Result<(), Refusal> {
        if keep_pane
            && self.shell.is_none()
            && let Some(reviver) = self.pane.host.terminal().reviver()
        {
            reviver.hold_open(&self.pane)?;
        }
        self.client.iter().try_for_each(|client| end(&client.id(), Signal::TERM, grace))
    }

    /// Runs a command in the pane, whose client has ended.
    pub fn start(&self, words: &[String]) -> Result<(), Refusal> {
        match (&self.shell, self.pane.host.terminal().reviver()) {
            (Some(shell), _) => self.type_command(shell, words),
            (None, Some(reviver)) => {
                let mut result = Err(changed());
                within(PATIENCE, || {
                    result = reviver.revive(&self.pane, words);
                    result.is_ok()
                });
                result
            }
            (None, None) => Err(changed()),
        }
    }

    /// The shell is proven afresh before each write.
    fn type_command(&self, shell: &ProcessId, words: &[String]) -> Result<(), Refusal> {
        let line = shell_line(words)?;
        let own_pane = || {
            within(PATIENCE, || is_at_prompt(shell)).then_some(()).ok_or_else(changed)?;
            let pane = self.pane_of(shell)?;
            pane.takes_keys().map(|()| pane)
        };
        // This is output, which the shell does not read. It leaves the keys below meaning what they say.
        write!(open_tty(&own_pane()?)?, "{RESET}\x1b[H\x1b[2J").map_err(cannot_reset)?;
        sleep(SETTLE);
        // Whatever was left at the prompt must not become part of the command.
        let pane = own_pane()?;
        if pane.host.terminal().may_broadcast() {
            process::signal(shell, Signal::INT).map_err(cannot_reset)?;
        } else {
            pane.write(Input::Key(Key::CtrlC, 1), None)?;
        }
        sleep(SETTLE);
        own_pane()?.write(Input::Plain(&format!(" {line}")), None)?;
        if !within(PATIENCE, || self.view().is_ok_and(|view| view.screen.shows(&line))) {
            return Err(refusal!(NotStarted, "its shell did not show the launch line"));
        }
        own_pane()?.write(Input::Key(Key::Enter, 1), None)
    }

    /// Closes the pane, unless its shell has gone on to other work.
    pub fn close(&self, grace: Duration) -> Result<bool, Refusal> {
        match &self.shell {
            Some(shell) if within(PATIENCE / 3, || is_at_prompt(shell)) => {
                close(shell, grace).map(|()| true)
            }
            _ => Ok(false),
        }
    }
}
