//! OpenCode has no hooks, so it is handed the mail itself: through the shared service of version 2, or else
//! through hailer's plugin. Which of the two is decided by the process that runs the session's commands.

mod conversation;
mod dialog;
mod events;
mod folder;
mod headless;
mod lacks;
mod launch;
mod mcp;
mod plugin;
pub(super) mod profile;
mod record;
mod screen;
mod server;
mod service;
mod setup;
mod window;

use std::collections::BTreeMap;
use std::marker::PhantomData;
use std::path::{Path, PathBuf};

use hailer_core::agent::hook::{HookEvent, Moment, Reply, Start};
use hailer_core::agent::session::{Session, SessionKey, TurnRecord};
use hailer_core::agent::status::{Source, State, Status};
use hailer_core::mail::printed::Entry;
use hailer_core::wake::Route;
use hailer_core::watch::detector::TranscriptUpdate;
use hailer_core::worker::launch::Flags;
use hailer_core::{Client, MessageId, Refusal, Timestamp, refusal};
use serde::Deserialize;
use server::{Activity, ByServer, Host, Way};
use window::is_private_server;

use crate::adapter::{Adapter, Report, WakeRoute};
use crate::conversation::Conversations;
use crate::dialogs::Dialogs;
use crate::headless::Headless;
use crate::identity::{Caller, is_client};
use crate::injector::Injector;
use crate::journal::Since;
use crate::launch::Launcher;
use crate::mcp::ToolCall;
use crate::os::process::Process;
use crate::setup::{Diagnosis, Plan, Request, SetupError, Variables};
use crate::terminal::{Tui, window_clue};

pub const CLIENT: Client = Client::new(&profile::PROFILE);
pub const ADAPTER: OpenCode<Original> = OpenCode::ADAPTER;

/// The adapter of OpenCode or of a fork, whose folders and variables are named after the fork.
pub struct OpenCode<F>(PhantomData<F>);

impl<F> OpenCode<F> {
    pub const ADAPTER: Self = Self(PhantomData);
}

pub trait Fork: Sync + 'static {
    const CLIENT: Client;
    /// Its window's title before a conversation has one, and what then precedes that.
    const TITLES: (&'static str, &'static str);
    /// Only a program that may be version 2 has a shared service, or is asked for its version.
    const HAS_VERSION_2: bool;
    const FILES_FOR_WORKTREE: &'static [&'static str];
}

pub struct Original;

impl Fork for Original {
    const CLIENT: Client = CLIENT;
    const TITLES: (&'static str, &'static str) = ("OpenCode", "OC | ");
    const HAS_VERSION_2: bool = true;
    const FILES_FOR_WORKTREE: &'static [&'static str] = &[".opencode/plugins/hailer.js"];
}

/// The session whose sub-agent runs this command, if one does and its server says so.
fn parent_of(key: &SessionKey) -> Option<SessionKey> {
    let (host, _) = Host::of_caller(key.client)?;
    let root = host.server(&folder::own_state(key.client)).ok()?.root(&key.id).ok()?;
    SessionKey::new(key.client, &root).filter(|root| root != key)
}

/// What the plugin tells a hook: at a session's first prompt in its process, and when a turn or a dialog begins or ends.
#[derive(Deserialize)]
struct Started {
    session: String,
    cwd: PathBuf,
    /// It takes over the name of the window's earlier conversation.
    follows: bool,
}

impl<F: Fork> Adapter for OpenCode<F> {
    fn client(&self) -> Client {
        F::CLIENT
    }

    fn launcher(&self) -> &'static dyn Launcher {
        &Self::ADAPTER
    }

    fn headless(&self) -> &'static dyn Headless {
        &Self::ADAPTER
    }

    fn parent_of(&self, session: &SessionKey) -> Option<SessionKey> {
        parent_of(session)
    }

    fn is_private_server(&self, process: &Process) -> bool {
        is_private_server(process)
    }

    fn identify_call(&self, call: &ToolCall, caller: &mut Caller) -> bool {
        if !is_client(&call.process, F::CLIENT) {
            return false;
        }
        let id = call.told("ai.opencode/sessionID").or(call.plugin_says);
        let session = id.and_then(|id| SessionKey::new(F::CLIENT, id));
        let parent = session.as_ref().and_then(parent_of);
        (caller.in_subagent, caller.session) = (parent.is_some(), parent.or(session));
        true
    }

    fn settle_call(&self, session: &mut Session) -> bool {
        window::settle_window(session)
    }

    fn config_dir(&self, variables: &Variables) -> PathBuf {
        folder::config(F::CLIENT, variables)
    }

    /// The session's process is its window.
    fn locate(&self, key: SessionKey, cwd: &Path) -> Session {
        let mut clues = BTreeMap::new();
        let window = Host::of_caller(F::CLIENT).and_then(|(host, server)| {
            host.note(&mut clues);
            folder::note_state(F::CLIENT, &mut clues);
            match host {
                // The plugin's call has the service's variables, where a command has its window's.
                Host::Service
                    if crate::variable(F::CLIENT.profile().variables.session).as_ref()
                        != Some(&key.id) =>
                {
                    window::just_prompted(&key.id, cwd, &mut clues)
                }
                Host::Service => window::of_caller(&mut clues),
                Host::Process(_) if is_private_server(&server) => Process::find(server.parent),
                Host::Process(_) => Some(server),
            }
        });
        clues.extend(window.iter().filter_map(window_clue));
        Session {
            key,
            process: window.map(|window| window.id()),
            cwd: cwd.to_owned(),
            client_dir: self.own_config_dir(cwd),
            transcript: None,
            clues,
        }
    }

    fn is_one_shot(&self, process: &Process) -> bool {
        Flags::subcommand(F::CLIENT, &process.arguments()) == Some("run")
    }

    fn launch(&self, session_id: &str) -> Vec<String> {
        [F::CLIENT.as_str(), "--session", session_id].map(str::to_owned).into()
    }

    fn in_sandbox(&self) -> bool {
        false
    }

    fn observe(&self, session: &Session) -> Report {
        let Ok(host) = Host::of(session) else {
            return Report::default();
        };
        let only = |state, source, why: &str| Report {
            status: Some(Status::new(state, source, None).because(why)),
            ..Report::default()
        };
        match (host, Host::server_of(session), window::is_closed(session)) {
            // Only a crash leaves the plugin's socket behind.
            (Host::Process(_), Ok(_), true) | (Host::Process(_), Err(_), false) => {
                Report::default()
            }
            (_, _, true) => only(State::Offline, Source::Process, "its window was closed"),
            (_, Err(why), _) if session.process.is_none() => {
                only(State::Offline, Source::Process, &why.message)
            }
            (_, server, _) => match server.and_then(|server| server.activity(&session.key.id)) {
                Ok(activity) => report(activity),
                Err(why) => only(State::Unknown, Source::Api, &why.message),
            },
        }
    }

    /// The service finishes a turn after its window has closed.
    fn is_open(&self, session: &Session) -> bool {
        let server = Host::server_of(session);
        server.and_then(|server| server.activity(&session.key.id)).is_ok_and(|it| it.busy)
    }

    fn conversations(&self) -> &'static dyn Conversations {
        &Self::ADAPTER
    }

    fn dialogs(&self) -> &'static dyn Dialogs {
        &ByServer
    }

    fn routes(&self) -> &'static [&'static dyn WakeRoute] {
        if F::HAS_VERSION_2 {
            &[&Way(Route::Api), &Way(Route::Plugin)]
        } else {
            &[&Way(Route::Plugin)]
        }
    }

    fn injector(&self) -> Option<&'static dyn Injector> {
        Some(&ByServer)
    }

    fn tui(&self) -> Option<&'static dyn Tui> {
        Some(&Self::ADAPTER)
    }

    fn parse_hook(&self, event: &str, input: &[u8]) -> Result<Option<HookEvent>, Refusal> {
        if event == self.profile().tools.hook {
            return super::hook_format::parse(F::CLIENT, event, input);
        }
        if !["SessionStart", "Changed"].contains(&event) {
            return Ok(None);
        }
        let started: Started = serde_json::from_slice(input)
            .map_err(|error| refusal!(BadHook, "bad input from the plugin: {error}"))?;
        Ok(Some(HookEvent {
            name: event.to_owned(),
            key: SessionKey::new(F::CLIENT, &started.session)
                .ok_or_else(|| refusal!(BadHook, "bad session id"))?,
            moment: match (event, started.follows) {
                ("Changed", _) => Moment::Changed,
                (_, true) => Moment::Start(Start::Cleared),
                (_, false) => Moment::Start(Start::Opened),
            },
            in_subagent: false,
            cwd: Some(started.cwd),
            transcript: None,
            bypasses_permissions: None,
            told: Vec::new(),
            turn: None,
        }))
    }

    fn hook_output(&self, _event: &str, reply: Reply) -> String {
        match reply {
            Reply::Deny(text) | Reply::Context(text) | Reply::Continue(text) => text.to_owned(),
            Reply::Start { context, notice } => format!("{context}\x0c{notice}"),
            Reply::DropPrompt(_) | Reply::Notice(_) => String::new(),
        }
    }

    /// A place in the conversation is a time, in milliseconds.
    fn record_end(&self, _session: &Session) -> u64 {
        Timestamp::now().as_millisecond().unsigned_abs()
    }

    /// Only mail that the conversation is known to hold is followed this way, and it stays there.
    fn turn_record(&self, _session: &Session, _from: u64, _id: &MessageId) -> TurnRecord {
        TurnRecord::Stepped
    }

    fn record_since(&self, session: &Session, from: u64) -> Option<Vec<Entry>> {
        record::since(&*Host::server_of(session).ok()?, &session.key.id, from)
    }

    fn news(&self, session: &Session, since: Since) -> Option<TranscriptUpdate> {
        let server = Host::server_of(session).ok()?;
        events::news(&*server, &session.key.id, since).ok()
    }

    /// Its processes do not say which sessions they hold.
    fn running(&self, _config_dir: &Path) -> Vec<(SessionKey, PathBuf, Process)> {
        Vec::new()
    }

    fn files_for_worktree(&self) -> &'static [&'static str] {
        F::FILES_FOR_WORKTREE
    }

    fn plan_setup(&self, request: &Request) -> Result<Plan, SetupError> {
        setup::plan::<F>(request)
    }

    fn check_setup(&self, config_dir: &Path, project: Option<&Path>) -> Vec<Diagnosis> {
        setup::check::<F>(config_dir, project)
    }
}

fn report(activity: Activity) -> Report {
    let time = |millis: Option<i64>| Timestamp::from_millisecond(millis?).ok();
    let status = |state| Status::new(state, Source::Api, time(activity.since));
    let status = match (activity.busy, &activity.dialog) {
        (_, Some(dialog)) => status(State::Waiting).because(dialog),
        (true, None) => status(State::Busy),
        (false, None) => status(State::Idle),
    };
    Report { status: Some(status), prompted_at: time(activity.prompted_at) }
}
