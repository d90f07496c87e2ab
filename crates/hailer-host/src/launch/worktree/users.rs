//! The processes that work in a folder, whether or not hailer knows them.

use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use hailer_core::Client;

use crate::identity::is_client;
use crate::launch::{SLOW, launcher};
use crate::os::process::port::open_files;
use crate::os::process::{self, Process};
use crate::registry::ADAPTERS;
use crate::setup::Variables;
use crate::terminal::program;

/// How long the helpers of a client that has just been ended may take to follow it.
const LEAVING: Duration = Duration::from_secs(2);

/// Those that are in the folder, have a file of it open, or show a session that works there.
pub(super) fn working_in(folder: &Path) -> io::Result<Vec<Process>> {
    let (folder, start) = (folder.canonicalize()?, Instant::now());
    loop {
        let users = users_now(&folder)?;
        if users.is_empty() || start.elapsed() >= LEAVING {
            return Ok(users);
        }
        std::thread::sleep(Duration::from_millis(100));
    }
}

fn users_now(folder: &Path) -> io::Result<Vec<Process>> {
    let mut paths = if process::has_procfs() { by_procfs()? } else { by_lsof()? };
    let sessions = ADAPTERS.iter().flat_map(|it| it.running(&it.config_dir(&Variables::own())));
    paths.extend(sessions.filter_map(|(_, cwd, it)| Some((it.pid, cwd.canonicalize().ok()?))));
    let inside = paths.into_iter().filter(|(_, path)| path.starts_with(folder));
    let mut pids: Vec<_> = inside.map(|(pid, _)| pid).collect();
    pids.sort_unstable();
    pids.dedup();
    let others = pids.into_iter().filter(|&pid| pid != std::process::id());
    Ok(others.filter_map(Process::find).filter(|it| !it.zombie && !serves_anywhere(it)).collect())
}

/// A client's shared server stays in the folder of whoever started it. It also keeps hailer's MCP server
/// for a while after the session's window has gone.
fn serves_anywhere(process: &Process) -> bool {
    let is_shared = |it: &Process| {
        Client::all().any(|client| is_client(it, client) && launcher(client).is_shared(it))
    };
    let is_mcp = process.name == "hailer" && process.arguments().iter().any(|word| word == "mcp");
    is_shared(process) || (is_mcp && Process::find(process.parent).is_some_and(|it| is_shared(&it)))
}

fn by_procfs() -> io::Result<Vec<(u32, PathBuf)>> {
    let entries = std::fs::read_dir("/proc")?.flatten();
    let pids = entries.filter_map(|entry| entry.file_name().to_str()?.parse::<u32>().ok());
    let paths = |pid| {
        let link = |name| std::fs::read_link(format!("/proc/{pid}/{name}")).ok();
        let own = ["cwd", "exe"].into_iter().filter_map(link);
        own.chain(open_files(pid)).map(|path| (pid, path)).collect::<Vec<_>>()
    };
    Ok(pids.flat_map(paths).collect())
}

fn by_lsof() -> io::Result<Vec<(u32, PathBuf)>> {
    let mut command = Command::new("/usr/sbin/lsof");
    command.args(["-nPw", "-Fpn"]).current_dir("/");
    Ok(lsof_paths(&program::finish(&mut command, &[], SLOW)?.map_err(io::Error::other)?))
}

/// A line that begins with `p` names a process, and each `n` after it one of its paths.
fn lsof_paths(fields: &str) -> Vec<(u32, PathBuf)> {
    let mut pid = None;
    let read = |line: &str| {
        if let Some(number) = line.strip_prefix('p') {
            pid = number.parse().ok();
        }
        Some((pid?, line.strip_prefix('n')?.into()))
    };
    fields.lines().filter_map(read).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn each_of_lsofs_paths_has_its_process() {
        let paths = super::lsof_paths("p7\nfcwd\nn/My Work\np9\nf3\nn/a\n");
        assert_eq!(paths, [(7, "/My Work".into()), (9, "/a".into())]);
    }
}
