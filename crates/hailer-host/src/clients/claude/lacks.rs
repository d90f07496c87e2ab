//! What Claude Code cannot do.

use hailer_core::client::ability::Lack;

pub const ALL: &[Lack] = &[];
