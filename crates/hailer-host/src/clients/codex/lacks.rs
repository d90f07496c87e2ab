//! What Codex cannot do.

use hailer_core::client::ability::{Ability, Lack};

pub const ALL: &[Lack] = &[
    Lack {
        ability: Ability::Escape,
        edition: Some("--no-daemon"),
        instead: "Codex holds its queue back, so hailer types the wake. Where it cannot, mail waits for the next prompt.",
    },
    Lack {
        ability: Ability::Permission,
        edition: Some("--no-daemon"),
        instead: "You are told of the dialog, and answer it in its window.",
    },
];
