//! A machine's identity: an Ed25519 key that signs, and an X25519 key that encrypts.

use std::fmt;
use std::str::FromStr;

use ed25519_dalek::{SigningKey, VerifyingKey};
use hailer_core::{Refusal, refusal};
use sha2::{Digest, Sha256};

use crate::login::{Login, User};
use crate::{decode, encode, random};

pub struct Keys {
    pub(crate) signing: SigningKey,
    pub(crate) secret: crypto_box::SecretKey,
    public: Public,
}

/// The two public keys, by which other machines know this one.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Public(pub(crate) [[u8; 32]; 2]);

fn halves(text: &str) -> Result<[[u8; 32]; 2], Refusal> {
    match decode(text).unwrap_or_default().as_chunks() {
        (&[first, second], []) => Ok([first, second]),
        _ => Err(refusal!(BadKey, "a key of the link is damaged")
            .hint("move the folder `link` out of hailer's home, and pair again")),
    }
}

impl Keys {
    /// The text of new keys, which is a secret.
    pub fn generate() -> Result<String, Refusal> {
        Ok(encode(&random::<64>()?))
    }

    pub fn public(&self) -> Public {
        self.public
    }

    pub fn login(&self) -> Login {
        Login(self.signing.clone())
    }
}

impl FromStr for Keys {
    type Err = Refusal;

    fn from_str(text: &str) -> Result<Self, Refusal> {
        let [signing, secret] = halves(text)?;
        let (signing, secret) =
            (SigningKey::from_bytes(&signing), crypto_box::SecretKey::from_bytes(secret));
        let public = Public([signing.verifying_key().to_bytes(), secret.public_key().to_bytes()]);
        Ok(Self { signing, secret, public })
    }
}

impl Public {
    /// Its mailbox at a broker.
    pub fn address(&self) -> String {
        hailer_core::text::hex(&Sha256::digest(self.0.as_flattened())[..12])
    }

    pub(crate) fn user(&self) -> User {
        User(self.0[0])
    }

    pub(crate) fn verifying(&self) -> Option<VerifyingKey> {
        VerifyingKey::from_bytes(&self.0[0]).ok()
    }
}

impl FromStr for Public {
    type Err = Refusal;

    fn from_str(text: &str) -> Result<Self, Refusal> {
        halves(text).map(Self)
    }
}

impl fmt::Display for Public {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&encode(self.0.as_flattened()))
    }
}
