//! Proof that the human approved a request. A sandboxed command can write to the store, but not here.

use std::path::PathBuf;

use hailer_core::Refusal;
use sha2::{Digest, Sha256};

use super::{Home, fault, open_or_create};

impl Home {
    fn grant_file(&self, grant: &str) -> PathBuf {
        let name: String = hailer_core::text::hex(&Sha256::digest(grant));
        self.root.join("grants").join(name)
    }

    /// `grant` says who may do what, by which approval.
    pub fn prove_grant(&self, grant: &str) -> Result<(), Refusal> {
        let path = self.grant_file(grant);
        open_or_create(&path).map(drop).map_err(|error| fault("write", &path, &error))
    }

    /// Uses up a grant that is good for one time. False if there is none.
    pub fn spend_grant(&self, grant: &str) -> bool {
        std::fs::remove_file(self.grant_file(grant)).is_ok()
    }

    pub fn is_granted(&self, grant: &str) -> bool {
        self.grant_file(grant).is_file()
    }
}
