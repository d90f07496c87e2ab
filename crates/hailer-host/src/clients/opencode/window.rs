//! Which process shows a session. The shared service runs turns whether or not anyone is looking,
//! and does not say who is.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;

use hailer_core::agent::session::{ProcessId, Session};
use hailer_core::agent::status::Liveness;

use super::plugin::Plugin;
use super::server::Host;
use crate::os::process::{self, Process};

/// Windows that could not be told from the session's own, in JSON.
pub const LOOKALIKES: &str = "opencode_lookalikes";

/// The variables that tell one terminal from another.
const TERMINAL: [&str; 14] = [
    "TMUX",
    "TMUX_PANE",
    "ITERM_SESSION_ID",
    "TERM_SESSION_ID",
    "WINDOWID",
    "KITTY_WINDOW_ID",
    "WEZTERM_PANE",
    "ALACRITTY_WINDOW_ID",
    "GNOME_TERMINAL_SCREEN",
    "KONSOLE_DBUS_SESSION",
    "ZELLIJ_PANE_ID",
    "STY",
    "WT_SESSION",
    "SSH_TTY",
];

pub fn is_opencode(process: &Process) -> bool {
    runs(process, super::CLIENT)
}

/// True for a process of OpenCode or of that fork.
pub fn runs(process: &Process, client: hailer_core::Client) -> bool {
    !process.zombie && process.name.trim_start_matches('.').starts_with(client.as_str())
}

/// True for the private server of `--standalone`, which its window starts.
pub fn is_private_server(process: &Process) -> bool {
    is_opencode(process) && process.arguments().iter().any(|argument| argument == "--stdio")
}

/// The processes that show sessions of the shared service: TUIs, and `opencode run`.
fn service_windows() -> impl Iterator<Item = Process> {
    process::own().into_iter().filter(is_opencode).filter(|process| {
        let arguments = process.arguments();
        let is_other =
            matches!(arguments.get(1).map(String::as_str), Some("serve" | "service" | "api"));
        let is_apart = |word: &String| word == "--standalone" || word.starts_with("--server");
        !is_other
            && !arguments.iter().any(is_apart)
            && Plugin::find(&super::folder::own_state(super::CLIENT), process.pid).is_err()
    })
}

/// The window of the session that runs this command in the service. A command has its window's environment.
pub fn of_caller(clues: &mut BTreeMap<String, String>) -> Option<Process> {
    let own: Vec<String> = std::env::vars_os()
        .map(|(name, value)| format!("{}={}", name.to_string_lossy(), value.to_string_lossy()))
        .collect();
    let scored = service_windows()
        .filter_map(|window| Some((distance(&own, &window.environment()?)?, window)));
    let mut scored: Vec<(usize, Process)> = scored.collect();
    let least = scored.iter().map(|(distance, _)| *distance).min()?;
    scored.retain(|(distance, _)| *distance == least);
    choose(scored.into_iter().map(|(_, window)| window).collect(), clues)
}

/// The window in which a session has just been prompted: the one that was opened on it, or else one in its
/// folder whose terminal has had a key. Linux notes the time of a key only every 8 seconds.
pub fn just_prompted(
    session: &str,
    folder: &Path,
    clues: &mut BTreeMap<String, String>,
) -> Option<Process> {
    let (home, folder) = (crate::variable("HOME"), folder.canonicalize().ok());
    let mut windows: Vec<_> = service_windows().filter(|it| it.given("HOME") == home).collect();
    let mut narrow = |fits: &dyn Fn(&Process) -> bool| {
        if windows.iter().any(fits) {
            windows.retain(fits);
        }
    };
    narrow(&|it| shows(it, session));
    narrow(&|it| it.folder() == folder);
    narrow(&|it| it.since_last_key().is_none_or(|age| age < Duration::from_secs(10)));
    windows.sort_by_key(|it| (Reverse(it.since_last_key()), it.pid));
    choose(windows, clues)
}

/// The last, with a note of the others.
fn choose(mut windows: Vec<Process>, clues: &mut BTreeMap<String, String>) -> Option<Process> {
    let window = windows.pop()?;
    if !windows.is_empty() {
        let others: Vec<_> = windows.iter().map(|other| (other.pid, &other.start)).collect();
        clues.insert(LOOKALIKES.to_owned(), serde_json::json!(others).to_string());
    }
    Some(window)
}

fn shows(window: &Process, session: &str) -> bool {
    window.arguments().iter().any(|word| word.trim_start_matches("--session=") == session)
}

/// Sets the window of a session that calls the MCP server, or returns false if that cannot be told.
/// The service gives an MCP server its own environment, so only a sole window is certain.
pub fn settle_window(session: &mut Session) -> bool {
    if Host::of(session) != Ok(Host::Service) {
        return true;
    }
    let home = crate::variable("HOME");
    let windows: Vec<_> = service_windows().filter(|it| it.given("HOME") == home).collect();
    let [window] = windows.as_slice() else {
        return false;
    };
    session.process = Some(window.id());
    session.clues = crate::terminal::window_clue(window).into_iter().collect();
    Host::Service.note(&mut session.clues);
    super::folder::note_state(super::CLIENT, &mut session.clues);
    true
}

/// How many of a window's variables a command lacks; `None` if they are in different terminals.
fn distance(command: &[String], window: &[String]) -> Option<usize> {
    let name = |entry: &str| entry.split('=').next().unwrap_or_default().to_owned();
    let names_terminal = |entry: &&String| TERMINAL.contains(&name(entry).as_str());
    let within = |some: &[String], all: &[String]| {
        some.iter().filter(names_terminal).all(|e| all.contains(e))
    };
    let is_shells_own = |entry: &&String| ["_", "SHLVL", "OLDPWD"].contains(&name(entry).as_str());
    let lacking = window.iter().filter(|entry| !is_shells_own(entry) && !command.contains(entry));
    (within(command, window) && within(window, command)).then(|| lacking.count())
}

/// True if the session had a window that may be gone, and none has been opened on it since.
pub fn is_closed(session: &Session) -> bool {
    let Some(window) = &session.process else {
        return false;
    };
    let lookalikes = session.clues.get(LOOKALIKES).and_then(|json| serde_json::from_str(json).ok());
    let lookalikes: Vec<(u32, String)> = lookalikes.unwrap_or_default();
    let others =
        lookalikes.into_iter().map(|(pid, start)| ProcessId { pid, start, ..window.clone() });
    let gone = others.chain([window.clone()]).any(|id| process::liveness(&id) == Liveness::Gone);

    gone && !(Host::of(session) == Ok(Host::Service)
        && service_windows().any(|it| shows(&it, &session.key.id)))
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_window_in_another_terminal_is_never_a_commands_own() {
        let list = |text: &str| text.split(' ').map(str::to_owned).collect::<Vec<_>>();
        let distance = |window| {
            super::distance(&list("TMUX_PANE=%1 PWD=/a SHLVL=2 OPENCODE=1"), &list(window))
        };
        assert_eq!(distance("TMUX_PANE=%1 PWD=/a SHLVL=1"), Some(0));
        assert_eq!(distance("TMUX_PANE=%1 PWD=/b"), Some(1));
        assert_eq!(distance("TMUX_PANE=%2 PWD=/a"), None);
        assert_eq!(distance("PWD=/a"), None);
    }
}
