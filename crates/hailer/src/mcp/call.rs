//! One tool call: who makes it, and its one reply. It is to a tool what `Context` is to a command.

use std::cell::Cell;
use std::io;
use std::os::fd::AsFd;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use hailer_core::text::visible;
use hailer_core::{Address, AgentName, ErrorCode, Refusal, refusal};
use hailer_host::home::signal::is_readable;
use hailer_host::identity::Caller;
use hailer_host::mcp::{self, SESSION_ARGUMENT};
use hailer_ops::mail::wait::Limits;
use hailer_ops::sessions::register::Registered;
use hailer_ops::{Hailer, Result};
use rmcp::model::{CallToolResult, ContentBlock};
use serde_json::{Map, Value};
use tokio::sync::oneshot;
use tracing::warn;

use super::arguments::Arguments;
use super::tool::Tool;
use super::wire::Line;
use crate::context::Context;

/// What the calls of one server have in common.
pub struct Shared {
    context: Context,
    /// Given by `--as`, or registered by a client whose sessions hailer does not know.
    name: Mutex<Option<AgentName>>,
}

impl Shared {
    /// A name given by `--as` is registered if it is new.
    pub fn new(context: Context) -> Result<Self> {
        let Some(typed) = context.acting_as.as_ref().map(AgentName::full) else {
            return Ok(Self { name: Mutex::default(), context });
        };
        let (mut hailer, cwd) =
            (context.open()?, std::env::current_dir().unwrap_or_else(|_| "/".into()));
        let mut name = hailer.find(&Caller { cwd: cwd.clone(), ..Caller::default() }, &typed)?;
        if !hailer.who()?.iter().any(|agent| agent.name == name) {
            name = hailer.name_to_give(&cwd, &typed)?;
            hailer.register(&name, None, &cwd, false)?;
        }
        Ok(Self { name: Mutex::new(Some(name)), context })
    }

    fn name(&self) -> MutexGuard<'_, Option<AgentName>> {
        self.name.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

pub struct Call {
    pub arguments: Arguments,
    shared: Arc<Shared>,
    meta: Map<String, Value>,
    line: Line,
    reply: Cell<Option<oneshot::Sender<CallToolResult>>>,
}

impl Call {
    pub fn new(
        shared: Arc<Shared>,
        arguments: Arguments,
        meta: Map<String, Value>,
        line: Line,
        reply: oneshot::Sender<CallToolResult>,
    ) -> Self {
        Self { arguments, shared, meta, line, reply: Cell::new(Some(reply)) }
    }

    pub fn run(self, tool: &Tool) {
        let checked = self.arguments.check(tool).map_err(|refusal| refusal.so("nothing was done"));
        let Err(mut refusal) = checked.and_then(|()| (tool.run)(&self)) else {
            return;
        };
        if refusal.code == ErrorCode::NotRegistered {
            refusal = refusal.hint("call the tool register or register_me_as_agent first");
        }
        let told = self.send(CallToolResult::error(content(&describe("error", &refusal))));
        if !told && refusal.code != ErrorCode::NotHandedOver {
            // Only the code, as a message may quote an argument.
            warn!(target: "mcp", about = %tool.name, "{}", refusal.code);
        }
    }

    /// Opens the home afresh, and starts the daemon if it has work and is missing.
    pub fn open(&self) -> Result<Hailer> {
        self.shared.context.open_with_daemon()
    }

    /// The caller, who may have no name. An `as_agent` argument counts as `--as`.
    pub fn anyone(&self) -> Result<Caller> {
        let (asked, own) = (self.arguments.maybe("as_agent")?, self.shared.name().clone());
        let is_own = |asked: &AgentName| {
            own.as_ref().is_some_and(|own| asked.key() == own.plain() || asked.full() == own.full())
        };
        let asked = asked.filter(|asked| !is_own(asked));
        let is_named_by_model = asked.is_some();
        let caller = mcp::caller(&self.meta, self.arguments.text(SESSION_ARGUMENT), asked.or(own))?;
        Ok(Caller { is_named_by_model, ..caller })
    }

    /// The caller, who must be a session or have a name: an MCP client never passes for the human's script.
    pub fn caller(&self) -> Result<Caller> {
        Some(self.anyone()?)
            .filter(|caller| caller.session.is_some() || caller.acting_as.is_some())
            .ok_or_else(|| refusal!(NotRegistered, "this client has no name"))
    }

    /// Names the caller's session, or else makes this server act under the name from now on.
    pub fn register(&self, name: &Address, takeover: bool) -> Result<Registered> {
        let caller = self.anyone()?;
        let session = mcp::locate(&caller)?;
        let mut hailer = self.open()?;
        let name = hailer.name_to_give(&caller.cwd, name)?;
        let registered = hailer.register_or_ask(&caller, &name, session, takeover)?;
        *self.shared.name() = registered.session.is_none().then(|| registered.name.clone());
        Ok(registered)
    }

    /// The agents that an argument names.
    pub fn names(&self, argument: &str) -> Result<Vec<AgentName>> {
        self.open()?.find_all(&self.anyone()?, &self.arguments.texts(argument))
    }

    pub fn name(&self, argument: &str) -> Result<AgentName> {
        self.names(argument)?.pop().ok_or_else(|| super::arguments::missing(argument))
    }

    /// The name for something that is started in the folder `dir`, or else in the caller's.
    pub fn name_to_give(&self, argument: &str) -> Result<AgentName> {
        let folder = self.anyone()?.cwd.join(self.arguments.text("dir").unwrap_or("."));
        self.open()?.name_to_give(&folder, &self.arguments.one(argument)?)
    }

    /// Has `show` word names as the caller would write them.
    pub fn shown(&self, show: impl FnOnce() -> String) -> String {
        let project = self.anyone().and_then(|caller| self.open()?.project_of(&caller)).ok();
        hailer_core::name::shown_to(|| project, show)
    }

    /// For a wait that ends when the call is cancelled.
    pub fn limits(&self, timeout: Duration) -> Limits<'_> {
        Limits { timeout: Some(timeout), cancel: Some(self.line.cancelled.as_fd()) }
    }

    /// Replies with a command's text, less its colours. Mail goes by [`Self::hand_over`].
    pub fn say(&self, text: &str) -> Result<()> {
        self.send(CallToolResult::success(content(text)));
        Ok(())
    }

    /// Replies with mail. It succeeds only once the reply has been written and flushed.
    pub fn hand_over(&self, text: &str) -> io::Result<()> {
        let written = !is_readable(self.line.cancelled.as_fd())
            && self.send(CallToolResult::success(content(text)))
            && self.line.written.recv().is_ok();
        written.then_some(()).ok_or_else(|| io::Error::other("the call was cancelled"))
    }

    /// False if the call has had its reply, or the server has stopped.
    fn send(&self, result: CallToolResult) -> bool {
        self.reply.take().is_some_and(|reply| reply.send(result).is_ok())
    }
}

fn content(text: &str) -> Vec<ContentBlock> {
    vec![ContentBlock::text(anstream::adapter::strip_str(text).to_string().trim_end())]
}

/// A refusal or a warning, as lines of a reply.
pub fn describe(label: &str, refusal: &Refusal) -> String {
    let hint = refusal.hint.as_ref().map(|hint| format!("hint: {}\n", visible(hint)));
    format!("{label}={}: {}\n{}", refusal.code, visible(&refusal.message), hint.unwrap_or_default())
}

/// The wait that a call gets, and what to tell it if that is less than it asked for.
pub fn clamp(asked: Duration, most: Duration) -> (Duration, Option<String>) {
    let note = || {
        format!("timeout_s was clamped to {}, as clients drop a slow answer.", most.as_secs_f64())
    };
    (asked.min(most), (asked > most).then(note))
}
