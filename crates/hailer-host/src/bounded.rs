//! Runs a program of the user's choosing, which may hang, flood or leave children behind.

use std::io::{self, Seek, Write};
use std::os::unix::fs::FileExt;
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process_group};

/// How much of the end of its output is kept.
const KEPT: u64 = 1 << 20;
/// A program that writes more than this is ended.
const FLOOD: u64 = 64 << 20;

/// Ends the whole group when stdin closes, as it does even if hailer is killed. The script's input is `$2`.
const TETHER: &str = r#"exec 3<&0 </dev/null
(read -r _ <&3; kill -s KILL 0) >/dev/null 2>&1 &
exec /bin/sh -c "$1" <"$2" 3<&-"#;

#[derive(Debug)]
pub struct Ran {
    /// `None` if it had to be ended.
    pub status: Option<ExitStatus>,
    /// Stdout and stderr together.
    pub output: String,
}

impl Ran {
    pub fn succeeded(&self) -> bool {
        self.status.is_some_and(|status| status.success())
    }
}

/// Runs a shell script. Nothing that it started outlives it, nor this process.
pub fn script(
    script: &str,
    input: &[u8],
    limit: Duration,
    prepare: impl FnOnce(&mut Command),
) -> io::Result<Ran> {
    let mut file = tempfile::NamedTempFile::new()?;
    file.write_all(input)?;
    let mut command = Command::new("/bin/sh");
    command.args(["-c", TETHER, "hailer", script]).arg(file.path()).stdin(Stdio::piped());
    prepare(&mut command);
    finish(&mut command, limit)
}

/// What a program printed, if it ended well and in time.
pub fn output(command: &mut Command, limit: Duration) -> Option<String> {
    finish(command.stdin(Stdio::null()), limit).ok().filter(Ran::succeeded).map(|ran| ran.output)
}

fn finish(command: &mut Command, limit: Duration) -> io::Result<Ran> {
    let mut log = tempfile::tempfile()?;
    command.stdout(log.try_clone()?).stderr(log.try_clone()?).process_group(0);
    let (mut child, start) = (command.spawn()?, Instant::now());
    let status = loop {
        if let Some(status) = child.try_wait()? {
            break Some(status);
        }
        if start.elapsed() > limit || log.stream_position()? > FLOOD {
            // It has not been waited for, so the group's id is still its own.
            kill_process_group(Pid::from_child(&child), Signal::KILL).or_else(|_| child.kill())?;
            child.wait()?;
            break None;
        }
        let pause = start.elapsed() / 8;
        std::thread::sleep(pause.clamp(Duration::from_millis(1), Duration::from_millis(100)));
    };
    let length = log.metadata()?.len();
    let mut bytes = vec![0; length.min(KEPT) as usize];
    log.read_exact_at(&mut bytes, length.saturating_sub(KEPT))?;
    Ok(Ran { status, output: String::from_utf8_lossy(&bytes).into_owned() })
}
