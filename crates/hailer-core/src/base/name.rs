//! The names of agents and rooms, checked once at the edge and kept in lower case.

use std::fmt;
use std::str::FromStr;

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

/// `api`, or `api@box` for an agent on another machine.
fn check_agent(text: &str, sigil: char, what: &str) -> Result<String, Refusal> {
    match text.trim().rsplit_once('@').filter(|(name, _)| !name.is_empty() && *name != "@") {
        Some((name, machine)) => {
            Ok(format!("{}@{}", check(name, sigil, what)?, machine.parse::<MachineName>()?))
        }
        None => check(text, sigil, what),
    }
}

macro_rules! name {
    ($(#[$meta:meta])* $type:ident, $check:ident, $sigil:literal, $what:literal) => {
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
                $check(text, $sigil, $what).map(Self)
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
    /// An agent, or one of the reserved senders: `human`, `hailer` and `script`.
    AgentName,
    check_agent,
    '@', "an agent"
);
name!(
    /// A room, without its `#`.
    RoomName,
    check,
    '#',
    "a room"
);
name!(
    /// A machine, as those that are linked to it know it.
    MachineName,
    check,
    '@',
    "a machine"
);

impl AgentName {
    /// The person whom the agents work for.
    pub fn human() -> Self {
        Self("human".to_owned())
    }

    /// The sender of notices and events.
    pub fn hailer() -> Self {
        Self("hailer".to_owned())
    }

    /// A caller with no identity and no terminal.
    pub fn script() -> Self {
        Self("script".to_owned())
    }

    /// The machine of `name@machine`.
    pub fn machine(&self) -> Option<MachineName> {
        self.0.split_once('@').map(|(_, machine)| MachineName(machine.to_owned()))
    }

    pub fn is_remote(&self) -> bool {
        self.0.contains('@')
    }

    /// The name as its own machine knows it.
    #[must_use]
    pub fn local(&self) -> Self {
        Self(self.0.split('@').next().unwrap_or_default().to_owned())
    }

    /// The agent of this name on that machine.
    #[must_use]
    pub fn on(&self, machine: &MachineName) -> Self {
        Self(format!("{}@{machine}", self.local()))
    }

    /// `api.box` for `api@box`: how a machine names a third one's agent, for whom it cannot speak.
    #[must_use]
    pub fn hearsay(&self) -> Self {
        let joined = self.0.replace('@', ".");
        Self(crate::text::prefix(&joined, LONGEST).trim_end_matches(['-', '.']).to_owned())
    }

    pub fn is_human(&self) -> bool {
        self.0 == "human"
    }

    pub fn is_hailer(&self) -> bool {
        self.0 == "hailer"
    }

    pub fn is_reserved(&self) -> bool {
        matches!(self.0.as_str(), "human" | "hailer" | "script")
    }
}

/// A name such as `shop-otter`. With one `start`, no two `tries` give the same.
pub fn made_up(project: &RoomName, start: u64, tries: u64) -> AgentName {
    const ANIMALS: &str = "badger beaver bison camel crane deer dingo dove eagle eel elk falcon ferret finch \
        fox frog gecko goose hare hawk heron ibis jay koala lark lemur llama lynx marten mink mole moose moth \
        newt otter owl panda puffin quail raven robin seal shrew stoat stork swan tapir tiger toad trout \
        vole walrus whale wolf wombat wren yak zebra";
    let animals: Vec<_> = ANIMALS.split(' ').collect();
    let count = animals.len() as u64;
    let animal = animals[((start % count + tries) % count) as usize];
    let stem = crate::text::prefix(project.as_str(), 24).trim_end_matches(['-', '.', '_']);
    AgentName(match tries / count {
        0 => format!("{stem}-{animal}"),
        round => format!("{stem}-{animal}{}", round + 1),
    })
}

impl RoomName {
    /// The room that every agent is in.
    pub fn general() -> Self {
        Self("general".to_owned())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ErrorCode;

    #[test]
    fn case_and_sigil_do_not_matter() {
        assert_eq!("@API".parse::<AgentName>().unwrap().as_str(), "api");
        assert_eq!("#Db-Migration".parse::<RoomName>().unwrap().as_str(), "db-migration");
    }

    #[test]
    fn a_name_may_carry_one_machine() {
        let name: AgentName = "@API@Build-Box".parse().unwrap();
        assert_eq!((name.as_str(), name.local().as_str()), ("api@build-box", "api"));
        assert_eq!(name.machine().unwrap().as_str(), "build-box");
        assert!(!"human@box".parse::<AgentName>().unwrap().is_human());
        for text in ["api@", "a@b@c", "@@box", "api@../up"] {
            assert_eq!(text.parse::<AgentName>().unwrap_err().code, ErrorCode::BadName, "{text}");
        }
    }

    #[test]
    fn a_bad_name_is_refused() {
        for text in ["", "@", "two words", "../up", "-x", "x.", "humаn", "a\nb", &"a".repeat(65)] {
            assert_eq!(text.parse::<AgentName>().unwrap_err().code, ErrorCode::BadName, "{text}");
        }
        assert!("a".repeat(64).parse::<AgentName>().is_ok());
    }
}
