//! The people at the user's tmux servers: when they last pressed a key, and a line in their status bar.

use std::path::PathBuf;

use hailer_core::Timestamp;
use hailer_core::text::excerpt;

use super::{Tmux, ask, server};
use crate::os::process;
use crate::variable;

/// The sockets of the servers that were started for this home folder.
fn sockets() -> Vec<PathBuf> {
    let home = variable("HOME");
    let is_server = |name: &str| name == "tmux" || name.starts_with("tmux: server");
    let servers = process::own().into_iter().filter(|it| is_server(&it.name));
    let mut sockets: Vec<_> =
        servers.filter(|it| it.given("HOME") == home).map(|it| server::by_options(&it)).collect();
    sockets.sort();
    sockets.dedup();
    sockets
}

/// A client's activity is its keys and its attaching: not a pane's output, nor `send-keys` or a paste.
/// A session keeps that time once its client has left. A control client is a program's.
const LISTING: [&str; 7] = [
    "list-clients",
    "-F",
    "#{?client_control_mode,,#{client_activity}}",
    ";",
    "list-sessions",
    "-F",
    "#{?session_attached,,#{?session_last_attached,#{session_activity},}}",
];

pub fn last_key() -> Option<Timestamp> {
    let listings = sockets().into_iter().filter_map(|socket| ask(&socket, &LISTING, "").ok());
    let seconds = listings.collect::<String>().lines().filter_map(|line| line.parse().ok()).max();
    Timestamp::from_second(seconds?).ok()
}

/// True if the process runs under a tmux server to which somebody is attached.
pub fn is_attended(process: &process::Process) -> bool {
    let Some(Tmux { socket, .. }) = server::server_of(process) else {
        return false;
    };
    ask(&socket, &["list-clients"], "").is_ok_and(|clients| !clients.trim().is_empty())
}

/// Shows a line to every attached client. False if there is none.
pub fn announce(text: &str) -> bool {
    // tmux expands `#` and `%`, even in quotes.
    let line = excerpt(text, 200).replace('#', "##").replace('%', "%%").replace('\'', r#"'"'"'"#);
    let mut shown = false;
    for socket in sockets() {
        let people = ["list-clients", "-F", "#{?client_control_mode,,#{client_name}}"];
        for client in ask(&socket, &people, "").unwrap_or_default().split_whitespace() {
            // By stdin, since every user can read a command line.
            let command = format!("display-message -d 15000 -c '{client}' ' {line} '\n");
            shown |= ask(&socket, &["source-file", "-"], &command).is_ok();
        }
    }
    shown
}
