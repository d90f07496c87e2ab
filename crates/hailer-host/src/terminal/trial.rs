//! The self-test's look at terminals. It types only into a tmux server of its own.

use std::process::Command;
use std::time::Duration;

use super::owned_process::{OwnedProcess, within};
use super::{Host, program, seat_of};
use crate::environment::For;
use crate::home::Home;
use crate::os::patience::Patience;
use crate::os::process::Process;
use crate::os::program::find;
use crate::self_test::{Outcome, Trial, require};

const PATIENCE: Duration = Duration::from_secs(15);

fn own_tmux(home: &Home) -> Command {
    let mut command = For::Everyone.command("tmux");
    command.arg("-S").arg(home.root().join("tmux")).args(["-f", "/dev/null"]);
    command
}

/// Starts a command at a shell's prompt, as `respawn` does.
pub fn tmux(home: &Home) -> Trial {
    if find("tmux").is_none() {
        return Ok(Outcome::Limited("it is not on the PATH".into()));
    }
    let version = program::run(own_tmux(home).arg("-V"), &[])??;
    let open = ["new-session", "-d", "-x", "200", "-P", "-F", "#{pane_pid}", "/bin/sh", "-i"];
    let pid = program::run(own_tmux(home).args(open), &[])??.trim().parse()?;
    let mut shell = None;
    within(PATIENCE, || {
        shell = Process::find(pid).filter(|it| it.foreground && it.name.ends_with("sh"));
        shell.is_some()
    });
    let seat = seat_of(shell.ok_or("a pane's shell is not seen in its foreground")?)?;
    let owned = OwnedProcess { pane: seat.pane, client: None, shell: Some(seat.process.id()) };
    let proof = home.root().join("typed");
    owned.require_restartable()?;
    owned.start(&["touch".to_owned(), proof.to_string_lossy().into_owned()])?;
    require(within(PATIENCE, || proof.exists()), "a typed command did not run")?;
    require(owned.close(PATIENCE)?, "a pane could not be closed")?;
    Ok(Outcome::Works(format!(
        "a pane of {} was proven, read, typed into and closed",
        version.trim()
    )))
}

/// Ends the server that [`tmux`] leaves if it fails.
pub fn close_tmux(home: &Home) {
    program::run(own_tmux(home).arg("kill-server"), &[]).ok();
}

/// Lists its sessions and reads one, which takes the same permission as typing.
pub fn iterm(_: &Home) -> Trial {
    if find("osascript").is_none() {
        return Ok(Outcome::Works("not used on this system".into()));
    }
    let _patience = Patience::of(PATIENCE);
    Ok(match Host::Iterm.terminal().panes() {
        Err(why) => Outcome::Limited(format!("{why}; it needs the Automation permission")),
        Ok(panes) => match panes.first() {
            None => Outcome::Limited("it is not running".into()),
            Some(pane) => {
                pane.view(0).map(|_| Outcome::Works("its sessions can be read".into()))?
            }
        },
    })
}
