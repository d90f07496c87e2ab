//! Numbered copies of each file as it was before a change. None is ever overwritten.

use std::fs::DirBuilder;
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};

use super::disk;

/// A folder of backups, named like `settings.json.<hash of its path>.<number>`.
#[derive(Debug, Clone)]
pub struct Backups {
    dir: PathBuf,
}

impl Backups {
    pub fn new(dir: PathBuf) -> Self {
        Self { dir }
    }

    pub fn folder(&self) -> &Path {
        &self.dir
    }

    /// The earlier texts of `file` that can still be read, newest first.
    pub fn history(&self, file: &Path) -> impl Iterator<Item = String> {
        let numbers = self.numbers(file).into_iter().rev();
        numbers.filter_map(move |number| disk::read_text(&self.path(file, number)).ok().flatten())
    }

    /// Where `text` is to be kept: the newest backup if that holds it already, else a new one.
    pub(super) fn place_for(&self, file: &Path, text: &str) -> PathBuf {
        let newest = self.numbers(file).pop().unwrap_or(0);
        let path = self.path(file, newest);
        if holds(&path, text) { path } else { self.path(file, u64::saturating_add(newest, 1)) }
    }

    /// The place for something else that is kept of `file`.
    pub(super) fn beside(&self, file: &Path, what: &str) -> PathBuf {
        self.dir.join(format!("{}{what}", stem(file)))
    }

    fn numbers(&self, file: &Path) -> Vec<u64> {
        let stem = stem(file);
        let entries = self.dir.read_dir().into_iter().flatten().flatten();
        let mut numbers: Vec<u64> = entries
            .filter_map(|entry| entry.file_name().to_str()?.strip_prefix(&stem)?.parse().ok())
            .collect();
        numbers.sort_unstable();
        numbers
    }

    fn path(&self, file: &Path, number: u64) -> PathBuf {
        self.dir.join(format!("{}{number}", stem(file)))
    }
}

fn stem(file: &Path) -> String {
    let hash = Sha256::digest(file.as_os_str().as_bytes());
    let hash: String = hailer_core::text::hex(&hash[..4]);
    format!("{}.{hash}.", file.file_name().unwrap_or_default().display())
}

fn holds(backup: &Path, text: &str) -> bool {
    std::fs::read(backup).is_ok_and(|bytes| bytes == text.as_bytes())
}

/// Writes a backup that only its owner can read, as settings may hold keys.
pub(super) fn keep(backup: &Path, text: &str) -> io::Result<()> {
    if holds(backup, text) {
        return Ok(());
    }
    DirBuilder::new().recursive(true).mode(0o700).create(disk::folder(backup))?;
    let mut draft = tempfile::NamedTempFile::new_in(disk::folder(backup))?;
    draft.write_all(text.as_bytes())?;
    draft.as_file().sync_all()?;
    draft.persist_noclobber(backup)?;
    Ok(())
}
