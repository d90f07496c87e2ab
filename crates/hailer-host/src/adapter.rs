//! What hailer needs of a client. Each client is one folder that implements [`Adapter`].

use std::path::{Path, PathBuf};

use hailer_core::agent::hook::{HookEvent, Reply};
use hailer_core::agent::session::{Session, SessionKey, Stamp, TurnRecord};
use hailer_core::agent::status::Status;
use hailer_core::client::Profile;
use hailer_core::mail::printed::Entry;
use hailer_core::wake::Route;
use hailer_core::watch::detector::TranscriptUpdate;
use hailer_core::{Client, MessageId, Refusal, Timestamp};

use crate::conversation::Conversations;
use crate::dialogs::Dialogs;
use crate::headless::Headless;
use crate::identity::Caller;
use crate::injector::Injector;
use crate::journal::Since;
use crate::launch::Launcher;
use crate::mcp::ToolCall;
use crate::os::process::Process;
use crate::setup::{Diagnosis, Plan, Request, SetupError, Variables};
use crate::terminal::Tui;

/// A bound session, with what its hooks have said.
#[derive(Debug, Clone, Copy)]
pub struct Target<'a> {
    pub session: &'a Session,
    pub stamp: Option<Stamp>,
}

/// A client's own word on a session.
#[derive(Debug, Clone, Default)]
pub struct Report {
    pub status: Option<Status>,
    /// When a person last typed a prompt, if the client says.
    pub prompted_at: Option<Timestamp>,
}

/// One way to wake a session. Both errors say why, in words for the sender.
pub trait WakeRoute: Sync {
    fn route(&self) -> Route;

    /// Whether a ring could work now.
    fn check(&self, target: Target) -> Result<(), Refusal>;

    /// Proves the target afresh, and rings. `Ok` means only that the route took it.
    fn ring(&self, target: Target, doorbell: &str) -> Result<(), Refusal>;
}

pub trait Adapter: Sync {
    fn client(&self) -> Client;

    fn profile(&self) -> &'static Profile {
        self.client().profile()
    }

    /// How it is started in a terminal.
    fn launcher(&self) -> &'static dyn Launcher;

    /// How it is run with no window.
    fn headless(&self) -> &'static dyn Headless;

    /// The parent of the session that this process runs inside, if that is a sub-agent's own session.
    fn parent_of(&self, _session: &SessionKey) -> Option<SessionKey> {
        None
    }

    /// For a client that tells its commands no session: the variable that it gives them instead.
    fn mark_of_commands(&self) -> Option<&'static str> {
        None
    }

    /// The session of such a client that this process runs inside.
    fn session_by_ancestry(&self) -> Option<SessionKey> {
        None
    }

    /// True for a process that is one client with the window that started it.
    fn is_private_server(&self, _process: &Process) -> bool {
        false
    }

    /// True if the process may serve other sessions too, so that its environment says nothing of this one.
    fn may_be_shared(&self, _process: &Process) -> bool {
        false
    }

    /// Fills in the session that makes a tool call. False if the call is not this client's.
    fn identify_call(&self, call: &ToolCall, caller: &mut Caller) -> bool;

    /// Corrects what [`locate`](Self::locate) found from inside an MCP server. False if its window cannot be told.
    fn settle_call(&self, _session: &mut Session) -> bool {
        true
    }

    /// Whether a command in its sandbox can write to the store, where [`check_setup`](Self::check_setup) cannot tell.
    fn check_sandbox(&self, _config_dir: &Path, _mail_dir: &Path) -> Option<Diagnosis> {
        None
    }

    /// Where it keeps its settings.
    fn config_dir(&self, variables: &Variables) -> PathBuf;

    /// The same for the session that this process runs inside, which may have gone into a subfolder since
    /// it read a relative path.
    fn own_config_dir(&self, cwd: &Path) -> PathBuf {
        let started_in = |folder| self.config_dir(&Variables::own_in(folder));
        cwd.ancestors().map(started_in).find(|it| it.is_dir()).unwrap_or_else(|| started_in(cwd))
    }

    /// Fills in the whereabouts of the session that this process runs inside.
    fn locate(&self, key: SessionKey, cwd: &Path) -> Session;

    /// True for a process that runs one prompt with no window, whose session needs no name.
    fn is_one_shot(&self, process: &Process) -> bool;

    /// The command line that launches it on an earlier conversation.
    fn launch(&self, session_id: &str) -> Vec<String>;

    /// True if this process runs inside the client's sandbox.
    fn in_sandbox(&self) -> bool;

    fn observe(&self, session: &Session) -> Report;

    /// True if some process has the conversation of a session that counts as gone, so that to resume it
    /// would start a second copy.
    fn is_open(&self, session: &Session) -> bool {
        self.observe(session).status.is_some_and(|status| !status.state.is_gone())
    }

    /// Its routes, best first. The typed route follows these, for a client with a [`Tui`].
    fn routes(&self) -> &'static [&'static dyn WakeRoute];

    /// How its record of a conversation is read.
    fn conversations(&self) -> &'static dyn Conversations;

    /// How its dialogs are read and answered.
    fn dialogs(&self) -> &'static dyn Dialogs;

    /// The way to hand it the mail itself, if it has no hooks.
    fn injector(&self) -> Option<&'static dyn Injector> {
        None
    }

    /// How its pane is proven and its screen is read.
    fn tui(&self) -> Option<&'static dyn Tui> {
        None
    }

    /// `None` for an event that hailer has no use for. It also takes down what the client tells only its hooks.
    fn parse_hook(&self, event: &str, input: &[u8]) -> Result<Option<HookEvent>, Refusal>;

    /// False if its model may never get what a start hook prints.
    fn hears_start_hook(&self) -> bool {
        true
    }

    /// What a hook prints to give that reply.
    fn hook_output(&self, event: &str, reply: Reply) -> String;

    /// Where the client's record of the conversation ends now.
    fn record_end(&self, session: &Session) -> u64;

    /// What that record says, from `from` on, of the turn that was handed the message.
    fn turn_record(&self, session: &Session, from: u64, id: &MessageId) -> TurnRecord;

    /// That record from `from` on; `None` if it has no way to show what a command printed.
    fn record_since(&self, session: &Session, from: u64) -> Option<Vec<Entry>>;

    /// The most bytes of a command's output that its model is sure to get, where that is little.
    fn output_limit(&self) -> Option<u32> {
        None
    }

    /// True if the record shows that a sub-agent runs this command, for a client whose variables do not.
    fn is_subagent_calling(&self, _session: &Session) -> bool {
        false
    }

    /// What that record has gained for the event log; `None` if it cannot be read.
    fn news(&self, session: &Session, since: Since) -> Option<TranscriptUpdate>;

    /// Its live sessions, named or not: each one's folder and process.
    fn running(&self, config_dir: &Path) -> Vec<(SessionKey, PathBuf, Process)>;

    /// Why its settings, as they are, keep some rings out until the user agrees to a change.
    fn inbound_question(&self, _config_dir: &Path) -> Option<&'static str> {
        None
    }

    /// The files of `setup --project` that it does not find from a linked worktree, which so needs copies.
    fn files_for_worktree(&self) -> &'static [&'static str] {
        &[]
    }

    fn plan_setup(&self, request: &Request) -> Result<Plan, SetupError>;

    fn check_setup(&self, config_dir: &Path, project: Option<&Path>) -> Vec<Diagnosis>;
}
