//! Who is calling a tool of the MCP server.
//!
//! The server outlives the session that started it, and may inherit the variables of an outer client, so its
//! environment proves nothing. The process that started it and the call itself are asked, at every call.

use hailer_core::agent::session::Session;
use hailer_core::{AgentName, Refusal, refusal};
use serde_json::{Map, Value};

use crate::identity::{Caller, own_variable};
use crate::os::process::{Process, ancestors};
use crate::registry::{ADAPTERS, adapter};

/// OpenCode 1 (1.19.5) says nothing of the session, so hailer's plugin adds this argument to each call.
pub const SESSION_ARGUMENT: &str = "_opencode_session";

/// What one tool call says of where it comes from.
pub struct ToolCall<'a> {
    /// The MCP client.
    pub process: Process,
    meta: &'a Map<String, Value>,
    /// Its [`SESSION_ARGUMENT`].
    pub plugin_says: Option<&'a str>,
}

impl ToolCall<'_> {
    /// A text in its `_meta`.
    pub fn told(&self, key: &str) -> Option<&str> {
        self.meta.get(key).and_then(Value::as_str)
    }
}

/// The MCP client: the process that started this one, itself or through a shell.
pub fn client_process() -> Option<Process> {
    ancestors().find(|process| !["sh", "bash", "dash", "zsh"].contains(&process.name.as_str()))
}

/// The caller of one tool call, given the call's `_meta` and its [`SESSION_ARGUMENT`]. It is never the human.
pub fn caller(
    meta: &Map<String, Value>,
    plugin_says: Option<&str>,
    acting_as: Option<AgentName>,
) -> Result<Caller, Refusal> {
    let cwd = std::env::current_dir().unwrap_or_else(|_| "/".into());
    let mut caller = Caller { acting_as, cwd, over_mcp: true, ..Caller::default() };
    let Some(process) = client_process() else {
        return Ok(caller);
    };
    let call = ToolCall { process, meta, plugin_says };
    let client = ADAPTERS.iter().find(|it| it.identify_call(&call, &mut caller));
    if caller.acting_as.is_none() && client.is_none_or(|it| it.profile().one_session_per_process) {
        caller.acting_as = own_variable("HAILER_AS").map(|name| name.parse()).transpose()?;
    }
    // One server may serve many sessions of a client, so a name remembered for one would leak to the rest.
    if client.is_some() && caller.session.is_none() && caller.acting_as.is_none() {
        return Err(refusal!(UnknownSession, "the client does not say which session calls")
            .hint("use the `hailer` command in the shell; `hailer doctor` checks the set-up"));
    }
    Ok(caller)
}

/// The whereabouts of the caller's session, for binding a name to it.
pub fn locate(caller: &Caller) -> Result<Option<Session>, Refusal> {
    let Some(mut session) = caller.locate() else {
        return Ok(None);
    };
    if !adapter(session.key.client).settle_call(&mut session) {
        return Err(refusal!(UnknownWindow, "this call does not show the session's window")
            .hint("run `hailer register NAME` in the shell; the other tools then work"));
    }
    Ok(Some(session))
}
