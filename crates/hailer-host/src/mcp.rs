//! Who is calling a tool of the MCP server.
//!
//! The server outlives the session that started it, and may inherit the variables of an outer client, so its
//! environment proves nothing. The process that started it and the call itself are asked, at every call.

use hailer_core::session::{Client, Session, SessionKey};
use hailer_core::{AgentName, ErrorCode, Refusal};
use serde_json::{Map, Value};

use crate::adapter::Adapter;
use crate::claude::Claude;
use crate::identity::{Caller, is_client, own_variable};
use crate::opencode;
use crate::process::{Process, ancestors};
use crate::terminal::window_clue;

/// OpenCode 1 (1.19.5) says nothing of the session, so hailer's plugin adds this argument to each call.
pub const SESSION_ARGUMENT: &str = "_opencode_session";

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
    let told = |key: &str| meta.get(key).and_then(Value::as_str);
    let Some(process) = client_process() else {
        return Ok(caller);
    };
    if is_client(&process, Client::Codex) {
        let (session, thread) = (told("sessionId"), told("threadId"));
        caller.session = session.or(thread).and_then(|id| SessionKey::new(Client::Codex, id));
        caller.in_subagent = session.zip(thread).is_some_and(|(session, thread)| session != thread);
    } else if is_client(&process, Client::OpenCode) {
        let id = told("ai.opencode/sessionID").or(plugin_says);
        let session = id.and_then(|id| SessionKey::new(Client::OpenCode, id));
        let parent = session.as_ref().and_then(opencode::parent_of);
        (caller.in_subagent, caller.session) = (parent.is_some(), parent.or(session));
    } else {
        // A client that serves one session at a time, whose variables are its own.
        if caller.acting_as.is_none() {
            caller.acting_as = own_variable("HAILER_AS").map(|name| name.parse()).transpose()?;
        }
        let folder = Claude.own_config_dir(&caller.cwd);
        match Claude.running(&folder).into_iter().find(|(.., it)| it.pid == process.pid) {
            Some((key, cwd, _)) => (caller.session, caller.cwd) = (Some(key), cwd),
            None if !is_client(&process, Client::Claude) => return Ok(caller),
            None => {}
        }
    }
    // One server may serve many sessions of a client, so a name remembered for one would leak to the rest.
    if caller.session.is_none() && caller.acting_as.is_none() {
        return Err(Refusal::new(
            ErrorCode::UnknownSession,
            "the client does not say which session calls",
        )
        .hint("use the `hailer` command in the shell; `hailer doctor` checks the set-up"));
    }
    Ok(caller)
}

/// The whereabouts of the caller's session, for binding a name to it.
pub fn locate(caller: &Caller) -> Result<Option<Session>, Refusal> {
    let Some(mut session) = caller.locate()? else {
        return Ok(None);
    };
    let is_settled =
        session.key.client != Client::OpenCode || opencode::settle_window(&mut session);
    match (session.key.client, client_process()) {
        // Claude Code sets no CLAUDE_PID for an MCP server, so one that is set is an outer session's.
        (Client::Claude, Some(own)) if session.process != Some(own.id()) => {
            session.clues = window_clue(&own).into_iter().collect();
            session.process = Some(own.id());
        }
        _ if !is_settled => {
            return Err(Refusal::new(
                ErrorCode::UnknownWindow,
                "this call does not show the session's window",
            )
            .hint("run `hailer register NAME` in the shell; the other tools then work"));
        }
        _ => {}
    }
    Ok(Some(session))
}
