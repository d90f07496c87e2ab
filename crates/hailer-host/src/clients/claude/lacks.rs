//! What Claude Code cannot do.

use hailer_core::ability::Lack;

pub const ALL: &[Lack] = &[];
