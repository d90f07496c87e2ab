//! Finds and runs the outside programs that speak and listen.

use std::path::Path;
use std::process::Command;
use std::time::Duration;

use hailer_core::text::{excerpt, prefix};
use hailer_core::time::rough;
use hailer_core::{Refusal, refusal};
use hailer_host::os::bounded;
pub use hailer_host::os::program::find;

const MOST_OUTPUT: usize = 64 << 10;
const SHELL: &str = "/bin/sh";

/// The user's own command, with the file as its `$1`.
pub fn shell(script: &str, file: &Path) -> Command {
    let mut command = Command::new(SHELL);
    command.args(bounded::RUN_SCRIPT).arg(file).env(bounded::SCRIPT, script);
    command
}

/// What it printed, or why it failed. Nothing that it started outlives it.
pub fn run(command: Command, input: &str, timeout: Duration) -> Result<String, Refusal> {
    let (ran, said) = bounded::program(&command, format!("{input}\n").as_bytes(), timeout)
        .map_err(|error| refusal!(CommandFailed, "could not be run: {error}"))?;
    match ran.status {
        Some(status) if status.success() => Ok(prefix(&ran.output, MOST_OUTPUT).to_owned()),
        // The user's own command may quote a secret, and a failure is told to agents.
        Some(status) if command.get_program() == SHELL => {
            Err(refusal!(CommandFailed, "failed ({status})"))
        }
        Some(status) => {
            let last = said.lines().rfind(|line| !line.trim().is_empty());
            Err(refusal!(
                CommandFailed,
                "failed ({status}): {}",
                excerpt(last.unwrap_or("no message"), 200)
            ))
        }
        None => Err(refusal!(CommandFailed, "took over {} (speech.timeout)", rough(timeout))),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_stdout_is_the_result_and_only_an_engines_stderr_is_told() {
        let run = |command| run(command, "words", Duration::from_secs(60));
        let own = |script| run(shell(script, Path::new("a file")));
        assert_eq!(own(r#"cat; echo "$1"; echo noise >&2"#).unwrap(), "words\na file\n");
        assert_eq!(own("echo secret >&2; exit 3").unwrap_err().message, "failed (exit status: 3)");
        let mut engine = Command::new("sh");
        engine.args(["-c", "echo $WHY >&2; exit 3"]).env("WHY", "no model");
        assert_eq!(run(engine).unwrap_err().message, "failed (exit status: 3): no model");
    }
}
