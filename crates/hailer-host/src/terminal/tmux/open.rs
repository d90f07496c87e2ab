//! Starting a command in a new pane, or in a dead one. A command of several words goes to no shell.

use std::path::{Path, PathBuf};

use hailer_core::{AgentName, ErrorCode, Refusal, refusal};

use super::{Tmux, ask, server};
use crate::environment::For;
use crate::terminal::kind::Reviver;
use crate::terminal::{Pane, changed, program};

/// A split leaves no pane smaller than this.
const SMALLEST: (u32, u32) = (80, 15);

/// The commands that undo, for one new pane, those of its user's options that would keep hailer from proving it,
/// typing at it alone or closing it. A tmux that is too old for one passes over it.
fn suit_pane(pane: &str) -> Vec<&str> {
    let options =
        [["remain-on-exit", "off"], ["synchronize-panes", "off"], ["allow-set-title", "on"]];
    options
        .into_iter()
        .flat_map(|[name, value]| [";", "set-option", "-pq", "-t", pane, name, value])
        .collect()
}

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
    let tmux = || {
        let mut command = For::Everyone.command("tmux");
        command.arg("-u").args(&socket).current_dir("/");
        command
    };
    let starts_server = program::run(tmux().arg("has-session"), &[])?.is_err();
    let mut complaint = String::new();
    for session in [first.clone()].into_iter().chain((2..20).map(|n| format!("{first}-{n}"))) {
        let (mut command, own) = (tmux(), format!("={session}:"));
        command.args(["new-session", "-d", "-x", "160", "-y", "50", "-s", &session]).args(words);
        // Nobody is attached to it, which must not end it or its server.
        command
            .args([";", "set-option", "-t", &own, "destroy-unattached", "off"])
            .args(suit_pane(&own));
        command.args(
            [";", "set-option", "-s", "exit-unattached", "off"].iter().filter(|_| starts_server),
        );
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

/// A split of the pane, or a window after its own if one is wanted or there is no room. Neither takes the focus.
pub fn beside(
    socket: &Path,
    pane: &Pane,
    window: Option<&AgentName>,
    words: &[String],
) -> Result<(), Refusal> {
    let about = "#{session_id}:#{window_id} #{pane_width} #{pane_height}";
    let said = ask(socket, &["display-message", "-p", "-t", &pane.id, about], "")?;
    let mut said = said.split_whitespace();
    let own = said.next().unwrap_or_default();
    let [wide, high] = [SMALLEST.0, SMALLEST.1]
        .map(|least| said.next().and_then(|it| it.parse().ok()) > Some(2 * least));
    let mut arguments = match window {
        Some(name) => vec!["new-window", "-a", "-t", own, "-n", name.plain()],
        None if wide || high => {
            vec!["split-window", if wide { "-h" } else { "-v" }, "-t", &pane.id]
        }
        None => vec!["new-window", "-a", "-t", own],
    };
    arguments.extend(
        ["-d", "-P", "-F", "#{pane_id}"].into_iter().chain(words.iter().map(String::as_str)),
    );
    let new = ask(socket, &arguments, "")
        .map_err(|it| Refusal::new(ErrorCode::TerminalFailed, it.message))?;
    // If its command has ended already, whoever waits for that says so.
    ask(socket, &suit_pane(new.trim())[1..], "").ok();
    Ok(())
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
