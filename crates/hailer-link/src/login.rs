//! Logging in to a broker that hailer runs: a machine does so by its own key, and a code by one made of its secret.

use async_nats::{Auth, AuthError, ConnectOptions};
use ed25519_dalek::{Signer, SigningKey};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

/// The same key signs frames. Those are all longer than this, so a broker cannot have one signed.
const LONGEST_NONCE: usize = 64;
/// The first byte of a user's nkey.
const USER_PREFIX: u8 = 20 << 3;

#[derive(Clone)]
pub struct Login(pub(crate) SigningKey);

/// The public half of a login.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct User(pub(crate) [u8; 32]);

impl Login {
    /// The inviter keeps only the secret's hash.
    pub fn of_invitation(secret_hash: &[u8]) -> Self {
        let seed = Sha256::new().chain_update("hailer login").chain_update(secret_hash).finalize();
        Self(SigningKey::from_bytes(&seed.into()))
    }

    pub fn user(&self) -> User {
        User(self.0.verifying_key().to_bytes())
    }

    /// A broker that asks for no signature still takes the `token` that its machines share.
    pub(crate) fn options(&self, token: Option<String>) -> ConnectOptions {
        let login = self.clone();
        let answer = move |nonce: Vec<u8>| {
            let mut auth = Auth::new();
            match nonce.len() {
                0 => auth.token = token.clone(),
                1..=LONGEST_NONCE => {
                    auth.nkey = Some(login.user().nkey());
                    auth.signature = Some(login.0.sign(&nonce).to_vec());
                }
                _ => return std::future::ready(Err(AuthError::new("its nonce is too long"))),
            }
            std::future::ready(Ok(auth))
        };
        ConnectOptions::with_auth_callback(answer).custom_inbox_prefix(self.user().inbox())
    }
}

impl User {
    /// As NATS writes it: a prefix, the key and a CRC-16, in base 32. The `nkeys` crate writes only a key whose
    /// private half it has.
    pub(crate) fn nkey(&self) -> String {
        let mut bytes = [&[USER_PREFIX][..], &self.0].concat();
        let state_change =
            |crc: u16, _| if crc & 0x8000 == 0 { crc << 1 } else { crc << 1 ^ 0x1021 };
        let crc = bytes
            .iter()
            .fold(0, |crc, &byte| (0..8).fold(crc ^ u16::from(byte) << 8, state_change));
        bytes.extend(crc.to_le_bytes());
        data_encoding::BASE32_NOPAD.encode(&bytes)
    }

    /// What the subjects of its answers start with.
    pub(crate) fn inbox(&self) -> String {
        format!("_INBOX.{}", hailer_core::text::hex(&self.0[..16]))
    }
}
