//! Empty files that prove something by being there. A sandboxed command can write to the store, but not here.

use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use hailer_core::Refusal;
use sha2::{Digest, Sha256};
use tracing::warn;

use super::Home;

impl Home {
    fn proof_file(&self, folder: &str, claim: &[u8]) -> PathBuf {
        self.root.join(folder).join(hailer_core::text::hex(&Sha256::digest(claim)))
    }

    fn grant_file(&self, grant: &str) -> PathBuf {
        self.proof_file("grants", grant.as_bytes())
    }

    /// Records that the human approved a request. `grant` says who may do what, by which approval.
    pub fn prove_grant(&self, grant: &str) -> Result<(), Refusal> {
        self.write_file(&self.grant_file(grant), b"")
    }

    /// Uses up a grant that is good for one time. False if there is none.
    pub fn spend_grant(&self, grant: &str) -> bool {
        self.remove_file(&self.grant_file(grant)).unwrap_or_else(|fault| {
            warn!(target: "home", "{fault}");
            false
        })
    }

    pub fn is_granted(&self, grant: &str) -> bool {
        self.grant_file(grant).is_file()
    }

    fn voucher(&self, folder: &Path) -> PathBuf {
        self.proof_file("clients", folder.as_os_str().as_bytes())
    }

    /// Records that a folder is really a client's. Only a hook, which runs outside the sandbox, can.
    pub fn vouch_for(&self, folder: &Path) -> Result<(), Refusal> {
        if self.vouches_for(folder) { Ok(()) } else { self.write_file(&self.voucher(folder), b"") }
    }

    pub fn vouches_for(&self, folder: &Path) -> bool {
        self.voucher(folder).is_file()
    }
}
