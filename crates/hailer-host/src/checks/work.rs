//! The command that decides whether an agent's work is done.

use std::path::Path;
use std::time::Duration;

use hailer_core::time::exact;

use crate::environment::{Environment, For, masked};
use crate::os::bounded;

const TIME_LIMIT: Duration = Duration::from_secs(30 * 60);
/// How much of the end of its output a model is given.
const QUOTED: usize = 4000;

/// The error says how it failed, with the end of its output, and quotes no secret.
pub fn run(command: &str, folder: &Path, env: &Environment) -> Result<(), String> {
    let ran = bounded::script(
        &format!("exec 2>&1\n{command}"),
        For::Owner(env),
        b"",
        TIME_LIMIT,
        |shell| {
            shell.current_dir(folder).env("PWD", folder);
        },
    );
    let (ran, _) =
        ran.map_err(|error| format!("It cannot start in {}: {error}", folder.display()))?;
    let how = match ran.status.map(|status| status.code()) {
        Some(Some(0)) => return Ok(()),
        Some(Some(code)) => format!("It exited with code {code}"),
        Some(None) => "It was killed by a signal".to_owned(),
        None => {
            format!("It was ended, as it ran for over {} or printed without end", exact(TIME_LIMIT))
        }
    };
    let output = masked(ran.output.trim_end(), env);
    Err(match output.ceil_char_boundary(output.len().saturating_sub(QUOTED)) {
        _ if output.is_empty() => format!("{how}, and printed nothing."),
        0 => format!("{how}. Its output:\n{output}"),
        start => format!("{how}. The end of its output:\n{}", &output[start..]),
    })
}
