//! What is shared by the clients that run one session in a process, call hailer's hooks and write a transcript
//! of JSON Lines. Such a client implements [`HookClient`], and [`Hooked`] makes an adapter of that.

mod adapter;
mod dialog;
pub mod extension;
mod launch;
pub mod transcript;
mod window;

use std::marker::PhantomData;
use std::path::{Path, PathBuf};

pub use dialog::of_tool;
use hailer_core::agent::conversation::Entry;
use hailer_core::agent::hook::{HookEvent, Reply};
use hailer_core::agent::session::Session;
use hailer_core::agent::status::{State, Status};
use hailer_core::agent::usage::ModelCall;
use hailer_core::need::dialog::{Answer, Dialog};
use hailer_core::wake::typing::{Key, Look};
use hailer_core::{Client, Refusal, refusal};
use serde_json::Value;
pub use window::Window;

use crate::adapter::WakeRoute;
use crate::clients::hook_format;
use crate::headless::Headless;
use crate::os::process::Process;
use crate::setup::{Diagnosis, Plan, Request, SetupError, Variables};
use crate::terminal::Screen;

pub struct Hooked<C>(PhantomData<C>);

impl<C> Hooked<C> {
    pub const ADAPTER: Self = Self(PhantomData);
}

/// A method that an adapter or a launcher has too means the same here.
pub trait HookClient: Sync + 'static {
    const CLIENT: Client;
    const HEADLESS: &'static dyn Headless;
    const ROUTES: &'static [&'static dyn WakeRoute];
    /// The option that takes the id of a conversation to go on with.
    const RESUME: &'static str;
    /// The word before a first prompt that leaves the window open.
    const BEFORE_PROMPT: &'static str;
    /// The options with which it opens no window.
    const ONE_SHOT: &'static [&'static str];
    const FILES_FOR_WORKTREE: &'static [&'static str];
    /// The variable that it gives its commands, if it tells them no session.
    const MARK_OF_COMMANDS: Option<&'static str> = None;
    const HEARS_START_HOOK: bool = true;
    /// A first prompt waits until the conversation that is resumed has been loaded.
    const PROMPTS_AFTER_RESUMING: bool = true;
    /// A hook tells of a turn that fails. Otherwise only the transcript does.
    const TELLS_OF_FAILURE: bool = true;

    fn config_dir(variables: &Variables) -> PathBuf;

    fn parse_hook(event: &str, input: &[u8]) -> Result<Option<HookEvent>, Refusal>;

    fn hook_output(event: &str, reply: Reply) -> String {
        hook_format::output(event, reply)
    }

    /// Adds what only its start hook is told.
    fn describe(_window: &mut Window, _input: &Value) {}

    /// What a hook says that a dialog asks.
    fn dialog(event: &HookEvent, input: &Value) -> Option<Dialog> {
        dialog::of_tool(event, input["tool_name"].as_str()?, &input["tool_input"])
    }

    /// Answers the open dialog, if [`dialog`](Self::dialog) has said that there is a way in.
    fn answer(_window: &Window, _dialog: &Dialog, _answer: &Answer) -> Result<(), Refusal> {
        Err(refusal!(
            Unreachable,
            "{} takes an answer only in its window",
            Self::CLIENT.profile().title
        ))
    }

    /// True for a process of its own program that has no session, but works for one.
    fn is_helper(_process: &Process) -> bool {
        false
    }

    /// Its own word on a live session.
    fn status(_session: &Session, _window: &Window) -> Option<Status> {
        None
    }

    /// True if a sub-agent runs this command.
    fn is_subagent_calling() -> bool {
        false
    }

    /// What one line of its transcript adds to the conversation.
    fn entries(line: &Value) -> Vec<Entry>;

    /// The model call that one line of its transcript records.
    fn call(line: &Value) -> Option<ModelCall>;

    /// The transcripts of a session's sub-agents.
    fn subagent_files(_session: &Session) -> Vec<PathBuf> {
        Vec::new()
    }

    fn read(screen: &Screen) -> Look;

    fn title_state(_title: &str) -> Option<State> {
        None
    }

    /// The options that choose the permission mode which the screen shows.
    fn shown_mode(_screen: &Screen) -> Option<&'static str> {
        None
    }

    fn trust_key(_screen: &Screen) -> Option<Key> {
        None
    }

    fn plan_setup(request: &Request) -> Result<Plan, SetupError>;

    fn check_setup(config_dir: &Path, project: Option<&Path>) -> Vec<Diagnosis>;
}
