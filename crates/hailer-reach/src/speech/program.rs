//! Finds and runs the outside programs that speak and listen.

use std::io::{self, Read, Seek, Write};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus};
use std::time::{Duration, Instant};

use hailer_core::text::excerpt;
use hailer_core::time::rough;
use rustix::process::{Pid, Signal, kill_process_group};

const MOST_OUTPUT: u64 = 64 << 10;

/// A name on the `PATH`, or a path.
pub fn find(name: &str) -> Option<PathBuf> {
    let runs = |path: &PathBuf| {
        path.metadata().is_ok_and(|it| it.is_file() && it.permissions().mode() & 0o111 != 0)
    };
    if name.contains('/') {
        return std::path::absolute(name).ok().filter(runs);
    }
    let folders = std::env::var_os("PATH")?;
    let folders = std::env::split_paths(&folders).filter(|folder| folder.is_absolute());
    folders.map(|folder| folder.join(name)).find(runs)
}

/// The user's own command, with the file as its `$1`.
pub fn shell(script: &str, file: &Path) -> Command {
    let mut command = Command::new("/bin/sh");
    command.args(["-c", script, "hailer"]).arg(file);
    command
}

/// `None` if it is still running after `timeout`.
pub fn wait(child: &mut Child, timeout: Duration) -> io::Result<Option<ExitStatus>> {
    let start = Instant::now();
    loop {
        match child.try_wait()? {
            None if start.elapsed() < timeout => std::thread::sleep(Duration::from_millis(5)),
            status => return Ok(status),
        }
    }
}

/// What it printed, or why it failed. One that is too slow is killed with all that it started.
pub fn run(mut command: Command, input: &str, timeout: Duration) -> Result<String, String> {
    let read = |mut file: std::fs::File| -> io::Result<String> {
        let mut bytes = Vec::new();
        file.rewind()?;
        file.take(MOST_OUTPUT).read_to_end(&mut bytes)?;
        Ok(String::from_utf8_lossy(&bytes).into_owned())
    };
    let mut attempt = || -> io::Result<Result<String, String>> {
        let (mut stdin, stdout, stderr) =
            (tempfile::tempfile()?, tempfile::tempfile()?, tempfile::tempfile()?);
        writeln!(stdin, "{input}")?;
        stdin.rewind()?;
        command.stdin(stdin).stdout(stdout.try_clone()?).stderr(stderr.try_clone()?);
        let mut child = command.process_group(0).spawn()?;
        Ok(match wait(&mut child, timeout)? {
            Some(status) if status.success() => Ok(read(stdout)?),
            Some(status) => {
                let said = read(stderr)?;
                let last = said.lines().rfind(|line| !line.trim().is_empty());
                Err(format!("failed ({status}): {}", excerpt(last.unwrap_or("no message"), 200)))
            }
            None => {
                kill_process_group(Pid::from_child(&child), Signal::KILL)?;
                child.wait()?;
                Err(format!("took over {} (speech.timeout)", rough(timeout)))
            }
        })
    };
    attempt().unwrap_or_else(|error| Err(format!("could not be run: {error}")))
}
