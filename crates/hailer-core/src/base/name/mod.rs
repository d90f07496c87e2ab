//! The names of agents, rooms and machines, checked once at the edge and kept in lower case.

mod address;
mod agent;
mod reader;
#[cfg(test)]
mod tests;

use std::fmt;
use std::str::FromStr;

pub use address::{Address, made_up};
pub use agent::{AgentName, Called};
pub use reader::shown_to;
use serde::Serialize;

use crate::Refusal;
use crate::text::quoted;

pub const LONGEST: usize = 64;

/// ASCII only, so that no name can pass for another by a look-alike letter.
pub fn is_name_char(c: char) -> bool {
    c.is_ascii_alphanumeric() || matches!(c, '-' | '_' | '.')
}

pub(crate) fn check(text: &str, sigil: char, what: &str) -> Result<String, Refusal> {
    let name = text.trim();
    let name = name.strip_prefix(sigil).unwrap_or(name);
    let fault = if name.is_empty() {
        "it is empty".to_owned()
    } else if let Some(odd) = name.chars().find(|&c| !is_name_char(c)) {
        format!("it holds the character '{}'", odd.escape_default())
    } else if name.len() > LONGEST {
        "it is too long".to_owned()
    } else if name.starts_with(['-', '.']) || name.ends_with(['-', '.']) {
        "it starts or ends with punctuation".to_owned()
    } else {
        return Ok(name.to_ascii_lowercase());
    };
    Err(refusal!(BadName, "{} cannot name {what}: {fault}", quoted(text))
        .hint(format!("use up to {LONGEST} of a-z, 0-9, '-', '_' and '.', as in 'api-tests'")))
}

macro_rules! name {
    ($(#[$meta:meta])* $type:ident, $sigil:literal, $what:literal) => {
        $(#[$meta])*
        #[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
        pub struct $type(String);

        impl $type {
            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl FromStr for $type {
            type Err = Refusal;

            fn from_str(text: &str) -> Result<Self, Refusal> {
                check(text, $sigil, $what).map(Self)
            }
        }

        impl<'de> serde::Deserialize<'de> for $type {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                String::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
            }
        }

        impl fmt::Display for $type {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(&self.0)
            }
        }
    };
}

name!(
    /// A room, without its `#`.
    RoomName,
    '#',
    "a room"
);
name!(
    /// A machine, as those that are linked to it know it.
    MachineName,
    '@',
    "a machine"
);

impl RoomName {
    /// The room that every agent is in.
    pub fn general() -> Self {
        Self("general".to_owned())
    }
}
