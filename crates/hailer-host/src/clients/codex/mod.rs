//! Codex: hooks deliver, and its app server gives status and wakes it.
//!
//! One shared server runs the threads of every TUI, with the environment of the TUI that started it,
//! and keeps a thread for a minute after its window has gone. So a session's process is its
//! *window*: the TUI that shows it, or the `codex exec` or `codex --no-daemon` that hosts it itself.

mod conversation;
mod dialog;
mod events;
mod headless;
mod lacks;
mod launch;
mod observe;
mod profile;
mod routes;
mod screen;
mod server;
pub mod setup;
mod thread;
mod transcript;
mod window;

use std::path::{Path, PathBuf};

use hailer_core::agent::hook::{HookEvent, Reply};
use hailer_core::agent::session::{Session, SessionKey, TurnRecord};
use hailer_core::mail::printed::Entry;
use hailer_core::watch::detector::TranscriptUpdate;
use hailer_core::worker::launch::Flags;
use hailer_core::{Client, MessageId, Refusal};
use thread::Thread;

use crate::adapter::{Adapter, Report, WakeRoute};
use crate::clients::hook_format;
use crate::conversation::Conversations;
use crate::dialogs::Dialogs;
use crate::headless::Headless;
use crate::identity::{Caller, is_client};
use crate::journal::Since;
use crate::launch::Launcher;
use crate::mcp::ToolCall;
use crate::os::process::Process;
use crate::setup::{Diagnosis, Plan, Request, SetupError, Variables};
use crate::terminal::Tui;
use crate::variable;

pub const CLIENT: Client = Client::new(&profile::PROFILE);

pub struct Codex;

/// True for the helper that stands first in a sandbox's own pid namespace.
fn is_sandbox_helper(process: &Process) -> bool {
    process.arguments().first().is_some_and(|name| name.ends_with("codex-linux-sandbox"))
}

impl Adapter for Codex {
    fn client(&self) -> Client {
        CLIENT
    }

    fn launcher(&self) -> &'static dyn Launcher {
        &Self
    }

    fn headless(&self) -> &'static dyn Headless {
        &Self
    }

    fn may_be_shared(&self, process: &Process) -> bool {
        is_sandbox_helper(process) || process.arguments().iter().any(|word| word == "app-server")
    }

    fn identify_call(&self, call: &ToolCall, caller: &mut Caller) -> bool {
        if !is_client(&call.process, CLIENT) {
            return false;
        }
        let (session, thread) = (call.told("sessionId"), call.told("threadId"));
        caller.session = session.or(thread).and_then(|id| SessionKey::new(CLIENT, id));
        caller.in_subagent = session.zip(thread).is_some_and(|(session, thread)| session != thread);
        true
    }

    fn check_sandbox(&self, config_dir: &Path, mail_dir: &Path) -> Option<Diagnosis> {
        setup::check_grant(config_dir, mail_dir)
    }

    fn config_dir(&self, variables: &Variables) -> PathBuf {
        variables.path("CODEX_HOME").unwrap_or_else(|| variables.home().join(".codex"))
    }

    fn locate(&self, key: SessionKey, cwd: &Path) -> Session {
        let client_dir = self.own_config_dir(cwd);
        let window = (!self.in_sandbox()).then(|| window::own(&client_dir, &key.id)).flatten();
        Session {
            key,
            process: window.map(|process| process.id()),
            cwd: cwd.to_owned(),
            client_dir,
            transcript: None,
            clues: Default::default(),
        }
    }

    fn is_one_shot(&self, process: &Process) -> bool {
        matches!(Flags::subcommand(CLIENT, &process.arguments()), Some("exec" | "e" | "review"))
    }

    fn launch(&self, session_id: &str) -> Vec<String> {
        ["codex", "resume", session_id].map(str::to_owned).into()
    }

    fn in_sandbox(&self) -> bool {
        // On Linux, a sandbox that allows the network sets neither variable.
        variable("CODEX_SANDBOX_NETWORK_DISABLED").or_else(|| variable("CODEX_SANDBOX")).is_some()
            || (variable("CODEX_THREAD_ID").is_some()
                && Process::find(1).is_some_and(|first| is_sandbox_helper(&first)))
    }

    fn observe(&self, session: &Session) -> Report {
        let status = Thread::of(session).ok().and_then(|thread| observe::status(&thread));
        Report { status, ..Report::default() }
    }

    fn is_open(&self, session: &Session) -> bool {
        Thread::of(session).is_ok_and(|thread| thread.is_loaded() == Some(true))
    }

    fn conversations(&self) -> &'static dyn Conversations {
        &Self
    }

    fn dialogs(&self) -> &'static dyn Dialogs {
        &dialog::ByServer
    }

    fn routes(&self) -> &'static [&'static dyn WakeRoute] {
        &[&routes::AppServer, &routes::Queue]
    }

    fn tui(&self) -> Option<&'static dyn Tui> {
        Some(&screen::CodexTui)
    }

    fn parse_hook(&self, event: &str, input: &[u8]) -> Result<Option<HookEvent>, Refusal> {
        hook_format::parse(CLIENT, event, input)
    }

    fn hook_output(&self, event: &str, reply: Reply) -> String {
        hook_format::output(event, reply)
    }

    fn record_end(&self, session: &Session) -> u64 {
        let file = || Thread::of(session).ok()?.transcript()?.metadata().ok();
        file().map_or(0, |file| file.len())
    }

    fn turn_record(&self, session: &Session, from: u64, id: &MessageId) -> TurnRecord {
        let read = || transcript::after(Thread::of(session).ok()?.transcript()?, from, id).ok();
        read().unwrap_or(TurnRecord::Silent)
    }

    fn record_since(&self, session: &Session, from: u64) -> Option<Vec<Entry>> {
        transcript::since(Thread::of(session).ok()?.transcript()?, from)
    }

    /// For a model that it does not know, it cuts the middle out of more than 10,000 bytes (0.177.3).
    fn output_limit(&self) -> Option<u32> {
        Some(9000)
    }

    fn news(&self, session: &Session, since: Since) -> Option<TranscriptUpdate> {
        events::news(Thread::of(session).ok()?.transcript()?, since)
    }

    fn running(&self, config_dir: &Path) -> Vec<(SessionKey, PathBuf, Process)> {
        window::all(config_dir)
    }

    /// It goes by the main checkout's hooks, but only if the worktree has the folder too (0.177.3).
    fn files_for_worktree(&self) -> &'static [&'static str] {
        &[".codex/hooks.json"]
    }

    fn plan_setup(&self, request: &Request) -> Result<Plan, SetupError> {
        setup::plan(request)
    }

    fn check_setup(&self, config_dir: &Path, project: Option<&Path>) -> Vec<Diagnosis> {
        setup::check(config_dir, project)
    }
}
