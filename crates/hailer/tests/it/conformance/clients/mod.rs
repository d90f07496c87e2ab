//! One driver for each client of the registry, under the client's name.

pub mod claude;
mod codex;
pub mod copilot;
mod gemini;
mod kilo;
mod opencode;
pub mod pi;
pub mod qwen;

use hailer_testkit::Edition;

use super::Find;

/// The usual edition of each client.
pub const ALL: &[Find] = &[
    claude::find,
    |world, model| codex::find(world, model, None),
    |world, model| opencode::find(world, model, Edition::Service),
    qwen::find,
    pi::find,
    kilo::find,
    gemini::find,
    copilot::find,
];
