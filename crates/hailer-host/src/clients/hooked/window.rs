//! hailer's record of which session each process of a client has, in `hailer/<pid>.json` in the client's folder.
//! A start hook writes it, since commands and MCP servers are told less than a hook is.

use std::io::{self, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use hailer_core::agent::session::{ProcessId, Session};
use hailer_core::agent::status::Liveness;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::os::process::{self, Process};

#[derive(Serialize, Deserialize)]
pub struct Window {
    pub process: ProcessId,
    pub session: String,
    pub cwd: PathBuf,
    pub transcript: Option<PathBuf>,
    /// Where it can be woken, and what lets hailer in there.
    pub socket: Option<PathBuf>,
    pub token: Option<String>,
    /// The words after its program, if the system cannot tell them.
    pub arguments: Option<Vec<String>>,
}

pub(super) fn folder(config_dir: &Path) -> PathBuf {
    config_dir.join("hailer")
}

pub(super) fn read<T: DeserializeOwned>(path: &Path) -> Option<T> {
    serde_json::from_reader(io::BufReader::new(crate::os::file::open(path).ok()?)).ok()
}

/// In one step, and for this user alone.
pub(super) fn write(path: &Path, value: &impl Serialize) -> io::Result<()> {
    let folder = path.parent().ok_or(io::ErrorKind::InvalidInput)?;
    std::fs::DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    file.write_all(&serde_json::to_vec(value)?)?;
    Ok(file.persist(path).map(drop)?)
}

fn file(config_dir: &Path, pid: u32) -> PathBuf {
    folder(config_dir).join(format!("{pid}.json"))
}

fn all(config_dir: &Path) -> impl Iterator<Item = Window> + use<> {
    let files = std::fs::read_dir(folder(config_dir)).into_iter().flatten().flatten();
    let files =
        files.map(|file| file.path()).filter(|it| it.extension().is_some_and(|it| it == "json"));
    files.filter_map(|path| read(&path))
}

impl Window {
    pub fn live_process(&self) -> Option<Process> {
        Process::find(self.process.pid).filter(|it| it.id() == self.process && !it.zombie)
    }

    pub fn in_process(config_dir: &Path, process: &Process) -> Option<Self> {
        read::<Self>(&file(config_dir, process.pid)).filter(|it| it.process == process.id())
    }

    /// That of the session's process, while that lives and has not gone on to another conversation.
    pub fn of(session: &Session) -> Option<Self> {
        let window = read::<Self>(&file(&session.client_dir, session.process.as_ref()?.pid))?;
        (window.session == session.key.id && window.live_process().is_some()).then_some(window)
    }

    pub(super) fn live(config_dir: &Path) -> impl Iterator<Item = (Self, Process)> + use<> {
        all(config_dir).filter_map(|window| window.live_process().map(|process| (window, process)))
    }

    /// It also clears away the records that crashes have left.
    pub(super) fn keep(&self, config_dir: &Path) -> io::Result<()> {
        for dead in all(config_dir).filter(|it| process::liveness(&it.process) == Liveness::Gone) {
            dead.forget(config_dir);
        }
        write(&file(config_dir, self.process.pid), self)
    }

    /// A record that stays does no harm: it names a process that is gone.
    pub(super) fn forget(&self, config_dir: &Path) {
        super::dialog::forget(config_dir, &self.session);
        std::fs::remove_file(file(config_dir, self.process.pid)).ok();
    }
}
