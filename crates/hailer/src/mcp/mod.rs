//! The MCP server: the operations as tools, over stdin and stdout. It alone starts an async runtime.

mod arguments;
mod call;
mod server;
mod tool;
mod toolsets;
mod wire;

use std::os::fd::AsFd;
use std::sync::Arc;
use std::time::Duration;

use call::Shared;
use hailer_core::refusal;
use hailer_host::home::signal::ready;
use hailer_host::os::process;
use hailer_ops::Result;
use rmcp::ServiceExt;
use rmcp::service::ServerInitializeError;
use rustix::event::PollFlags;
use server::Server;
use tool::Tool;
pub use toolsets::{DEFAULT, choices, pick};
use wire::{Calls, Wire};

use crate::context::Context;

/// Serves the tools until the client leaves.
pub fn serve(context: Context, tools: Vec<&'static Tool>) -> Result<()> {
    let failed = |error: &dyn std::fmt::Display| {
        refusal!(McpFailed, "the MCP server stopped: {error}")
            .hint("an MCP client runs this command; `hailer setup` registers it")
    };
    let calls = Calls::default();
    let server = Arc::new(Server::new(Shared::new(context)?, tools, calls.clone()));
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build();
    let runtime = runtime.map_err(|error| failed(&error))?;
    leave_with_client();
    let served = runtime.block_on(async {
        let wire = Wire::over_stdio(calls.clone()).map_err(|error| failed(&error))?;
        match server.clone().serve(wire).await {
            Ok(running) => running.waiting().await.map(drop).map_err(|error| failed(&error)),
            // A client may ask `server/discover` and then leave.
            Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
            // Its own text would quote the request, which may hold a token.
            Err(ServerInitializeError::ExpectedInitializeRequest(_)) => {
                Err(failed(&"the client did not begin with `initialize`"))
            }
            Err(error) => Err(failed(&error)),
        }
    });
    // A read of stdin cannot be interrupted, so the runtime is not waited for.
    runtime.shutdown_background();
    calls.abandon();
    server.finish();
    served
}

/// Stdin does not end with a killed client if one of its children holds the other end.
fn leave_with_client() {
    if let Some(death) = hailer_host::mcp::client_process().and_then(|it| process::death(&it.id()))
    {
        std::thread::spawn(move || {
            while let Ok(died) = ready(death.as_fd(), PollFlags::IN, Duration::MAX) {
                if died {
                    std::process::exit(0);
                }
            }
        });
    }
}
