//! Finds the tmux server that a process runs under, and its socket.

use std::path::PathBuf;

use super::Tmux;
use crate::os::process::Process;

/// `TMUX` is inherited far and wide, so it is believed only where it names the server that is an ancestor.
pub fn server_of(process: &Process) -> Option<Tmux> {
    let mut below = Vec::new();
    let server = process.lineage().find_map(|each| {
        if each.name == "tmux" || each.name.starts_with("tmux:") {
            return Some(each);
        }
        below.push(each);
        None
    })?;
    let told = below.iter().rev().find_map(|each| {
        parse_variable(&each.given("TMUX")?).filter(|(_, pid)| *pid == server.pid)
    });
    let told = told.map(|(socket, _)| socket).filter(|socket| socket.is_absolute());
    Some(Tmux { socket: told.unwrap_or_else(|| by_options(&server)), server: server.pid })
}

/// The socket and the server's pid in a value of `TMUX`.
pub(super) fn parse_variable(value: &str) -> Option<(PathBuf, u32)> {
    let mut parts = value.rsplitn(3, ',').skip(1);
    let pid = parts.next()?.parse().ok()?;
    Some((parts.next()?.into(), pid))
}

/// The socket by the server's own command line, for a pane whose environment is cleared or hidden.
pub(super) fn by_options(server: &Process) -> PathBuf {
    let arguments = server.arguments();
    let option = |flag: &str| {
        let place = arguments.iter().position(|argument| argument.starts_with(flag))?;
        let joined = Some(&arguments[place][flag.len()..]).filter(|value| !value.is_empty());
        joined.or_else(|| arguments.get(place + 1).map(String::as_str))
    };
    if let Some(socket) = option("-S") {
        return PathBuf::from(server.given("PWD").unwrap_or_default()).join(socket);
    }
    let folder = PathBuf::from(server.given("TMUX_TMPDIR").unwrap_or_else(|| "/tmp".to_owned()));
    // tmux resolves it too. On macOS, `/tmp` is a link.
    let folder = folder.canonicalize().unwrap_or(folder);
    let user = rustix::process::getuid().as_raw();
    folder.join(format!("tmux-{user}")).join(option("-L").unwrap_or("default"))
}
