//! Small files that let a hook decide, without opening the store, that it has nothing to do.
//!
//! `mail/changes` is a table of counters, each shared by some agents and rooms. A writer adds one to a
//! counter while it holds the store's write lock, before it commits.
//!
//! `mail/sessions/<client>-<id>` exists for each session that holds a name. It has the session's stamp,
//! then its *all-clear*: the counters that concern it, as they stood when it last had nothing unread. That
//! too is written under the store's write lock. So a crash, a shared counter or a torn read can only make
//! a hook look for nothing; none can make it miss mail.

use std::fs::File;
use std::io::{self, ErrorKind};
use std::os::unix::fs::FileExt;
use std::path::PathBuf;

use hailer_core::agent::session::{Phase, SessionKey, Stamp};
use hailer_core::{Refusal, Timestamp};

use super::{Home, fault, open_or_create, private};

const SLOTS: i64 = 4096;
const STAMP_WORDS: usize = 4;
const WORD: usize = 8;
/// An agent in more rooms than fit always looks.
const FILE_WORDS: usize = 512;

/// Something whose change may give a session mail.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Source {
    Agent(i64),
    Room(i64),
}

impl Source {
    fn slot(self) -> u64 {
        let (Self::Agent(id) | Self::Room(id)) = self;
        (id % (SLOTS / 2) * 2 + i64::from(matches!(self, Self::Room(_)))).unsigned_abs()
    }
}

/// What a session's hook must do at the end of a turn, even with no mail.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum TurnEnd {
    Nothing,
    /// Confirm a delivery.
    Confirm,
    /// That, and check that an agent on a roster is listening.
    Gate,
}

fn counter(changes: &File, slot: u64) -> io::Result<u64> {
    let mut bytes = [0; WORD];
    changes.read_at(&mut bytes, slot.saturating_mul(WORD as u64))?;
    Ok(u64::from_le_bytes(bytes))
}

/// One session's marker, as it was when opened.
pub struct Marker {
    file: File,
    path: PathBuf,
    words: Vec<u64>,
}

impl Home {
    fn changes_file(&self) -> PathBuf {
        self.mail_dir().join("changes")
    }

    fn marker_file(&self, key: &SessionKey) -> PathBuf {
        self.mail_dir().join(format!("sessions/{}-{}", key.client, key.id))
    }

    /// It lies outside `mail/`, so that it outlasts the loss of that whole folder.
    fn store_mark(&self) -> PathBuf {
        self.root.join("has-store")
    }

    /// True if a store has been made here, whether or not it is still there.
    pub fn has_had_mail(&self) -> bool {
        self.changes_file().exists() || self.store_mark().exists()
    }

    pub fn note_store(&self) {
        if !self.store_mark().exists() {
            // A sandbox cannot write there, and a later process then does.
            private().write(true).create(true).open(self.store_mark()).ok();
        }
    }

    /// Makes the hooks of everyone concerned look. The caller holds the store's write lock.
    pub fn mark_changed(&self, source: Source) -> Result<(), Refusal> {
        let path = self.changes_file();
        let bumped = open_or_create(&path).and_then(|changes| {
            let next = counter(&changes, source.slot())?.wrapping_add(1);
            changes.write_all_at(&next.to_le_bytes(), source.slot() * WORD as u64)
        });
        bumped.map_err(|error| fault("write", &path, &error))
    }

    /// `None` if the session holds no name.
    pub fn marker(&self, key: &SessionKey) -> Result<Option<Marker>, Refusal> {
        let path = self.marker_file(key);
        match private().read(true).write(true).open(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            opened => Marker::read_or_replace(opened, path).map(Some),
        }
    }

    /// The session's marker, made if it is missing. The caller holds the store's write lock.
    pub fn ensure_marker(&self, key: &SessionKey) -> Result<Marker, Refusal> {
        let path = self.marker_file(key);
        Marker::read_or_replace(open_or_create(&path), path)
    }

    pub fn remove_marker(&self, key: &SessionKey) -> Result<(), Refusal> {
        let path = self.marker_file(key);
        match std::fs::remove_file(&path) {
            Err(error) if error.kind() != ErrorKind::NotFound => {
                Err(fault("remove", &path, &error))
            }
            _ => Ok(()),
        }
    }
}

impl Marker {
    /// Whatever stands in a marker's place and cannot be one is moved aside. A new marker has the hook look.
    fn read_or_replace(opened: io::Result<File>, path: PathBuf) -> Result<Self, Refusal> {
        let read = |opened: io::Result<File>| {
            let (file, mut bytes) = (opened?, [0; FILE_WORDS * WORD]);
            let length = file.read_at(&mut bytes, 0)?;
            let words = bytes[..length].as_chunks().0.iter().map(|word| u64::from_le_bytes(*word));
            Ok((file, words.collect()))
        };
        let replace = |error: io::Error| {
            let is_unfit = path.symlink_metadata().is_ok_and(|it| !it.is_file())
                || error.kind() == ErrorKind::PermissionDenied;
            let aside = path.with_file_name(format!("unfit-{}", Timestamp::now().as_nanosecond()));
            match is_unfit && std::fs::rename(&path, aside).is_ok() {
                true => read(open_or_create(&path)),
                false => Err(error),
            }
        };
        let (file, words) =
            read(opened).or_else(replace).map_err(|it| fault("open", &path, &it))?;
        Ok(Self { file, path, words })
    }

    fn write(&self, from: usize, words: &[u64]) -> Result<(), Refusal> {
        let bytes: Vec<u8> = words.iter().flat_map(|word| word.to_le_bytes()).collect();
        self.file
            .write_all_at(&bytes, (from * WORD) as u64)
            .map_err(|error| fault("write", &self.path, &error))
    }

    pub fn stamp(&self) -> Option<Stamp> {
        let &[phase, at, prompted_at, bypasses] = self.words.first_chunk()?;
        let time = |micros: u64| {
            Timestamp::from_microsecond(micros.cast_signed()).ok().filter(|_| micros != 0)
        };
        Some(Stamp {
            phase: *Phase::ALL.get(usize::try_from(phase).ok()?)?,
            at: time(at)?,
            prompted_at: time(prompted_at),
            bypasses_permissions: (bypasses != 0).then_some(bypasses == 2),
        })
    }

    pub fn set_stamp(&self, stamp: Stamp) -> Result<(), Refusal> {
        let micros = |time: Timestamp| time.as_microsecond().cast_unsigned();
        let bypasses = stamp.bypasses_permissions.map_or(0, |bypasses| 1 + u64::from(bypasses));
        self.write(
            0,
            &[stamp.phase as u64, micros(stamp.at), stamp.prompted_at.map_or(0, micros), bypasses],
        )
    }

    /// True if nothing has changed for the session since it was last all clear, and, `at_turn_end`,
    /// nothing waits for its turn to end.
    pub fn is_clear(&self, home: &Home, at_turn_end: bool) -> bool {
        let Some([count, turn_end_matters, seen @ ..]) = self.words.get(STAMP_WORDS..) else {
            return false;
        };
        let seen =
            usize::try_from(*count).ok().and_then(|count| seen.as_chunks::<2>().0.get(..count));
        let (Some(seen), Ok(changes)) = (seen, private().read(true).open(home.changes_file()))
        else {
            return false;
        };
        let unchanged =
            |&[slot, value]: &[u64; 2]| counter(&changes, slot).is_ok_and(|now| now == value);
        let awaited = at_turn_end && *turn_end_matters != 0;
        !seen.is_empty() && !awaited && seen.iter().all(unchanged)
    }

    /// Records that the session has nothing unread. The caller holds the store's write lock.
    pub fn set_clear(
        &self,
        home: &Home,
        sources: &[Source],
        turn_end: TurnEnd,
    ) -> Result<(), Refusal> {
        let path = home.changes_file();
        let mut words = vec![sources.len() as u64, turn_end as u64];
        let read = open_or_create(&path).and_then(|changes| {
            sources.iter().try_for_each(|source| {
                words.extend([source.slot(), counter(&changes, source.slot())?]);
                Ok(())
            })
        });
        read.map_err(|error| fault("read", &path, &error))?;
        self.write(STAMP_WORDS, &words)
    }

    /// True if the session was on a roster when it was last all clear.
    pub fn is_gated(&self) -> bool {
        self.words.get(STAMP_WORDS + 1) == Some(&(TurnEnd::Gate as u64))
    }

    /// Makes the session's next hook look.
    pub fn set_unclear(&self) -> Result<(), Refusal> {
        self.write(STAMP_WORDS, &[0])
    }
}

#[cfg(test)]
mod tests {

    use super::*;

    #[test]
    fn only_a_change_to_a_sessions_own_sources_ends_its_all_clear() {
        let dir = tempfile::tempdir().unwrap();
        let home = Home::at(dir.path());
        home.create().unwrap();
        let key = SessionKey::new(crate::clients::claude::CLIENT, "s").unwrap();
        let clear = |at_turn_end| home.marker(&key).unwrap().unwrap().is_clear(&home, at_turn_end);
        assert!(home.marker(&key).unwrap().is_none());

        let marker = home.ensure_marker(&key).unwrap();
        assert!(!clear(false));
        marker.set_clear(&home, &[Source::Agent(2), Source::Room(1)], TurnEnd::Confirm).unwrap();
        home.mark_changed(Source::Room(2)).unwrap();
        assert!(clear(false) && !clear(true));
        home.mark_changed(Source::Room(1)).unwrap();
        assert!(!clear(false));

        let many: Vec<_> = (0..FILE_WORDS as i64).map(Source::Room).collect();
        marker.set_clear(&home, &many, TurnEnd::Nothing).unwrap();
        assert!(!clear(false));
    }
}
