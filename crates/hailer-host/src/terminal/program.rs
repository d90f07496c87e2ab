//! Runs tmux or osascript with a time limit, since a frozen terminal must not freeze hailer.

use std::io::{self, Seek, Write};
use std::process::Command;
use std::time::Duration;

use hailer_core::text::excerpt;
use hailer_core::{Refusal, refusal};

pub const LIMIT: Duration = Duration::from_secs(10);

/// What the program printed, or else its complaint. The outer error is for one that could not finish.
pub fn run(command: &mut Command, input: &[u8]) -> Result<Result<String, String>, Refusal> {
    run_within(command, input, LIMIT)
}

/// The same, with a limit of its own.
pub fn run_within(
    command: &mut Command,
    input: &[u8],
    limit: Duration,
) -> Result<Result<String, String>, Refusal> {
    let name = command.get_program().to_string_lossy().into_owned();
    // The first words name the server.
    let server = format!("{name} {:?}", Vec::from_iter(command.get_args().take(4)));
    let finished = crate::os::patience::ask(&server, limit, |limit| finish(command, input, limit));
    finished.unwrap_or_else(|| Err(silent())).map_err(|error| {
        let hint = match error.kind() {
            io::ErrorKind::NotFound => format!("put {name} on PATH, then run `hailer daemon stop`"),
            _ => "check that the terminal is not frozen, and that hailer may control it".to_owned(),
        };
        refusal!(TerminalFailed, "cannot run {name}: {error}").hint(hint)
    })
}

fn silent() -> io::Error {
    io::Error::new(io::ErrorKind::TimedOut, "it did not answer")
}

/// Files stand in for pipes: tmux hands its streams to its server, which may keep a pipe open for ever.
pub fn finish(
    command: &mut Command,
    input: &[u8],
    limit: Duration,
) -> io::Result<Result<String, String>> {
    let (mut stdin, stdout, stderr) =
        (tempfile::tempfile()?, tempfile::tempfile()?, tempfile::tempfile()?);
    stdin.write_all(input)?;
    stdin.rewind()?;
    command.stdin(stdin).stdout(stdout.try_clone()?).stderr(stderr.try_clone()?);
    let status =
        crate::os::bounded::wait_or_kill(&mut command.spawn()?, limit)?.ok_or_else(silent)?;
    let is_on_stdout = status.success() || stderr.metadata()?.len() == 0;
    let text = crate::os::file::tail(if is_on_stdout { &stdout } else { &stderr }, u64::MAX)?;
    Ok(if status.success() { Ok(text) } else { Err(excerpt(&text, 200)) })
}
