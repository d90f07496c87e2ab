//! The clients that hailer knows.

use hailer_core::session::Client;

use crate::adapter::Adapter;

macro_rules! registry {
    ($($client:ident => $adapter:path,)+) => {
        pub const ADAPTERS: &[&dyn Adapter] = &[$(&$adapter),+];

        pub fn adapter(client: Client) -> &'static dyn Adapter {
            match client { $(Client::$client => &$adapter,)+ }
        }
    };
}

registry! {
    Claude => crate::claude::Claude,
    Codex => crate::codex::Codex,
    OpenCode => crate::opencode::OpenCode,
}

/// The client of a hook that names none.
pub const OF_PLAIN_HOOK: Client = Client::Claude;
