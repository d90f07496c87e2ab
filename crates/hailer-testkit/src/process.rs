//! Processes known by pid and start time, so that a reused pid is never signalled.

use std::fs;
use std::process::Command;

use rustix::process::{Pid, Signal, kill_process};

use crate::wait::{PATIENCE, poll};

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Process {
    pub pid: u32,
    /// In the form of Claude Code's `procStart`.
    pub start: String,
}

impl Process {
    /// The live process with this pid. A zombie is not one.
    pub fn find(pid: u32) -> Option<Self> {
        let (state, start) = if cfg!(target_os = "linux") {
            let mut fields = stat(pid)?.into_iter();
            (fields.next()?, fields.nth(18)?)
        } else {
            let line = ps(&["-o", "state=,lstart=", "-p", &pid.to_string()]);
            let (state, start) = line.trim().split_once(' ')?;
            (state.to_owned(), start.trim().to_owned())
        };
        (!state.starts_with('Z')).then_some(Self { pid, start })
    }

    pub fn is_alive(&self) -> bool {
        Self::find(self.pid).as_ref() == Some(self)
    }

    /// Whether it was still there to be signalled.
    pub fn signal(&self, signal: Signal) -> bool {
        let pid = i32::try_from(self.pid).ok().and_then(Pid::from_raw);
        self.is_alive() && pid.is_some_and(|pid| kill_process(pid, signal).is_ok())
    }
}

/// Kills these processes and their descendants, and waits until they are gone.
pub(crate) fn kill_trees(roots: &[Process]) {
    // Each generation is stopped before its children are listed, so that none forks out of sight.
    let mut doomed = Vec::new();
    let mut generation = roots.to_vec();
    loop {
        generation.retain(|process| !doomed.contains(process) && process.signal(Signal::STOP));
        if generation.is_empty() {
            break;
        }
        let children = parents()
            .into_iter()
            .filter(|(_, parent)| generation.iter().any(|process| process.pid == *parent))
            .filter_map(|(pid, _)| Process::find(pid))
            .collect();
        doomed.extend(std::mem::replace(&mut generation, children));
    }
    for process in doomed.iter().rev() {
        process.signal(Signal::KILL);
    }
    if poll(PATIENCE, || (!doomed.iter().any(Process::is_alive)).then_some(())).is_none() {
        eprintln!("one of these outlived SIGKILL: {doomed:?}");
    }
}

/// Every pid with its parent's.
fn parents() -> Vec<(u32, u32)> {
    if cfg!(target_os = "linux") {
        let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
        let pids = entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok());
        return pids.filter_map(|pid| Some((pid, stat(pid)?.get(1)?.parse().ok()?))).collect();
    }
    let pair = |line: &str| {
        let (pid, parent) = line.trim().split_once(' ')?;
        Some((pid.parse().ok()?, parent.trim().parse().ok()?))
    };
    ps(&["-axo", "pid=,ppid="]).lines().filter_map(pair).collect()
}

/// The fields of `/proc/PID/stat` that follow the command's name.
fn stat(pid: u32) -> Option<Vec<String>> {
    let line = fs::read(format!("/proc/{pid}/stat")).ok()?;
    let line = String::from_utf8_lossy(&line);
    Some(line.rsplit_once(')')?.1.split_whitespace().map(str::to_owned).collect())
}

fn ps(args: &[&str]) -> String {
    let output = Command::new("/bin/ps").args(args).env("LC_ALL", "C").env("TZ", "UTC").output();
    String::from_utf8_lossy(&output.expect("run ps").stdout).into_owned()
}
