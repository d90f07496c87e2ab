//! This process's ancestors, for when it matters that none of them is out of sight.

use std::path::Path;

use rustix::io::Errno;

use super::{Process, as_pid, has_procfs, procfs};
use crate::variable;

/// Every ancestor, nearest first. `None` if a sandbox or a pid namespace may hide one.
pub fn all_ancestors() -> Option<Vec<Process>> {
    if !has_procfs() {
        let all: Vec<Process> = super::ancestors().collect();
        return all.last().is_some_and(|first| first.pid == 1).then_some(all);
    }
    // `/proc` may be that of an outer pid namespace, so only its own numbers are used.
    let (own, leader) = procfs::own_with_session()?;
    let mut all: Vec<Process> = own.lineage().collect();
    let top = all.last()?;
    let is_whole = match top.parent {
        // A container's shell leads its own session. A command that has only left its pid namespace does not.
        0 => leader != 0,
        hidden => procfs::hides_others() && is_login(hidden, top, leader),
    };
    all.remove(0);
    is_whole.then_some(all)
}

/// With `hidepid`, nobody can read the first process or the ssh server that started their shell.
fn is_login(hidden: u32, child: &Process, leader: u32) -> bool {
    let is_others =
        || as_pid(hidden).map(rustix::process::test_kill_process) == Some(Err(Errno::PERM));
    let is_by_ssh = variable("SSH_TTY").is_some_and(|tty| child.is_on(Path::new(&tty)));
    hidden == 1 || (is_by_ssh && (child.pid == leader || is_others()))
}
