//! Which agent has edited which file, kept in files so that a hook need not open the store.
//!
//! `edits/CHECKOUT/AGENT.CLIENT-SESSION` has a line of JSON for each edit. So one look at a folder tells a hook
//! whether its agent is alone in a checkout. hailer runs git where these files say, so they lie outside `mail/`.

use std::io::{self, Read, Seek, SeekFrom, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use hailer_core::agent::session::SessionKey;
use hailer_core::text::hex;
use hailer_core::{Refusal, Timestamp};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::lock::Lock;
use super::{Home, fault, make_one_folder};

const LOCK_WAIT: Duration = Duration::from_millis(500);
const EDITS: &str = "edits";
const REFUSED: &str = "refused";
const SAVED: &str = "saved";

/// An edit, taken down before it is made.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Edit {
    pub path: PathBuf,
    pub at: Timestamp,
    /// The file's time and size, if it was there.
    before: Option<(i64, i64, u64)>,
    /// Its agent has been told of the others who have edited the file.
    pub told: bool,
}

fn state_of(path: &Path) -> Option<(i64, i64, u64)> {
    path.metadata().ok().map(|file| (file.mtime(), file.mtime_nsec(), file.len()))
}

impl Edit {
    pub fn of(path: &Path, at: Timestamp, told: bool) -> Self {
        Self { path: path.to_owned(), at, before: state_of(path), told }
    }

    /// False while it waits at a dialog, or if it was refused there.
    pub fn is_made(&self) -> bool {
        self.before != state_of(&self.path)
    }
}

/// One session's edits in one checkout.
#[derive(Debug, Clone)]
pub struct EditLog {
    pub agent: i64,
    path: PathBuf,
}

/// A command that was refused, and runs if it is given again.
#[derive(Debug, Serialize, Deserialize)]
pub struct Refused {
    pub at: Timestamp,
    /// The client's id for the latest such call.
    pub call: Option<String>,
    pub has_run: bool,
}

fn short_hash(bytes: &[u8]) -> String {
    hex(&Sha256::digest(bytes)[..10])
}

fn key_of(top: &Path) -> String {
    short_hash(top.as_os_str().as_encoded_bytes())
}

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    std::fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}

fn logs_in(folder: &Path) -> Vec<EditLog> {
    let log =
        |path: PathBuf| Some(EditLog { agent: path.file_stem()?.to_str()?.parse().ok()?, path });
    entries(folder).filter_map(log).collect()
}

fn parse(bytes: &[u8]) -> Vec<Edit> {
    bytes
        .split(|&byte| byte == b'\n')
        .filter_map(|line| serde_json::from_slice(line).ok())
        .collect()
}

fn write(mut file: &std::fs::File, edits: &[Edit]) -> io::Result<()> {
    let mut lines = Vec::new();
    for edit in edits {
        // The break comes first, so that a line that was cut short spoils no other.
        lines.push(b'\n');
        serde_json::to_writer(&mut lines, edit)?;
    }
    file.seek(SeekFrom::End(0))?;
    file.write_all(&lines)
}

impl EditLog {
    pub fn is_of(&self, key: &SessionKey) -> bool {
        self.path.extension().is_some_and(|it| *it == *format!("{}-{}", key.client, key.id))
    }

    pub fn is_in(&self, top: &Path) -> bool {
        self.path.parent().is_some_and(|folder| folder.ends_with(key_of(top)))
    }

    pub fn read(&self) -> Vec<Edit> {
        parse(&std::fs::read(&self.path).unwrap_or_default())
    }

    fn locked(&self, change: impl FnOnce(&std::fs::File) -> io::Result<()>) -> Result<(), Refusal> {
        let changed = loop {
            match Lock::take(&self.path, LOCK_WAIT)? {
                Some(lock) if lock.still_counts() => break change(lock.file()),
                Some(_) => {}
                None => break Err(io::ErrorKind::TimedOut.into()),
            }
        };
        changed.map_err(|error| fault("write", &self.path, &error))
    }

    pub fn add(&self, edit: Edit) -> Result<(), Refusal> {
        self.locked(|file| write(file, &[edit]))
    }

    /// Takes those edits out. A log goes with its last edit.
    pub fn forget(&self, ended: &[Edit]) -> Result<(), Refusal> {
        self.locked(|mut file| {
            let mut bytes = Vec::new();
            file.read_to_end(&mut bytes)?;
            let kept: Vec<_> = parse(&bytes).into_iter().filter(|it| !ended.contains(it)).collect();
            if kept.is_empty() {
                return std::fs::remove_file(&self.path);
            }
            // Readers take no lock, so the log is replaced in one step.
            let draft = tempfile::NamedTempFile::new_in(self.path.with_file_name(""))?;
            write(draft.as_file(), &kept)?;
            Ok(draft.persist(&self.path).map(drop)?)
        })
    }
}

impl Home {
    /// The logs of the checkout whose top folder that is.
    pub fn edit_logs(&self, top: &Path) -> Vec<EditLog> {
        logs_in(&self.root.join(EDITS).join(key_of(top)))
    }

    /// The logs of every checkout.
    pub fn all_edit_logs(&self) -> Vec<EditLog> {
        entries(&self.root.join(EDITS)).flat_map(|folder| logs_in(&folder)).collect()
    }

    pub fn edit_log(&self, top: &Path, agent: i64, key: &SessionKey) -> Result<EditLog, Refusal> {
        let folder = self.root.join(EDITS);
        make_one_folder(&folder).map_err(|error| fault("create", &folder, &error))?;
        Ok(EditLog {
            agent,
            path: folder.join(format!("{}/{agent}.{}-{}", key_of(top), key.client, key.id)),
        })
    }

    /// Decides on a command by what became of it last time, and keeps the decision. A hook may be set up twice,
    /// so no two decide at once.
    pub fn decide_on_command<T>(
        &self,
        key: &SessionKey,
        command: &str,
        decide: impl FnOnce(Option<Refused>) -> (Refused, T),
    ) -> Result<T, Refusal> {
        let _lock = Lock::take(&self.root.join(REFUSED).join(".lock"), LOCK_WAIT)?;
        let file = self
            .root
            .join(REFUSED)
            .join(short_hash(format!("{} {}", key.id, command.trim()).as_bytes()));
        let (refused, decision) = decide(self.read_json(&file));
        self.write_json(&file, &refused).map(|()| decision)
    }

    pub fn forget_refused_before(&self, time: Timestamp) -> Result<(), Refusal> {
        let is_old = |file: &PathBuf| {
            !file.ends_with(".lock")
                && self.read_json::<Refused>(file).is_none_or(|it| it.at < time)
        };
        entries(&self.root.join(REFUSED))
            .filter(is_old)
            .try_for_each(|it| self.remove_file(&it).map(drop))
    }

    /// The checkouts in which hailer has saved a working tree.
    pub fn checkouts_with_saves(&self) -> Vec<PathBuf> {
        entries(&self.root.join(SAVED)).filter_map(|file| self.read_json(&file)).collect()
    }

    pub fn set_has_saves(&self, top: &Path, has: bool) -> Result<(), Refusal> {
        let file = self.root.join(SAVED).join(key_of(top));
        if has { self.write_json(&file, &top) } else { self.remove_file(&file).map(drop) }
    }
}
