//! A client's shared server runs every session with the variables of whoever started it, keys included.
//! A new agent joins it only if those are its spawner's too.

use std::collections::BTreeSet;
use std::path::Path;

use super::Environment;
use crate::environment::{client_lists, lists, passed_on};
use crate::os::process::Process;

/// They differ from one login or terminal to the next.
const INCIDENTAL: &str = "__CF* *_SESSION *_SESSION_ID ATUIN_* BROWSER BUN_ENABLE_CRASH_REPORTING \
    COLOR* COREPACK_ENABLE_AUTO_PIN DBUS_* DISPLAY FNM_MULTISHELL_PATH \
    GHOSTTY_* GIT_ASKPASS GIT_EDITOR GPG_TTY HAILER_PRESENCE INVOCATION_ID JOURNAL_STREAM LANG LC_* \
    LS_COLORS MOTD_SHOWN NO_PROXY NoDefaultCurrentDirectoryInExePath P9K_* PATH SECURITYSESSIONID SHELL \
    SSH_CLIENT SSH_CONNECTION STARSHIP_* SYSTEMD_EXEC_PID TERMINFO* VSCODE_* VTE_VERSION \
    WAYLAND_DISPLAY WSL_INTEROP XDG_SESSION_* XPC_* no_proxy";

/// One that is running.
pub struct SharedServer {
    pub process: Process,
    /// The option with which a session runs in a process of its own, unless every terminal session does.
    pub way_out: Option<&'static str>,
}

impl SharedServer {
    /// The names of the variables in which it differs from `env`.
    pub fn differences(&self, env: &Environment) -> Vec<String> {
        let its = self.process.environment().map(passed_on).unwrap_or_default();
        let differs = |name: &&String| {
            !lists(INCIDENTAL, name)
                && !client_lists(|it| it.of_its_server, name)
                && its.get(*name) != env.get(*name)
        };
        let names: BTreeSet<_> = its.keys().chain(env.keys()).filter(differs).collect();
        names.into_iter().cloned().collect()
    }
}

/// The live process of that client that a JSON file names as its `pid`.
pub(crate) fn recorded_in(file: &Path, client: hailer_core::Client) -> Option<Process> {
    let record: serde_json::Value = serde_json::from_slice(&std::fs::read(file).ok()?).ok()?;
    let process = Process::find(record["pid"].as_u64()?.try_into().ok()?)?;
    (!process.zombie && crate::identity::is_client(&process, client)).then_some(process)
}
