//! Proof that a folder is really a client's. A sandboxed command can put any path in the store, but
//! only a hook, which runs outside the sandbox, can write here.

use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use hailer_core::Refusal;
use sha2::{Digest, Sha256};

use super::{Home, fault, open_or_create};

impl Home {
    fn voucher(&self, folder: &Path) -> PathBuf {
        let digest = Sha256::digest(folder.as_os_str().as_bytes());
        let name: String = hailer_core::text::hex(&digest);
        self.root.join("clients").join(name)
    }

    pub fn vouch_for(&self, folder: &Path) -> Result<(), Refusal> {
        let path = self.voucher(folder);
        open_or_create(&path).map(drop).map_err(|error| fault("write", &path, &error))
    }

    pub fn vouches_for(&self, folder: &Path) -> bool {
        self.voucher(folder).is_file()
    }
}
