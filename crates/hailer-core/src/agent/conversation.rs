//! A conversation, in one form for every client.

use serde::Serialize;

use crate::Timestamp;

words! {
    /// Where an entry of a conversation comes from.
    pub enum Role {
        /// A person's prompt.
        User = "user",
        /// What the model was given by anything else: mail, a hook, a sub-agent's return.
        Context = "context",
        Model = "model",
        /// A tool call.
        Tool = "tool",
        /// What a tool call returned.
        Output = "output",
        /// The error that ended a turn.
        Error = "error",
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Entry {
    pub at: Option<Timestamp>,
    pub role: Role,
    /// For a tool call, its command, its file or else its whole input.
    pub text: String,
    /// The client's name for the tool.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tool: Option<String>,
    /// The files that the call edits.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub files: Vec<String>,
}

impl Entry {
    /// hailer's own prompts reach a client as if its user had typed them, and count as context.
    pub fn new(at: Option<Timestamp>, role: Role, text: String) -> Self {
        let is_ours = role == Role::User && text.trim_start().starts_with("[hailer]");
        let role = if is_ours { Role::Context } else { role };
        Self { at, role, text, tool: None, files: Vec::new() }
    }
}

/// The entries of the last `turns` turns, and how many turns came before those.
pub fn last_turns(entries: &[Entry], turns: usize) -> (&[Entry], usize) {
    let is_start = |&place: &usize| match (
        place.checked_sub(1).map(|it| entries[it].role),
        entries[place].role,
    ) {
        (None, _) | (Some(Role::Model | Role::Error), Role::User | Role::Context) => true,
        // After Escape a turn ends with no word.
        (Some(Role::Tool | Role::Output), Role::User) => true,
        _ => false,
    };
    let starts: Vec<_> = (0..entries.len()).filter(is_start).collect();
    let earlier = starts.len().saturating_sub(turns);
    (&entries[starts.get(earlier).copied().unwrap_or(entries.len())..], earlier)
}

#[cfg(test)]
mod tests {
    use super::Role::{Context, Error, Model, Output, Tool, User};
    use super::*;

    #[test]
    fn mail_starts_a_turn_only_after_one_has_ended() {
        let roles =
            [User, Context, Tool, Output, Context, Model, Context, Error, Context, Tool, User];
        let entries = roles.map(|role| Entry::new(None, role, String::new()));
        let shape =
            |turns| Some(last_turns(&entries, turns)).map(|(last, earlier)| (last.len(), earlier));
        assert_eq!([0, 1, 2, 3, 9].map(shape), [(0, 4), (1, 3), (3, 2), (5, 1), (11, 0)].map(Some));
    }

    #[test]
    fn a_doorbell_is_not_the_users_word() {
        assert_eq!(Entry::new(None, User, "[hailer] Mail from api".into()).role, Context);
    }
}
