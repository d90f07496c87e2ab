//! What OpenCode cannot do.

use hailer_core::client::ability::{Ability, Lack};

const SERVICE: Option<&str> = Some("shared service");

pub const ALL: &[Lack] = &[
    Lack {
        ability: Ability::Naming,
        edition: SERVICE,
        instead: "The agent runs `hailer register NAME`.",
    },
    Lack {
        ability: Ability::NewConversation,
        edition: SERVICE,
        instead: "The name and its mail stay with the old conversation.",
    },
];
