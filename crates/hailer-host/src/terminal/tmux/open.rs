//! Starting a command in a new pane, or in a dead one. A command of several words goes to no shell.

use std::path::{Path, PathBuf};

use hailer_core::{AgentName, ErrorCode, Refusal, refusal};

use super::{Tmux, ask, server};
use crate::environment::For;
use crate::terminal::kind::Reviver;
use crate::terminal::{Pane, changed, program};

/// The socket in `TMUX`. It will do for a detached session, which is beside nobody.
pub fn inherited_socket() -> Option<PathBuf> {
    let (socket, _) = server::parse_variable(&crate::variable("TMUX")?)?;
    socket.exists().then_some(socket)
}

/// Starts the server if need be, and returns the command that attaches to the new session.
pub fn open_session(
    socket: Option<&Path>,
    name: &AgentName,
    words: &[String],
) -> Result<String, Refusal> {
    let socket = socket.map(|path| ["-S".to_owned(), path.to_string_lossy().into_owned()]);
    let socket: Vec<String> = socket.into_iter().flatten().collect();
    // tmux takes a dot for the start of a pane's number.
    let first = format!("agent-{name}").replace('.', "_").replace('/', "-");
    let mut complaint = String::new();
    for session in [first.clone()].into_iter().chain((2..20).map(|n| format!("{first}-{n}"))) {
        let mut command = For::Everyone.command("tmux");
        command.arg("-u").args(&socket).current_dir("/");
        command.args(["new-session", "-d", "-x", "160", "-y", "50", "-s", &session]).args(words);
        match program::run(&mut command, &[])? {
            Ok(_) => {
                // The usual server needs no mention.
                let other = socket.iter().filter(|_| !socket[1].ends_with("/default"));
                let words = ["tmux"].into_iter().chain(other.map(String::as_str));
                let attach = words.chain(["attach", "-t", &session]);
                return Ok(shlex::try_join(attach).unwrap_or_default());
            }
            Err(said) => complaint = said,
        }
        if !complaint.contains("duplicate session") {
            break;
        }
    }
    Err(refusal!(TerminalFailed, "tmux says: {complaint}"))
}

/// A window of that name after the pane's own, or else a split of the pane. Neither takes the focus.
pub fn beside(
    socket: &Path,
    pane: &Pane,
    window: Option<&AgentName>,
    words: &[String],
) -> Result<(), Refusal> {
    let own =
        ask(socket, &["display-message", "-p", "-t", &pane.id, "#{session_id}:#{window_id}"], "")?;
    let mut arguments = match window {
        Some(name) => vec!["new-window", "-d", "-a", "-t", own.trim(), "-n", name.plain()],
        None => vec!["split-window", "-d", "-h", "-t", &pane.id],
    };
    arguments.extend(words.iter().map(String::as_str));
    ask(socket, &arguments, "")
        .map(drop)
        .map_err(|it| Refusal::new(ErrorCode::TerminalFailed, it.message))
}

impl Reviver for Tmux {
    fn hold_open(&self, pane: &Pane) -> Result<(), Refusal> {
        ask(&self.socket, &["set-option", "-p", "-t", &pane.id, "remain-on-exit", "on"], "")
            .map(drop)
    }

    /// tmux itself refuses a pane whose program still runs.
    fn revive(&self, pane: &Pane, words: &[String]) -> Result<(), Refusal> {
        let id = pane.id.as_str();
        if ask(&self.socket, &["display-message", "-p", "-t", id, "#{pid}"], "")?.trim()
            != self.server.to_string()
        {
            return Err(changed());
        }
        let mut arguments = vec!["respawn-pane", "-t", id];
        arguments.extend(words.iter().map(String::as_str));
        arguments.extend([";", "set-option", "-p", "-u", "-t", id, "remain-on-exit"]);
        ask(&self.socket, &arguments, "").map(drop)
    }
}
