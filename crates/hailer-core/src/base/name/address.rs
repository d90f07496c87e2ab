//! A name as somebody types it: `api`, `shop/api`, `api@box` or `shop/api@box`.

use std::fmt;
use std::str::FromStr;

use super::{MachineName, RoomName, check};
use crate::Refusal;

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Address {
    pub project: Option<RoomName>,
    /// The rest, with its machine if it has one.
    pub(super) plain: String,
}

impl Address {
    pub fn plain(&self) -> &str {
        &self.plain
    }

    pub fn machine(&self) -> Option<MachineName> {
        self.plain.split_once('@').map(|(_, machine)| MachineName(machine.to_owned()))
    }

    /// The same on that machine, or with none on this one.
    #[must_use]
    pub fn on(&self, machine: Option<&MachineName>) -> Self {
        let name = self.plain.split('@').next().unwrap_or_default();
        let plain = machine.map_or(name.to_owned(), |machine| format!("{name}@{machine}"));
        Self { plain, project: self.project.clone() }
    }

    /// True for the human, hailer and scripts, who belong to no project.
    pub fn is_reserved(&self) -> bool {
        matches!(self.plain.split('@').next(), Some("human" | "hailer" | "script"))
    }
}

impl FromStr for Address {
    type Err = Refusal;

    fn from_str(text: &str) -> Result<Self, Refusal> {
        let trimmed = text.trim();
        let (project, rest) = match trimmed.strip_prefix('@').unwrap_or(trimmed).split_once('/') {
            Some((project, rest)) if !rest.starts_with('@') => {
                (Some(RoomName(check(project, '#', "a project")?)), rest)
            }
            _ => (None, trimmed),
        };
        let plain = match rest.rsplit_once('@').filter(|(name, _)| !name.is_empty() && *name != "@")
        {
            Some((name, machine)) => {
                format!("{}@{}", check(name, '@', "an agent")?, machine.parse::<MachineName>()?)
            }
            None => check(rest, '@', "an agent")?,
        };
        let address = Self { project, plain };
        if address.project.is_some() && address.is_reserved() {
            return Err(refusal!(ReservedName, "'{}' belongs to no project", address.plain)
                .hint("leave the project out"));
        }
        Ok(address)
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.project.iter().try_for_each(|project| write!(f, "{project}/"))?;
        f.write_str(&self.plain)
    }
}

/// A name such as `shop-otter`. With one `start`, no two `tries` give the same.
pub fn made_up(project: &RoomName, start: u64, tries: u64) -> Address {
    const ANIMALS: &str = "badger beaver bison camel crane deer dingo dove eagle eel elk falcon ferret finch \
        fox frog gecko goose hare hawk heron ibis jay koala lark lemur llama lynx marten mink mole moose moth \
        newt otter owl panda puffin quail raven robin seal shrew stoat stork swan tapir tiger toad trout \
        vole walrus whale wolf wombat wren yak zebra";
    let animals: Vec<_> = ANIMALS.split(' ').collect();
    let count = animals.len() as u64;
    let animal = animals[((start % count + tries) % count) as usize];
    let stem = crate::text::prefix(project.as_str(), 24).trim_end_matches(['-', '.', '_']);
    let plain = match tries / count {
        0 => format!("{stem}-{animal}"),
        round => format!("{stem}-{animal}{}", round + 1),
    };
    Address { project: None, plain }
}
