//! The one way to write, read and remove the files beside `mail/` that hailer trusts.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::Path;

use hailer_core::Refusal;
use hailer_core::text::hex;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use serde_path_to_error::Segment;
use sha2::{Digest, Sha256};
use tracing::warn;

use super::{Home, fault, make_one_folder};

impl Home {
    /// The same home, whose files are on the disk by the time that a write returns if `sync` is true.
    #[must_use]
    pub fn syncing(&self, sync: bool) -> Self {
        Self { sync, ..self.clone() }
    }

    /// Replaces the file in one step. Only its owner can read it.
    pub(crate) fn write_file(&self, path: &Path, bytes: &[u8]) -> Result<(), Refusal> {
        let write = || {
            let folder = path.parent().ok_or(ErrorKind::InvalidInput)?;
            make_one_folder(folder)?;
            let mut draft = tempfile::NamedTempFile::new_in(folder)?;
            draft.write_all(bytes)?;
            if self.sync {
                draft.as_file().sync_all()?;
            }
            draft.persist(path)?;
            self.sync_folders_of(path)
        };
        write().map_err(|error| fault("write", path, &error))
    }

    /// False if there was no such file.
    pub(crate) fn remove_file(&self, path: &Path) -> Result<bool, Refusal> {
        match fs::remove_file(path) {
            Err(error) if error.kind() == ErrorKind::NotFound || !path.exists() => Ok(false),
            removed => match removed.and_then(|()| self.sync_folders_of(path)) {
                Ok(()) => Ok(true),
                Err(error) => Err(fault("remove", path, &error)),
            },
        }
    }

    /// A name is on the disk once its folder is, and that folder may be new as well.
    pub(super) fn sync_folders_of(&self, path: &Path) -> io::Result<()> {
        if !self.sync {
            return Ok(());
        }
        let inside = path.ancestors().skip(2).take_while(|folder| folder.starts_with(&self.root));
        path.parent().into_iter().chain(inside).try_for_each(|it| File::open(it)?.sync_all())
    }

    pub(crate) fn write_json(&self, path: &Path, value: &impl Serialize) -> Result<(), Refusal> {
        let bytes = serde_json::to_vec(value).map_err(|it| fault("write", path, &it.into()))?;
        self.write_file(path, &bytes)
    }

    /// One record, of which no part may be left out. `None` if it is missing or damaged.
    pub(crate) fn read_json<T: DeserializeOwned>(&self, path: &Path) -> Option<T> {
        let bytes = self.read_file(path)?;
        serde_json::from_slice(&bytes).map_err(|error| self.keep_damaged(path, &bytes, &error)).ok()
    }

    /// A file of entries that each stand alone, less those that are damaged.
    pub(crate) fn read_json_entries<T: DeserializeOwned>(&self, path: &Path) -> Option<T> {
        self.sound_entries(path, &self.read_file(path)?).ok()
    }

    /// Fails if the damage is not confined to entries.
    pub(super) fn sound_entries<T: DeserializeOwned>(
        &self,
        path: &Path,
        bytes: &[u8],
    ) -> Result<T, serde_json::Error> {
        serde_json::from_slice(bytes).or_else(|error| {
            self.keep_damaged(path, bytes, &error);
            without_bad_entries(bytes).ok_or(error)
        })
    }

    fn read_file(&self, path: &Path) -> Option<Vec<u8>> {
        let report = |error: &io::Error| {
            if !matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) {
                warn!(target: "home", "{}", fault("read", path, error));
            }
        };
        fs::read(path).inspect_err(report).ok()
    }

    /// The next write replaces a damaged file, so it is copied first. Each damage is logged once.
    fn keep_damaged(&self, path: &Path, bytes: &[u8], error: &serde_json::Error) {
        let name = path.file_name().unwrap_or_default().display();
        let copy = self.root.join(format!("damaged/{}-{name}", hex(&Sha256::digest(bytes)[..6])));
        if !copy.exists() && self.write_file(&copy, bytes).is_ok() {
            // The error's own words may quote a secret.
            let (path, line, copy) = (path.display(), error.line(), copy.display());
            let what = format!(
                "{path} is damaged at line {line}; what cannot be read is left out, and {copy} is a copy"
            );
            warn!(target: "home", "{what}");
        }
    }
}

fn without_bad_entries<T: DeserializeOwned>(bytes: &[u8]) -> Option<T> {
    let mut document: Value = serde_json::from_slice(bytes).ok()?;
    loop {
        match serde_path_to_error::deserialize(&document) {
            Ok(sound) => return Some(sound),
            Err(error) => remove_entry(&mut document, &Vec::from_iter(error.path()))?,
        }
    }
}

/// An item of a list goes whole, since it could mean something else without one of its fields.
fn remove_entry(value: &mut Value, path: &[&Segment]) -> Option<()> {
    match (value, path) {
        (Value::Array(items), [Segment::Seq { index }, ..]) if *index < items.len() => {
            items.remove(*index);
            Some(())
        }
        (Value::Object(fields), [Segment::Map { key }]) => fields.shift_remove(key).map(drop),
        (Value::Object(fields), [Segment::Map { key }, rest @ ..]) => {
            remove_entry(fields.get_mut(key)?, rest)
        }
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use hailer_core::Timestamp;
    use serde::Deserialize;

    use super::*;

    #[derive(Debug, PartialEq, Deserialize)]
    struct Pairing {
        id: u8,
        removed_at: Option<u8>,
    }

    #[derive(Debug, PartialEq, Deserialize)]
    struct Links {
        pairings: Vec<Pairing>,
        seen: BTreeMap<String, u8>,
    }

    #[test]
    fn a_bad_entry_goes_whole_and_the_others_stay() {
        let text = r#"{"pairings": [{"id": 1, "removed_at": "x"}, {"id": 2}, {}], "seen": {"a": "x", "b": 1}}"#;
        let pairings = vec![Pairing { id: 2, removed_at: None }];
        let seen = BTreeMap::from([("b".to_owned(), 1)]);
        assert_eq!(without_bad_entries(text.as_bytes()), Some(Links { pairings, seen }));
        assert_eq!(without_bad_entries::<Links>(br#"{"pairings": 1, "seen": {}}"#), None);
    }

    #[test]
    fn a_damaged_file_is_copied_and_logged_once() {
        let folder = tempfile::tempdir().unwrap();
        let (home, file) = (Home::at(folder.path()), folder.path().join("list.json"));
        let _log = home.keep_threads_log();
        fs::write(&file, r#"[1, "secret", 3]"#).unwrap();
        assert_eq!(home.read_json::<Vec<u8>>(&file), None);
        assert_eq!(home.read_json_entries(&file), Some(vec![1, 3]));
        let logged = home.logged_since(Timestamp::UNIX_EPOCH);
        assert!(matches!(&logged[..], [line] if !line.contains("secret")), "{logged:?}");
        let copy = fs::read_dir(folder.path().join("damaged")).unwrap().next().unwrap().unwrap();
        assert_eq!(fs::read(copy.path()).unwrap(), fs::read(file).unwrap());
    }
}
