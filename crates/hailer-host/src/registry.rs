//! The clients that hailer knows.

use hailer_core::Client;
use hailer_core::client::{Registry, Unlisted};

use crate::adapter::Adapter;
use crate::clients;

/// The first is the usual one: that of a hook which names none, and the default of `spawn.client`.
pub const ADAPTERS: &[&dyn Adapter] = &[
    &clients::claude::Claude,
    &clients::codex::Codex,
    &clients::opencode::ADAPTER,
    &clients::qwen::ADAPTER,
    &clients::pi::ADAPTER,
    &clients::kilo::ADAPTER,
    &clients::gemini::ADAPTER,
    &clients::copilot::ADAPTER,
];

inventory::submit! {
    Registry(|place| ADAPTERS.get(place).map(|adapter| adapter.client()))
}

inventory::submit! {
    Unlisted(clients::acp::CLIENT)
}

pub fn adapter(client: Client) -> &'static dyn Adapter {
    let mut all = ADAPTERS.iter().copied().chain([&clients::acp::Acp as &dyn Adapter]);
    all.find(|it| it.client() == client).expect("each client comes from this file")
}
