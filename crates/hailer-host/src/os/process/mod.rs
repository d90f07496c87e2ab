//! Facts about other processes: from `/proc` where there is one, else from `sysctl`.

mod origin;
pub mod port;
mod procfs;
mod sysctl;

use super::survey;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::sync::LazyLock;

use hailer_core::agent::session::ProcessId;
use hailer_core::agent::status::Liveness;
pub use origin::all_ancestors;
use rustix::io::Errno;
use rustix::process::{Pid, Signal};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Process {
    pub pid: u32,
    pub parent: u32,
    /// When it started, written as Claude Code writes it in its session record.
    pub start: String,
    /// The name of its program.
    pub name: String,
    /// It has ended, and its parent has yet to notice.
    pub zombie: bool,
    /// It is stopped, as by Ctrl-Z.
    pub suspended: bool,
    /// The device number of its controlling terminal.
    pub tty: Option<u64>,
    /// Keys typed on that terminal reach it: it is in the foreground, and is not suspended.
    pub foreground: bool,
}

pub fn has_procfs() -> bool {
    static HAS: LazyLock<bool> = LazyLock::new(|| Path::new("/proc/self/stat").exists());
    *HAS
}

fn device(tty: &Path) -> Option<u64> {
    tty.metadata().ok().map(|file| file.rdev())
}

/// The pid namespace that this process sees.
fn namespace() -> &'static str {
    static OWN: LazyLock<String> = LazyLock::new(|| {
        std::fs::read_link("/proc/self/ns/pid")
            .map(|link| link.display().to_string())
            .unwrap_or_default()
    });
    &OWN
}

fn as_pid(pid: u32) -> Option<Pid> {
    Pid::from_raw(i32::try_from(pid).ok()?)
}

impl Process {
    pub fn find(pid: u32) -> Option<Self> {
        if has_procfs() { procfs::process(pid) } else { sysctl::process(pid) }
    }

    pub fn id(&self) -> ProcessId {
        ProcessId { pid: self.pid, start: self.start.clone(), namespace: namespace().to_owned() }
    }

    /// Its command line.
    pub fn arguments(&self) -> Vec<String> {
        let by_sysctl = || Some(sysctl::words(self.pid)?.0);
        if has_procfs() { procfs::list(self.pid, "cmdline") } else { by_sysctl() }
            .unwrap_or_default()
    }

    /// Whether it was started with that value in its environment; `None` if that cannot be read.
    pub fn was_given(&self, name: &str, value: &str) -> Option<bool> {
        Some(self.environment()?.contains(&format!("{name}={value}")))
    }

    /// How long ago its terminal was last read from, where the system tells.
    pub fn since_last_key(&self) -> Option<std::time::Duration> {
        let input = std::fs::metadata(format!("/proc/{}/fd/0", self.pid))
            .ok()
            .filter(|_| self.tty.is_some())?;
        Some(input.accessed().ok()?.elapsed().unwrap_or_default())
    }

    /// Its working folder, or where there is no `/proc`, the one in which a shell started it.
    pub fn folder(&self) -> Option<std::path::PathBuf> {
        let link = std::fs::read_link(format!("/proc/{}/cwd", self.pid));
        link.ok().or_else(|| Path::new(&self.given("PWD")?).canonicalize().ok())
    }

    /// The value that a variable had when it started.
    pub fn given(&self, name: &str) -> Option<String> {
        let value = |entry: &String| Some(entry.strip_prefix(name)?.strip_prefix('=')?.to_owned());
        self.environment()?.iter().find_map(value)
    }

    /// The `NAME=value` entries that it was started with. macOS hides those of its own shells.
    pub fn environment(&self) -> Option<Vec<String>> {
        let by_sysctl = || Some(sysctl::words(self.pid)?.1);
        if has_procfs() { procfs::list(self.pid, "environ") } else { by_sysctl() }
            .filter(|entries| !entries.is_empty())
    }

    /// True if that is its controlling terminal.
    pub fn is_on(&self, tty: &Path) -> bool {
        self.tty.is_some() && self.tty == device(tty)
    }

    /// Itself, its parent, and so on.
    pub fn lineage(&self) -> impl Iterator<Item = Self> + use<> {
        let parent = |child: &Self| Self::find(child.parent).filter(|_| child.pid > 1);
        std::iter::successors(Some(self.clone()), parent).take(128)
    }
}

/// The process group of a process.
// Not rustix's: that one panics at the 0 which stands for a group in another pid namespace.
pub fn group(pid: u32) -> Option<i32> {
    let pid = nix::unistd::Pid::from_raw(pid.try_into().ok().filter(|&it| it > 0)?);
    Some(nix::unistd::getpgid(Some(pid)).ok()?.as_raw())
}

/// Whether a process leads a session of its own; `None` if it is gone.
pub fn leads_session(pid: u32) -> Option<bool> {
    let pid = nix::unistd::Pid::from_raw(pid.try_into().ok()?);
    Some(nix::unistd::getsid(Some(pid)).ok()? == pid)
}

/// The parent of this process, its parent, and so on.
pub fn ancestors() -> impl Iterator<Item = Process> {
    let parent = Process::find(std::os::unix::process::parent_id());
    parent.into_iter().flat_map(|parent| parent.lineage())
}

/// This user's processes.
pub fn own() -> Vec<Process> {
    survey::once("processes", || if has_procfs() { procfs::own() } else { sysctl::own() }).to_vec()
}

/// This user's processes that are in the foreground of a terminal.
pub fn in_foreground() -> Vec<Process> {
    own().into_iter().filter(|process| process.foreground).collect()
}

/// A process is gone only if the system says that its pid is free or is another's.
pub fn liveness(id: &ProcessId) -> Liveness {
    let Some(pid) = as_pid(id.pid).filter(|_| id.namespace == namespace()) else {
        return Liveness::Unseen;
    };
    match Process::find(id.pid) {
        Some(process) if process.start == id.start && !process.zombie => Liveness::Alive,
        Some(_) => Liveness::Gone,
        None => of_unlisted(rustix::process::test_kill_process(pid)),
    }
}

/// What signal 0 says of a process that is not listed. A sandbox refuses the signal, which proves nothing.
fn of_unlisted(probe: Result<(), Errno>) -> Liveness {
    if probe == Err(Errno::SRCH) { Liveness::Gone } else { Liveness::Unseen }
}

/// A descriptor that becomes readable when the process ends. Only Linux has one.
pub fn death(id: &ProcessId) -> Option<std::os::fd::OwnedFd> {
    #[cfg(target_os = "linux")]
    let descriptor =
        rustix::process::pidfd_open(as_pid(id.pid)?, rustix::process::PidfdFlags::empty()).ok();
    #[cfg(not(target_os = "linux"))]
    let descriptor = None;
    descriptor.filter(|_| liveness(id) == Liveness::Alive)
}

/// Signals the process, if it is still the same one.
pub fn signal(id: &ProcessId, signal: Signal) -> std::io::Result<()> {
    match as_pid(id.pid).filter(|_| liveness(id) == Liveness::Alive) {
        Some(pid) => Ok(rustix::process::kill_process(pid, signal)?),
        None => Err(Errno::SRCH.into()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_refused_signal_is_no_proof_of_death() {
        assert_eq!(of_unlisted(Err(Errno::PERM)), Liveness::Unseen);
    }

    #[test]
    fn a_process_is_known_by_pid_start_and_namespace() {
        let mut child = std::process::Command::new("sleep").arg("60").spawn().unwrap();
        let id = Process::find(child.id()).unwrap().id();
        assert_eq!(liveness(&id), Liveness::Alive);
        assert_eq!(liveness(&ProcessId { start: "1".into(), ..id.clone() }), Liveness::Gone);
        child.kill().unwrap();
        child.wait().unwrap();
        assert_eq!(liveness(&id), Liveness::Gone);
        assert_eq!(liveness(&ProcessId { namespace: "pid:[1]".into(), ..id }), Liveness::Unseen);
    }
}
