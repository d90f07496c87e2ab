//! What rmcp asks of a server: its name, its tools, and a thread for each call.

use std::sync::{Arc, Mutex, PoisonError};
use std::thread::JoinHandle;

use hailer_core::refusal;
use hailer_core::text::quoted;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, Implementation, ListToolsResult,
    PaginatedRequestParams, ServerCapabilities, ServerConfig,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler};
use tokio::sync::oneshot;

use super::arguments::Arguments;
use super::call::{Call, Shared, describe};
use super::tool::Tool;
use super::wire::Calls;

pub struct Server {
    shared: Arc<Shared>,
    tools: Vec<&'static Tool>,
    calls: Calls,
    threads: Mutex<Vec<JoinHandle<()>>>,
}

impl Server {
    pub fn new(shared: Shared, tools: Vec<&'static Tool>, calls: Calls) -> Self {
        Self { shared: Arc::new(shared), tools, calls, threads: Mutex::default() }
    }

    /// Waits for the calls that are still running: one whose reply got out has yet to record that.
    pub fn finish(&self) {
        for thread in self.threads.lock().unwrap_or_else(PoisonError::into_inner).drain(..) {
            // A panic has been printed, and its call answered with an error.
            thread.join().ok();
        }
    }

    fn tool(&self, name: &str) -> Result<&'static Tool, ErrorData> {
        self.tools.iter().copied().find(|tool| tool.name == name).ok_or_else(|| {
            let refusal = refusal!(UnknownTool, "no tool is named {}", quoted(name));
            let known = self.tools.iter().map(|tool| tool.name);
            let refusal =
                refusal.suggest(name, known, "`hailer mcp --tools all` offers every toolset");
            ErrorData::invalid_params(describe("error", &refusal), None)
        })
    }
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("hailer", env!("CARGO_PKG_VERSION")))
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(self.tools.iter().map(|tool| tool.listing()).collect()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let failed = |why: &dyn std::fmt::Display| ErrorData::internal_error(why.to_string(), None);
        let tool = self.tool(&request.name)?;
        let line = self.calls.connect(&context.id).map_err(|error| failed(&error))?;
        let line = line.ok_or_else(|| failed(&"the call was cancelled"))?;
        let (shared, meta) = (self.shared.clone(), serde_json::Map::clone(&context.meta));
        let arguments = Arguments::new(request.arguments.unwrap_or_default());
        let (reply, replied) = oneshot::channel();
        let run = move || Call::new(shared, arguments, meta, line, reply).run(tool);
        let thread = std::thread::Builder::new().spawn(run).map_err(|error| failed(&error))?;
        {
            let mut threads = self.threads.lock().unwrap_or_else(PoisonError::into_inner);
            threads.retain(|thread| !thread.is_finished());
            threads.push(thread);
        }
        replied.await.map(Into::into).map_err(|_| failed(&"the call ended with no result"))
    }
}
