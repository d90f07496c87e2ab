//! Runs a program of the user's choosing, which may hang, flood or leave children behind.

use std::fs::File;
use std::io::{self, Write};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process_group};

use crate::environment::For;
use crate::os::file::tail;

/// How much of the end of its output is kept.
const KEPT: u64 = 1 << 20;
/// A program that writes more than this is ended.
const FLOOD: u64 = 64 << 20;

/// Ends the whole group when stdin closes, as it does even if hailer is killed. `$1` holds the input of
/// the command that follows it.
const TETHER: &str = r#"exec 3<&0 </dev/null
(read -r _ <&3; kill -s KILL 0) >/dev/null 2>&1 &
exec <"$1" 3<&-; shift; exec "$@""#;

#[derive(Debug)]
pub struct Ran {
    /// `None` if it had to be ended.
    pub status: Option<ExitStatus>,
    /// Its stdout.
    pub output: String,
}

impl Ran {
    pub fn succeeded(&self) -> bool {
        self.status.is_some_and(|status| status.success())
    }
}

/// The arguments of an `sh` that runs the script in [`SCRIPT`]. A script may hold a token, and every user
/// can read a command line.
pub const RUN_SCRIPT: [&str; 3] = ["-c", r#"eval "unset HAILER_SCRIPT; $HAILER_SCRIPT""#, "sh"];
pub const SCRIPT: &str = "HAILER_SCRIPT";

/// True for a line of stderr that the script's own shell wrote. Each starts with the shell's name.
pub fn is_shells_complaint(line: &str) -> bool {
    line.starts_with("sh: ")
}

/// Runs a shell script, and returns its stderr apart. Nothing that it started outlives it, nor this process.
pub fn script(
    script: &str,
    owner: For,
    input: &[u8],
    limit: Duration,
    prepare: impl FnOnce(&mut Command),
) -> io::Result<(Ran, String)> {
    tethered(owner, input, limit, |command| {
        prepare(command.arg("/bin/sh").args(RUN_SCRIPT).env(SCRIPT, script));
    })
}

/// The same for a program, with the basic variables and those that `given` sets.
pub fn program(given: &Command, input: &[u8], limit: Duration) -> io::Result<(Ran, String)> {
    tethered(For::Everyone, input, limit, |command| {
        command.arg(given.get_program()).args(given.get_args());
        command.envs(given.get_envs().filter_map(|(name, value)| Some((name, value?))));
    })
}

/// `prepare` adds the words to run.
fn tethered(
    owner: For,
    input: &[u8],
    limit: Duration,
    prepare: impl FnOnce(&mut Command),
) -> io::Result<(Ran, String)> {
    let (mut file, errors) = (tempfile::NamedTempFile::new()?, tempfile::tempfile()?);
    file.write_all(input)?;
    let mut command = owner.command("/bin/sh");
    prepare(command.args(["-c", TETHER, "hailer"]).arg(file.path()).stdin(Stdio::piped()));
    Ok((finish(&mut command, limit, Some(&errors))?, tail(&errors, KEPT)?))
}

/// What a program printed, if it ended well and in time.
pub fn output(command: &mut Command, limit: Duration) -> Option<String> {
    finish(command.stdin(Stdio::null()), limit, None)
        .ok()
        .filter(Ran::succeeded)
        .map(|ran| ran.output)
}

fn finish(command: &mut Command, limit: Duration, errors: Option<&File>) -> io::Result<Ran> {
    let log = tempfile::tempfile()?;
    let errors = errors.unwrap_or(&log);
    command.stdout(log.try_clone()?).stderr(errors.try_clone()?).process_group(0);
    let mut child = command.spawn()?;
    let floods = |output: &File| output.metadata().is_ok_and(|it| it.len() > FLOOD);
    let status =
        wait_while(&mut child, |waited| waited <= limit && !floods(&log) && !floods(errors))?;
    if status.is_none() {
        // It has not been waited for, so the group's id is still its own.
        kill_process_group(Pid::from_child(&child), Signal::KILL).or_else(|_| child.kill())?;
        child.wait()?;
    }
    Ok(Ran { status, output: tail(&log, KEPT)? })
}

/// `None` if it is still running after `limit`.
pub fn wait(child: &mut Child, limit: Duration) -> io::Result<Option<ExitStatus>> {
    wait_while(child, |waited| waited <= limit)
}

/// The same, and it is then killed.
pub(crate) fn wait_or_kill(child: &mut Child, limit: Duration) -> io::Result<Option<ExitStatus>> {
    let status = wait(child, limit)?;
    if status.is_none() {
        child.kill()?;
        child.wait()?;
    }
    Ok(status)
}

fn wait_while(
    child: &mut Child,
    goes_on: impl Fn(Duration) -> bool,
) -> io::Result<Option<ExitStatus>> {
    let start = Instant::now();
    loop {
        match child.try_wait()? {
            None if goes_on(start.elapsed()) => {
                let pause = start.elapsed() / 8;
                std::thread::sleep(
                    pause.clamp(Duration::from_micros(200), Duration::from_millis(50)),
                );
            }
            status => return Ok(status),
        }
    }
}
