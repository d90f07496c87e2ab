//! The keys that open the page. Each start makes one, and those of earlier starts go on working.
//!
//! Only their hashes are kept, since an agent can read the home even from a sandbox.

use hailer_core::text::hex;
use hailer_core::{refusal, token};
use hailer_host::home::Home;
use hailer_ops::Result;
use serde::{Deserialize, Serialize};

use super::broken;
use crate::access::Access;

const NOTE: &str = "human/page-keys";

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Hashes {
    acting: Vec<String>,
    /// Those of read-only pages, which open no other.
    looking: Vec<String>,
}

pub struct Keys {
    own: String,
    home: Home,
    access: Access,
}

/// Hashes are compared, so the time taken tells nothing of a key.
fn hash(key: &str) -> String {
    hex(&token::hash(key))
}

impl Keys {
    /// With `alone`, no earlier key works any more.
    pub fn issue(home: &Home, access: Access, alone: bool) -> Result<Self> {
        let random = || getrandom::u64().map_err(broken);
        let own = format!("{:016x}{:016x}", random()?, random()?);
        let mut hashes: Hashes = home.read_note(NOTE).filter(|_| !alone).unwrap_or_default();
        match access {
            Access::Human => hashes.acting.push(hash(&own)),
            Access::ReadOnly => hashes.looking.push(hash(&own)),
            Access::Agent(_) if alone => {
                return Err(refusal!(HumanOnly, "only the human can end the page's keys")
                    .hint("leave out --new-key"));
            }
            // An agent's key ends with its server.
            Access::Agent(_) => return Ok(Self { own, home: home.clone(), access }),
        }
        match home.write_note(NOTE, &hashes) {
            Err(fault) if alone => return Err(fault.so("the earlier keys still work")),
            // The page is where a full disk is shown, so it must open.
            Err(fault) => tracing::warn!(target: "web", "{fault}"),
            Ok(()) => {}
        }
        Ok(Self { own, home: home.clone(), access })
    }

    pub fn own(&self) -> &str {
        &self.own
    }

    pub fn admit(&self, key: &str) -> bool {
        let given = hash(key);
        let is_earlier = || {
            let hashes: Hashes = self.home.read_note(NOTE).unwrap_or_default();
            match self.access {
                Access::Human => hashes.acting.contains(&given),
                Access::ReadOnly => {
                    hashes.acting.contains(&given) || hashes.looking.contains(&given)
                }
                Access::Agent(_) => false,
            }
        };
        let is_shaped = key.len() == self.own.len() && key.bytes().all(|it| it.is_ascii_hexdigit());
        is_shaped && (given == hash(&self.own) || is_earlier())
    }
}
