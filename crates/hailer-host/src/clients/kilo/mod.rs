//! Kilo is a fork of OpenCode 1, and is reached through the same plugin. It gives its commands `OPENCODE=1` too (7.7.9).

use hailer_core::Client;
use hailer_core::client::{Profile, Variables};

use super::opencode::{Fork, OpenCode, profile};

pub const CLIENT: Client = Client::new(&PROFILE);
pub const ADAPTER: OpenCode<Kilo> = OpenCode::ADAPTER;

pub struct Kilo;

impl Fork for Kilo {
    const CLIENT: Client = CLIENT;
    const TITLES: (&'static str, &'static str) = ("Kilo CLI", "Kilo CLI | ");
    const HAS_VERSION_2: bool = false;
    const FILES_FOR_WORKTREE: &'static [&'static str] = &[".kilo/plugins/hailer.js"];
}

const PROFILE: Profile = Profile {
    name: "kilo",
    title: "Kilo",
    variables: Variables {
        // hailer's plugin sets it.
        session: "KILO_SESSION_ID",
        of_a_session: "KILO KILO_PARENT_PID KILO_PID KILO_PROCESS_ROLE KILO_RUN_ID KILO_SESSION_ID KILOCODE_VERSION",
        locating: "KILO_CONFIG KILO_CONFIG_DIR KILO_DB KILO_TUI_CONFIG",
        ..profile::PROFILE.variables
    },
    lacks: &[],
    ..profile::PROFILE
};
