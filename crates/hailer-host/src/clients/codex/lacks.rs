//! What Codex cannot do.

use hailer_core::ability::Lack;

pub const ALL: &[Lack] = &[];
