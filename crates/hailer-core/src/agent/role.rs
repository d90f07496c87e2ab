//! Roles and capabilities, and picking one agent by them.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::text::list;
use crate::{Refusal, RoomName};

/// A role or a capability. It is spelt like a name.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct Label(String);

impl Label {
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl FromStr for Label {
    type Err = Refusal;

    fn from_str(text: &str) -> Result<Self, Refusal> {
        crate::name::check(text, '@', "a role or capability").map(Self)
    }
}

impl TryFrom<String> for Label {
    type Error = Refusal;

    fn try_from(text: String) -> Result<Self, Refusal> {
        text.parse()
    }
}

impl fmt::Display for Label {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

/// What an agent is for, or what a sender looks for.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Profile {
    pub team: Option<RoomName>,
    pub role: Option<Label>,
    pub capabilities: Vec<Label>,
}

impl Profile {
    /// True if it asks for exactly one agent, and not for a whole team.
    pub fn picks_one(&self) -> bool {
        self.role.is_some() || !self.capabilities.is_empty()
    }

    /// True if `held` has the role and every capability. Whether it is in the team is its room's to say.
    pub fn is_met_by(&self, held: &Self) -> bool {
        self.role.as_ref().is_none_or(|role| held.role.as_ref() == Some(role))
            && self.capabilities.iter().all(|wanted| held.capabilities.contains(wanted))
    }
}

impl fmt::Display for Profile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let parts = [
            self.team.as_ref().map(|team| format!("team #{team}")),
            self.role.as_ref().map(|role| format!("role {role}")),
            (!self.capabilities.is_empty()).then(|| format!("can do {}", list(&self.capabilities))),
        ];
        f.write_str(&list(parts.into_iter().flatten()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn profile(role: Option<&str>, capabilities: &[&str]) -> Profile {
        Profile {
            team: None,
            role: role.map(|role| role.parse().unwrap()),
            capabilities: capabilities.iter().map(|it| it.parse().unwrap()).collect(),
        }
    }

    #[test]
    fn an_agent_must_have_all_that_is_asked_for() {
        let held = profile(Some("Worker"), &["rust", "review"]);
        assert!(profile(Some("worker"), &[]).is_met_by(&held));
        assert!(profile(None, &["review", "rust"]).is_met_by(&held));
        assert!(!profile(Some("worker"), &["go"]).is_met_by(&held));
        assert!(!profile(Some("lead"), &["rust"]).is_met_by(&held));
    }
}
