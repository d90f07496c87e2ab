//! A session whose paths have been proven, and the lock that Codex holds on a thread while it is loaded.

use std::fs::File;
use std::path::{Component, Path, PathBuf};

use hailer_core::agent::session::{Session, SessionKey};
use hailer_core::{Refusal, Timestamp, refusal};
use rustix::fs::{FlockOperation, flock};

use super::Codex;
use crate::adapter::Adapter;
use crate::clients::codex::CLIENT;
use crate::home::Home;
pub(super) use crate::journal::modified;
use crate::setup::Variables;

pub const LOCKS: &str = "thread-writer-locks";

/// A session from the store, which a sandboxed command can write. Codex's folder decides which
/// socket is dialled and which programs run, so only a proven one gets this far.
pub struct Thread<'a> {
    pub session: &'a Session,
    pub folder: &'a Path,
    pub id: &'a str,
}

impl<'a> Thread<'a> {
    pub fn of(session: &'a Session) -> Result<Self, Refusal> {
        let (folder, id) = (session.client_dir.as_path(), session.key.id.as_str());
        let proven = Codex.config_dir(&Variables::own()) == folder
            || Home::find(None).is_ok_and(|home| home.vouches_for(folder));
        if !proven || SessionKey::new(CLIENT, id).is_none() {
            return Err(refusal!(
                Unreachable,
                "no hook has confirmed where its Codex keeps its files"
            ));
        }
        Ok(Self { session, folder, id })
    }

    /// Its transcript, if that is a file in Codex's folder.
    pub fn transcript(&self) -> Option<&'a Path> {
        let path = self.session.transcript.as_deref()?;
        let within = path.starts_with(self.folder)
            || self.folder.canonicalize().is_ok_and(|folder| path.starts_with(folder));
        let climbs = path.components().any(|part| part == Component::ParentDir);
        (within && !climbs && path.is_file()).then_some(path)
    }

    /// Whether any process has it loaded; `None` if this Codex keeps no locks. Works in a sandbox.
    pub fn is_loaded(&self) -> Option<bool> {
        let locks = self.folder.join(LOCKS);
        // Codex takes this one before any other, so our look cannot make it think a thread is taken.
        let gate = File::open(locks.join(".coordination.lock")).ok();
        let _gate = gate.filter(|gate| flock(gate, FlockOperation::NonBlockingLockShared).is_ok());
        match File::open(lock_file(self.folder, self.id)) {
            Ok(file) => match flock(&file, FlockOperation::NonBlockingLockShared) {
                Ok(()) => Some(false),
                Err(error) => (error == rustix::io::Errno::WOULDBLOCK).then_some(true),
            },
            Err(error) => {
                (error.kind() == std::io::ErrorKind::NotFound && locks.is_dir()).then_some(false)
            }
        }
    }
}

fn lock_file(folder: &Path, id: &str) -> PathBuf {
    folder.join(LOCKS).join(format!("{id}.lock"))
}

/// When a thread was started or last resumed: each makes its lock afresh.
pub fn loaded_at(folder: &Path, id: &str) -> Option<Timestamp> {
    modified(&lock_file(folder, id))
}
