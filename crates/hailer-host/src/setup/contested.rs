//! One entry in a JSON file that running clients keep rewriting, as Claude Code does `~/.claude.json`.
//!
//! The entry is put into whatever the file holds at the last moment, under the lock that the clients take.

use std::fs;
use std::io::ErrorKind;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use serde_json::Value;

use super::json::JsonFile;
use super::{SetupError, disk};

/// Claude Code (2.1.358) takes a lock this old for one that a crash left behind.
const STALE: Duration = Duration::from_secs(10);

#[derive(Debug, Clone)]
pub struct Contested {
    pub pointer: String,
    /// `None` removes it.
    pub entry: Option<Value>,
    /// The file before setup, whose empty containers stay.
    pub original: Option<JsonFile>,
}

impl Contested {
    pub fn edit(&self, file: &mut JsonFile) -> Result<(), SetupError> {
        if let Some(entry) = &self.entry {
            return file.set(&self.pointer, entry);
        }
        file.remove(&self.pointer)?;
        let parent = self.pointer.rsplit_once('/').map_or("", |(parent, _)| parent);
        file.prune(parent, self.original.as_ref())
    }

    pub(super) fn write(&self, path: &Path, target: &Path) -> Result<(), SetupError> {
        fs::create_dir_all(disk::folder(path)).map_err(SetupError::io("write", path))?;
        let _lock = Lock::take(path)?;
        let mut file = JsonFile::read(path)?;
        self.edit(&mut file)?;
        let written = match file.text() {
            // The client will put its keys there, so a new file is private.
            Some(text) => {
                let made = fs::File::options().append(true).create(true).mode(0o600).open(target);
                made.and_then(|_| disk::replace(target, text))
            }
            None => fs::remove_file(target),
        };
        written.map_err(SetupError::io("write", target))
    }
}

/// A folder beside the file.
struct Lock(PathBuf);

impl Lock {
    fn take(file: &Path) -> Result<Self, SetupError> {
        let (mut path, start) = (file.as_os_str().to_owned(), Instant::now());
        path.push(".lock");
        let path = PathBuf::from(path);
        while start.elapsed() < STALE * 2 {
            match fs::create_dir(&path) {
                Ok(()) => return Ok(Self(path)),
                Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
                Err(error) => return Err(SetupError::io("lock", file)(error)),
            }
            let age = path
                .metadata()
                .and_then(|lock| lock.modified())
                .ok()
                .and_then(|at| at.elapsed().ok());
            if age.is_none_or(|age| age < STALE) || fs::remove_dir(&path).is_err() {
                std::thread::sleep(Duration::from_millis(20));
            }
        }
        Err(SetupError::ChangedMeanwhile { path: file.to_owned() })
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        // One that cannot be removed goes stale.
        fs::remove_dir(&self.0).ok();
    }
}
