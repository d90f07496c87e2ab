//! The code that `link invite` prints: where to meet, whom to expect there, and a secret that works once.

use std::fmt;
use std::str::FromStr;

use hailer_core::link::wire::{VERSION, mismatch};
use hailer_core::{MachineName, Refusal, refusal, token};
use serde::{Deserialize, Serialize};

use crate::login::Login;
use crate::{decode, encode};

#[derive(Clone, Serialize, Deserialize)]
pub struct Code {
    #[serde(rename = "m")]
    pub machine: MachineName,
    #[serde(rename = "k")]
    pub key: String,
    #[serde(rename = "i")]
    pub id: String,
    #[serde(rename = "s")]
    pub secret: String,
    #[serde(rename = "u")]
    pub urls: Vec<String>,
    /// For a broker whose machines still share one.
    #[serde(rename = "t")]
    pub token: Option<String>,
    /// The certificate's hash of a broker that hailer runs.
    #[serde(rename = "p")]
    pub pin: Option<String>,
    #[serde(rename = "r")]
    pub replicas: usize,
}

impl Code {
    /// It reaches the inviting machine and no other, until the code is used or expires.
    pub fn login(&self) -> Login {
        Login::of_invitation(&token::hash(&self.secret))
    }
}

impl fmt::Display for Code {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "hailer{VERSION}-{}", encode(&serde_json::to_vec(self).map_err(|_| fmt::Error)?))
    }
}

impl FromStr for Code {
    type Err = Refusal;

    /// A terminal may have broken it into lines.
    fn from_str(text: &str) -> Result<Self, Refusal> {
        let bad = || {
            refusal!(BadCode, "that is not a whole code")
                .hint("copy all of what `hailer link invite` prints on the other machine")
        };
        let text: String = text.split_whitespace().collect();
        let (version, rest) =
            text.strip_prefix("hailer").and_then(|it| it.split_once('-')).ok_or_else(bad)?;
        match version.parse().map_err(|_| bad())? {
            VERSION => {
                decode(rest).and_then(|bytes| serde_json::from_slice(&bytes).ok()).ok_or_else(bad)
            }
            theirs => Err(mismatch(&"the inviting machine", theirs)),
        }
    }
}
