//! Finds the process that listens on a loopback port: by `/proc` where there is one, else by `lsof`.

use std::path::PathBuf;
use std::process::{Command, Output, Stdio};

use super::{Process, has_procfs};

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Listener {
    Process(Process),
    Nobody,
    /// It cannot be told from here.
    Unseen,
}

/// Only processes that are `likely` have their descriptors searched.
pub fn listener(port: u16, likely: impl Fn(&Process) -> bool) -> Listener {
    if !has_procfs() {
        return by_lsof(port);
    }
    let Ok(table) = std::fs::read_to_string("/proc/net/tcp") else {
        return Listener::Unseen;
    };
    let Some(inode) = listening_inode(&table, port) else {
        return Listener::Nobody;
    };
    let socket = PathBuf::from(format!("socket:[{inode}]"));
    let entries = std::fs::read_dir("/proc").into_iter().flatten().flatten();
    let pids = entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok());
    pids.filter_map(Process::find)
        .find(|process| likely(process) && open_files(process.pid).contains(&socket))
        .map_or(Listener::Unseen, Listener::Process)
}

/// What a process has open.
pub fn open_files(pid: u32) -> Vec<PathBuf> {
    if !has_procfs() {
        let output = lsof(&["-Fn", "-p", &pid.to_string()]);
        return output.map(|output| names(&output.stdout)).unwrap_or_default();
    }
    let entries = std::fs::read_dir(format!("/proc/{pid}/fd")).into_iter().flatten().flatten();
    entries.filter_map(|entry| entry.path().read_link().ok()).collect()
}

fn listening_inode(table: &str, port: u16) -> Option<&str> {
    const LISTENING: &str = "0A";
    let ending = format!(":{port:04X}");
    table.lines().find_map(|line| match line.split_whitespace().collect::<Vec<_>>()[..] {
        [_, local, _, LISTENING, _, _, _, _, _, inode, ..] if local.ends_with(&ending) => {
            Some(inode)
        }
        _ => None,
    })
}

fn lsof(options: &[&str]) -> std::io::Result<Output> {
    Command::new("/usr/sbin/lsof").arg("-nPbw").args(options).stdin(Stdio::null()).output()
}

/// With `-F`, lsof prints one field a line, after a letter that says which.
fn names(fields: &[u8]) -> Vec<PathBuf> {
    let fields = String::from_utf8_lossy(fields);
    fields.lines().filter_map(|line| line.strip_prefix('n')).map(PathBuf::from).collect()
}

fn by_lsof(port: u16) -> Listener {
    let Ok(output) = lsof(&["-t", &format!("-iTCP:{port}"), "-sTCP:LISTEN"]) else {
        return Listener::Unseen;
    };
    match String::from_utf8_lossy(&output.stdout).lines().next() {
        Some(pid) => {
            pid.parse().ok().and_then(Process::find).map_or(Listener::Unseen, Listener::Process)
        }
        None if output.stderr.is_empty() => Listener::Nobody,
        None => Listener::Unseen,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_port_leads_to_the_process_that_listens_on_it() {
        let socket = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        let port = socket.local_addr().unwrap().port();
        let me = Process::find(std::process::id()).unwrap();
        assert_eq!(listener(port, |process| *process == me), Listener::Process(me));
    }

    #[test]
    fn the_names_are_picked_from_lsofs_fields() {
        let fields = b"p71\nfcwd\nn/Users/me\nf9\nn/My Codex/a.lock\n";
        assert_eq!(names(fields), ["/Users/me", "/My Codex/a.lock"].map(PathBuf::from));
    }

    #[test]
    fn a_connection_that_lingers_is_no_listener() {
        let row = |state| format!("0: 0100007F:AF61 00000000:0000 {state} 0:0 00:0 0 0 0 147490 1");
        assert_eq!(listening_inode(&row("0A"), 0xAF61), Some("147490"));
        assert_eq!(listening_inode(&row("06"), 0xAF61), None);
    }
}
