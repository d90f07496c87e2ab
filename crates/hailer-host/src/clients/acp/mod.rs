//! Any agent that speaks the Agent Client Protocol. That is no way into a window, so it only does runs.

pub mod dialog;
mod exchange;

use hailer_core::checkout::Tools;
use std::path::{Path, PathBuf};

pub use exchange::Exchange;
use hailer_core::agent::conversation;
use hailer_core::agent::hook::{HookEvent, Reply};
use hailer_core::agent::session::{Session, SessionKey, TurnRecord};
use hailer_core::agent::usage::ModelCall;
use hailer_core::client::{Profile, Variables as Names};
use hailer_core::mail::printed::Entry;
use hailer_core::watch::detector::TranscriptUpdate;
use hailer_core::worker::launch::{Breadth, Flags, Options};
use hailer_core::{Client, MessageId, Refusal, refusal};
use serde_json::Value;

use crate::adapter::{Adapter, Report, WakeRoute};
use crate::conversation::{Conversations, Places, unrecorded};
use crate::dialogs::Dialogs;
use crate::headless::{Headless, Heard, Start};
use crate::home::worker::Method;
use crate::identity::Caller;
use crate::journal::Since;
use crate::launch::{Launcher, Line, Order, SharedServer, Traces};
use crate::mcp::ToolCall;
use crate::os::bounded::RUN_SCRIPT;
use crate::os::process::Process;
use crate::setup::{Diagnosis, Plan, Request, SetupError, Variables};

pub const CLIENT: Client = Client::new(&PROFILE);
/// Its one option: the line for `sh` that starts the agent.
pub const COMMAND: &str = "--command";

const PROFILE: Profile = Profile {
    name: "acp",
    title: "ACP agent",
    package: None,
    variables: Names {
        session: "",
        thread: None,
        pid: None,
        of_a_session: "",
        of_a_launch: "",
        locating: "",
        of_its_server: "",
    },
    tools: Tools { hook: "", shell: "", edit: "" },
    options: Options {
        aliases: "",
        none: "",
        one: COMMAND,
        optional: "",
        many: "",
        own: "",
        interactive: "",
        paths: "",
        bring_hooks: "",
        restricting: "",
        modes: &[],
        // The line may be anything.
        guarded: &[(COMMAND, Breadth::Unchecked)],
    },
    one_session_per_process: true,
    hooks_run_in_server: false,
    named_at_start: false,
    rewrites_command: false,
    hook_limits_in_milliseconds: false,
    short_hooks: &[],
    held_hooks: &[],
    patterns: "",
    lacks: &[],
};

pub struct Acp;

/// The way to run the agent that this line starts.
pub fn method(line: &str) -> Method {
    let mut flags = Flags::default();
    flags.set(COMMAND, line);
    Method::Client { client: CLIENT, program: "/bin/sh".into(), flags }
}

impl Headless for Acp {
    fn arguments(&self, _start: Start) -> Vec<String> {
        RUN_SCRIPT.map(Into::into).into()
    }

    /// Its [`Exchange`] does the reading.
    fn read(&self, _event: &Value, _heard: &mut Heard) {}
}

impl Launcher for Acp {
    fn line(&self, _order: &Order) -> Result<Line, Refusal> {
        Err(refusal!(NoClient, "an ACP agent has no window")
            .hint("make it a teammate: hailer teammate TEAM --acp COMMAND"))
    }

    fn shared_server(&self, _order: &Order) -> Option<SharedServer> {
        None
    }

    fn as_left(&self, flags: Flags, _traces: &Traces) -> Flags {
        flags
    }

    fn after_own(&self, _own: &Flags, _left: &Flags) -> Option<Flags> {
        None
    }

    fn is_shared(&self, _process: &Process) -> bool {
        false
    }
}

impl Conversations for Acp {
    fn entries(&self, _session: &Session) -> Result<Vec<conversation::Entry>, Refusal> {
        Err(unrecorded().hint("`hailer runs log` shows what an ACP agent has said"))
    }

    fn calls(&self, _session: &Session, _places: &mut Places) -> Vec<ModelCall> {
        Vec::new()
    }
}

/// It has no hooks, no record and no settings that hailer knows of.
impl Adapter for Acp {
    fn client(&self) -> Client {
        CLIENT
    }

    fn launcher(&self) -> &'static dyn Launcher {
        &Self
    }

    fn headless(&self) -> &'static dyn Headless {
        &Self
    }

    fn conversations(&self) -> &'static dyn Conversations {
        &Self
    }

    fn dialogs(&self) -> &'static dyn Dialogs {
        &Self
    }

    fn identify_call(&self, _call: &ToolCall, _caller: &mut Caller) -> bool {
        false
    }

    fn config_dir(&self, variables: &Variables) -> PathBuf {
        variables.home()
    }

    fn locate(&self, key: SessionKey, cwd: &Path) -> Session {
        let (cwd, client_dir) = (cwd.to_owned(), cwd.to_owned());
        Session { key, process: None, cwd, client_dir, transcript: None, clues: Default::default() }
    }

    fn is_one_shot(&self, _process: &Process) -> bool {
        true
    }

    fn launch(&self, _session_id: &str) -> Vec<String> {
        ["hailer", "teammate", "TEAM", "--acp", "COMMAND"].map(str::to_owned).into()
    }

    fn in_sandbox(&self) -> bool {
        false
    }

    fn observe(&self, _session: &Session) -> Report {
        Report::default()
    }

    fn routes(&self) -> &'static [&'static dyn WakeRoute] {
        &[]
    }

    fn parse_hook(&self, _event: &str, _input: &[u8]) -> Result<Option<HookEvent>, Refusal> {
        Ok(None)
    }

    fn hook_output(&self, _event: &str, _reply: Reply) -> String {
        String::new()
    }

    fn record_end(&self, _session: &Session) -> u64 {
        0
    }

    fn turn_record(&self, _session: &Session, _from: u64, _id: &MessageId) -> TurnRecord {
        TurnRecord::Silent
    }

    fn record_since(&self, _session: &Session, _from: u64) -> Option<Vec<Entry>> {
        None
    }

    fn news(&self, _session: &Session, _since: Since) -> Option<TranscriptUpdate> {
        None
    }

    fn running(&self, _config_dir: &Path) -> Vec<(SessionKey, PathBuf, Process)> {
        Vec::new()
    }

    fn plan_setup(&self, _request: &Request) -> Result<Plan, SetupError> {
        Ok(Plan::default())
    }

    fn check_setup(&self, _config_dir: &Path, _project: Option<&Path>) -> Vec<Diagnosis> {
        Vec::new()
    }
}
