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
    Claude => crate::clients::claude::Claude,
    Codex => crate::clients::codex::Codex,
    OpenCode => crate::clients::opencode::OpenCode,
}

/// The client of a hook that names none.
pub const OF_PLAIN_HOOK: Client = Client::Claude;
