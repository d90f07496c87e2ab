//! One agent, whatever it is called now.

use std::cmp::Ordering;
use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use super::{Address, LONGEST, MachineName, RoomName, reader};
use crate::Refusal;

/// An agent, or one of the reserved senders: `human`, `hailer` and `script`.
///
/// Its *key* is what it was first called. That never changes, so it is what is stored, compared and sent to
/// other machines, and a rename touches one row. The store adds what it is called now, which is what is shown.
#[derive(Clone)]
pub struct AgentName {
    key: String,
    called: Option<Arc<Called>>,
}

#[derive(Debug, Clone)]
pub struct Called {
    pub project: RoomName,
    /// Its name within that project, with its machine if that is another.
    pub plain: String,
    pub is_registered: bool,
    /// No other registered agent has that plain name, so it means this one to every reader.
    pub is_unique: bool,
}

impl AgentName {
    fn of_key(key: impl Into<String>) -> Self {
        Self { key: key.into(), called: None }
    }

    /// The person whom the agents work for.
    pub fn human() -> Self {
        Self::of_key("human")
    }

    /// The sender of notices and events.
    pub fn hailer() -> Self {
        Self::of_key("hailer")
    }

    /// A caller with no identity and no terminal.
    pub fn script() -> Self {
        Self::of_key("script")
    }

    /// The name whose key is what was typed.
    pub fn as_typed(address: &Address) -> Self {
        Self::of_key(address.to_string())
    }

    /// A name for a new agent. No two `tries` give the same key.
    pub fn fresh(called: Called, tries: u32) -> Self {
        let key = match tries {
            0 => format!("{}/{}", called.project, called.plain),
            _ => format!(
                "{}/{}_{tries}",
                called.project,
                crate::text::prefix(&called.plain, LONGEST - 11)
            ),
        };
        Self::of_key(key).called(Some(called))
    }

    #[must_use]
    pub fn called(self, called: Option<Called>) -> Self {
        Self { called: called.map(Arc::new), ..self }
    }

    /// False until the store has said what it is called.
    pub fn is_looked_up(&self) -> bool {
        self.called.is_some()
    }

    pub fn key(&self) -> &str {
        &self.key
    }

    /// Its name within its project.
    pub fn plain(&self) -> &str {
        self.called.as_ref().map_or(self.key.rsplit('/').next().unwrap_or_default(), |it| &it.plain)
    }

    pub fn project(&self) -> Option<RoomName> {
        let by_key = || self.key.split_once('/').map(|(project, _)| RoomName(project.to_owned()));
        self.called.as_ref().map(|it| it.project.clone()).or_else(by_key)
    }

    /// What means this agent from anywhere, as in `shop/api`.
    pub fn full(&self) -> Address {
        Address { project: self.project(), plain: self.plain().to_owned() }
    }

    /// The machine of `name@machine`.
    pub fn machine(&self) -> Option<MachineName> {
        self.key.split_once('@').map(|(_, machine)| MachineName(machine.to_owned()))
    }

    pub fn is_remote(&self) -> bool {
        self.key.contains('@')
    }

    /// The name as its own machine knows it.
    #[must_use]
    pub fn local(&self) -> Self {
        self.ending_in("")
    }

    /// The agent of this name on that machine.
    #[must_use]
    pub fn on(&self, machine: &MachineName) -> Self {
        self.ending_in(&format!("@{machine}"))
    }

    fn ending_in(&self, end: &str) -> Self {
        let moved = |name: &str| format!("{}{end}", name.split('@').next().unwrap_or_default());
        let called =
            self.called.as_deref().map(|it| Called { plain: moved(&it.plain), ..it.clone() });
        Self::of_key(moved(&self.key)).called(called)
    }

    /// `api.box` for `api@box`: how a machine names a third one's agent, for whom it cannot speak.
    #[must_use]
    pub fn hearsay(&self) -> Self {
        if !self.is_remote() {
            return self.clone();
        }
        let joined = self.plain().replace('@', ".");
        Self::of_key(crate::text::prefix(&joined, LONGEST).trim_end_matches(['-', '.']))
    }

    pub fn is_human(&self) -> bool {
        self.key == "human"
    }

    pub fn is_hailer(&self) -> bool {
        self.key == "hailer"
    }

    pub fn is_reserved(&self) -> bool {
        matches!(self.key(), "human" | "hailer" | "script")
    }
}

/// The plain name wherever that means this agent to its reader, and else the full one.
impl fmt::Display for AgentName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.called.as_deref() {
            Some(it) if it.is_unique || (it.is_registered && reader::is_in(&it.project)) => {
                f.pad(&it.plain)
            }
            _ => f.pad(&self.full().to_string()),
        }
    }
}

/// The proofs of pushes are made of this.
impl fmt::Debug for AgentName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("AgentName").field(&self.key).finish()
    }
}

/// The key, unless it is [shown to a reader](super::shown_to).
impl serde::Serialize for AgentName {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if reader::is_there() {
            serializer.collect_str(self)
        } else {
            serializer.serialize_str(&self.key)
        }
    }
}

/// Reads a key. What somebody types is an [`Address`].
impl FromStr for AgentName {
    type Err = Refusal;

    fn from_str(key: &str) -> Result<Self, Refusal> {
        key.parse().map(|address| Self::as_typed(&address))
    }
}

impl<'de> serde::Deserialize<'de> for AgentName {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
    }
}

impl PartialEq for AgentName {
    fn eq(&self, other: &Self) -> bool {
        self.key == other.key
    }
}

impl Eq for AgentName {}

impl Ord for AgentName {
    fn cmp(&self, other: &Self) -> Ordering {
        self.key.cmp(&other.key)
    }
}

impl PartialOrd for AgentName {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl std::hash::Hash for AgentName {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        self.key.hash(state);
    }
}
