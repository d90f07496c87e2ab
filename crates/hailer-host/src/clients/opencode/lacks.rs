//! What OpenCode cannot do.

use hailer_core::client::ability::{Ability, Lack};

pub const ALL: &[Lack] = &[
    Lack {
        ability: Ability::NewConversation,
        edition: Some("shared service"),
        instead: "The name and its mail stay with the old conversation, and the new one gets a name of its own.",
    },
    Lack {
        ability: Ability::Question,
        edition: Some("--standalone"),
        instead: "You are told the question, and answer it in its window.",
    },
];
