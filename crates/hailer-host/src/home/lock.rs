//! Locks that the OS lets go of when their process dies.

use std::fs::{File, TryLockError};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use hailer_core::Refusal;

use super::{Home, fault, open_or_create};

#[derive(Debug)]
pub struct Lock {
    file: File,
    path: PathBuf,
}

impl Lock {
    /// `None` if another process still holds it after `wait`.
    pub fn take(path: &Path, wait: Duration) -> Result<Option<Self>, Refusal> {
        let failed = |error: io::Error| fault("lock", path, &error);
        let file = open_or_create(path).map_err(failed)?;
        let start = Instant::now();
        loop {
            match file.try_lock() {
                Ok(()) => return Ok(Some(Self { file, path: path.to_owned() })),
                Err(TryLockError::Error(error)) => return Err(failed(error)),
                Err(TryLockError::WouldBlock) if start.elapsed() >= wait => return Ok(None),
                Err(TryLockError::WouldBlock) => std::thread::sleep(Duration::from_millis(1)),
            }
        }
    }

    pub fn file(&self) -> &File {
        &self.file
    }

    /// False once the locked file has been removed or replaced, so that the lock keeps nobody out.
    pub fn still_counts(&self) -> bool {
        let identity = |metadata: std::fs::Metadata| (metadata.dev(), metadata.ino());
        let held = self.file.metadata().map(identity).ok();
        held.is_some() && held == std::fs::metadata(&self.path).map(identity).ok()
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        // Closing is not enough while a child that is being started still shares the descriptor.
        self.file.unlock().ok();
    }
}

impl Home {
    /// The lock that spans the picking, writing and confirming of one agent's mail.
    pub fn lock_agent(&self, agent: i64, wait: Duration) -> Result<Option<Lock>, Refusal> {
        Lock::take(&self.mail_dir().join(format!("locks/{agent}")), wait)
    }
}
