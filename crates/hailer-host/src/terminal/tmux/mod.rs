//! tmux (3.2 or later), on any socket.

mod clients;
mod open;
mod server;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, SystemTime};

pub use clients::{announce, is_attended, last_key};
use hailer_core::wake::typing::Key;
use hailer_core::{AgentName, Refusal, refusal};
pub(super) use open::{inherited_socket, open_session};
use serde::{Deserialize, Serialize};
pub(super) use server::server_of;

use super::kind::{Reviver, Terminal};
use super::{Host, Input, Pane, Screen, View, changed, program, unlocated};
use crate::environment::For;

/// The title comes last, since it may hold anything.
const LISTING: &str = "#{pid}|#{pane_id}|#{pane_tty}|#{pane_dead}|#{pane_in_mode}|#{pane_input_off}|\
                       #{pane_synchronized}|#{pane_current_command}|#{pane_title}";

/// One tmux server.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tmux {
    pub socket: PathBuf,
    /// A restarted server has the same socket and pane ids, but another pid.
    pub server: u32,
}

fn client(mut command: Command, socket: &Path) -> Command {
    // `-N` never starts a server; without `-u`, a daemon that has no locale would get `_` for each glyph.
    command.args(["-N", "-u", "-S"]).arg(socket);
    command
}

fn ask(socket: &Path, arguments: &[&str], input: &str) -> Result<String, Refusal> {
    let mut command = client(For::Everyone.command("tmux"), socket);
    program::run(command.args(arguments), input.as_bytes())?
        .map_err(|complaint| unlocated(format!("tmux says: {complaint}")))
}

impl Terminal for Tmux {
    fn panes(&self) -> Result<Vec<Pane>, Refusal> {
        let listing = ask(&self.socket, &["list-panes", "-a", "-F", LISTING], "")?;
        let mut panes: Vec<Pane> = listing.lines().filter_map(|line| parse(self, line)).collect();
        // A window that is linked into several sessions is listed once for each.
        panes.sort_by(|one, other| one.id.cmp(&other.id));
        panes.dedup_by(|one, other| one.id == other.id);
        Ok(panes)
    }

    fn label(&self, pane: &Pane) -> String {
        format!("tmux {}", pane.id)
    }

    fn describe(&self, pane: &Pane) -> String {
        format!("tmux pane {} on {}", pane.id, self.socket.display())
    }

    fn view(&self, pane: &Pane, history: usize) -> Result<View, Refusal> {
        let (id, start) = (pane.id.as_str(), format!("-{}", history.min(100_000)));
        let commands = [
            &["list-clients", "-F", "#{pane_id} #{client_activity}"][..],
            &["display-message", "-p", "-t", id, "#{pid}#{pane_tty}: #{cursor_x} #{cursor_y}"],
            &["capture-pane", "-p", "-e", "-t", id, "-S", &start],
        ];
        let printed = ask(&self.socket, &commands.join(&";"), "")?;
        // Another server's pane of the same id is not this one.
        let own = format!("{}{}: ", self.server, pane.tty.display());
        let (clients, rest) = printed.split_once(&own).ok_or_else(changed)?;
        let (cursor, captured) = rest.split_once('\n').ok_or_else(changed)?;
        let cursor = cursor.split_once(' ').and_then(|(x, y)| x.parse().ok().zip(y.parse().ok()));
        // Each client is listed with the pane that its keys go to.
        let here = clients.lines().filter_map(|line| line.strip_prefix(id)?.strip_prefix(' '));
        let last_key =
            here.filter_map(|seconds| seconds.parse::<u32>().ok()).max().map(|seconds| {
                // tmux rounds the time down.
                let latest = SystemTime::UNIX_EPOCH + Duration::from_secs(u64::from(seconds) + 1);
                latest.elapsed().unwrap_or_default()
            });
        Ok(View { screen: Screen::parse(captured, cursor.filter(|_| history == 0)), last_key })
    }

    /// The server checks and writes in one command, so no other command can come between the two.
    fn write(&self, pane: &Pane, input: Input, mark: Option<&str>) -> Result<(), Refusal> {
        let (id, condition) = (pane.id.as_str(), unchanged(self.server, pane, mark));
        let printed = match input {
            Input::Key(key, times) => {
                let press = format!("send-keys -t {id} -N {times} {} ; display -p done", name(key));
                ask(&self.socket, &["if-shell", "-F", "-t", id, &condition, &press], "")?
            }
            // The text goes by stdin, so that tmux never parses it.
            Input::Text(text) | Input::Plain(text) => {
                let bracketed = if matches!(input, Input::Text(_)) { "-p" } else { "" };
                let buffer = format!("hailer-{}-{}", std::process::id(), &id[1..]);
                let paste =
                    format!("paste-buffer {bracketed} -d -b {buffer} -t {id} ; display -p done");
                let discard = format!("delete-buffer -b {buffer}");
                let commands = [
                    &["load-buffer", "-b", &buffer, "-"][..],
                    &["if-shell", "-F", "-t", id, &condition, &paste, &discard],
                ];
                ask(&self.socket, &commands.join(&";"), text)?
            }
        };
        if printed.trim() == "done" { Ok(()) } else { Err(changed()) }
    }

    fn attach(&self, pane: &Pane) -> Result<(), Refusal> {
        let id = pane.id.as_str();
        let inside = crate::variable("TMUX")
            .and_then(|value| server::parse_variable(&value))
            .is_some_and(|(_, pid)| pid == self.server);
        // This client is the person's own, and needs their terminal.
        let mut command = client(Command::new("tmux"), &self.socket);
        command.args(["select-window", "-t", id, ";", "select-pane", "-t", id, ";"]);
        if inside {
            command.args(["switch-client", "-t", id]);
        } else {
            command.args(["attach-session", "-t", id]).env_remove("TMUX");
        }
        match command.status() {
            Ok(status) if status.success() => Ok(()),
            _ => Err(refusal!(TerminalFailed, "tmux did not attach to {pane}")
                .hint(format!("try: tmux -S {} attach -t {id}", self.socket.display()))),
        }
    }

    fn open_beside(
        &self,
        pane: &Pane,
        tab: Option<&AgentName>,
        words: &[String],
    ) -> Result<(), Refusal> {
        open::beside(&self.socket, pane, tab, words)
    }

    fn reviver(&self) -> Option<&dyn Reviver> {
        Some(self)
    }
}

fn parse(tmux: &Tmux, line: &str) -> Option<Pane> {
    let fields: Vec<&str> = line.splitn(9, '|').collect();
    let &[pid, id, tty, dead, in_mode, input_off, synchronized, command, title] = &fields[..]
    else {
        return None;
    };
    let is_id = id.strip_prefix('%').is_some_and(|number| number.parse::<u32>().is_ok());
    let obstacles = [
        (in_mode != "0", "its pane is in copy mode"),
        (input_off == "1", "its pane's input is turned off"),
        (synchronized == "1", "its window has synchronize-panes on"),
    ];
    // A dead pane keeps the name of a tty that may be another's by now.
    (pid == tmux.server.to_string() && is_id && is_plain(tty) && dead != "1").then(|| Pane {
        host: Host::Tmux(tmux.clone()),
        id: id.to_owned(),
        tty: tty.into(),
        title: title.to_owned(),
        obstacle: obstacles.iter().find(|(holds, _)| *holds).map(|(_, why)| *why),
        command: command.to_owned(),
    })
}

/// True for a word that means only itself in a tmux format.
fn is_plain(word: &str) -> bool {
    !word.is_empty() && word.chars().all(|c| c.is_ascii_alphanumeric() || "/._-".contains(c))
}

/// A format that is true while the pane is as it was listed.
fn unchanged(server: u32, pane: &Pane, mark: Option<&str>) -> String {
    let (id, tty) = (&pane.id, pane.tty.display());
    let flags = "#{pane_dead}#{pane_in_mode}#{pane_input_off}#{pane_synchronized}";
    let mut now = format!("#{{pid}} #{{pane_id}} #{{pane_tty}} {flags}");
    let mut then = format!("{server} {id} {tty} 0000");
    if is_plain(&pane.command) {
        now += " #{pane_current_command}";
        then += &format!(" {}", pane.command);
    }
    if let Some(mark) = mark.filter(|mark| is_plain(mark)) {
        now += &format!(" #{{m:*{mark}*,#{{pane_title}}}}");
        then += " 1";
    }
    format!("#{{==:{now},{then}}}")
}

fn name(key: Key) -> String {
    match key {
        Key::ShiftTab => "BTab".to_owned(),
        Key::Backspace => "BSpace".to_owned(),
        // tmux reads the names of the rest in any case.
        _ => key.as_str().replace("ctrl-", "C-"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_dead_pane_and_another_servers_pane_are_not_listed() {
        let read = |line| parse(&Tmux { socket: "/s".into(), server: 7 }, line);
        assert_eq!(read("7|%1|/dev/pts/1|0|0|0|0|claude|a | b").unwrap().title, "a | b");
        assert_eq!(read("7|%1|/dev/pts/1|1|0|0|0|claude|a"), None);
        assert_eq!(read("8|%1|/dev/pts/1|0|0|0|0|claude|a"), None);
    }
}
