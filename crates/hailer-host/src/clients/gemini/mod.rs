//! Gemini CLI: hooks deliver, its title gives status, and since it listens on nothing, a typed line wakes it.

mod headless;
mod profile;
mod screen;
mod setup;
mod transcript;

use std::path::{Path, PathBuf};

use hailer_core::agent::conversation::{Entry, Role};
use hailer_core::agent::hook::{HookEvent, Moment, Reply};
use hailer_core::agent::session::Session;
use hailer_core::agent::status::{State, Status};
use hailer_core::agent::usage::ModelCall;
use hailer_core::need::dialog::Dialog;
use hailer_core::wake::typing::{Key, Look};
use hailer_core::{Client, Refusal};
use serde_json::{Value, json};

use super::hook_format;
use super::hooked::transcript::{cut_short, latest};
use super::hooked::{HookClient, Hooked, Window, of_tool};
use crate::adapter::{Adapter, WakeRoute};
use crate::headless::Headless;
use crate::setup::{Diagnosis, Plan, Request, SetupError, Variables};
use crate::terminal::Screen;

pub const CLIENT: Client = Client::new(&profile::PROFILE);
pub const ADAPTER: Hooked<Gemini> = Hooked::ADAPTER;

pub struct Gemini;

impl HookClient for Gemini {
    const CLIENT: Client = CLIENT;
    const HEADLESS: &'static dyn Headless = &Self;
    const ROUTES: &'static [&'static dyn WakeRoute] = &[];
    const FILES_FOR_WORKTREE: &'static [&'static str] = &[".gemini/settings.json"];
    const RESUME: &'static str = "--resume";
    const BEFORE_PROMPT: &'static str = "--prompt-interactive";
    const ONE_SHOT: &'static [&'static str] = &["--prompt", "--acp"];
    const PROMPTS_AFTER_RESUMING: bool = false;
    const HEARS_START_HOOK: bool = false;
    const MARK_OF_COMMANDS: Option<&'static str> = Some("GEMINI_CLI");

    fn config_dir(variables: &Variables) -> PathBuf {
        variables.path("GEMINI_CLI_HOME").unwrap_or_else(|| variables.home()).join(".gemini")
    }

    fn parse_hook(event: &str, input: &[u8]) -> Result<Option<HookEvent>, Refusal> {
        Ok(in_shared_terms(event, input)?.map(with_first_id))
    }

    /// It loses a start hook's text as it clears or resumes a conversation, so that text comes as mail (0.72.0).
    fn hook_output(event: &str, reply: Reply) -> String {
        match reply {
            Reply::Start { notice, .. } => hook_format::output(event, Reply::Notice(notice)),
            Reply::Deny(text) => format!("{}\n", json!({ "decision": "deny", "reason": text })),
            reply => hook_format::output(event, reply),
        }
    }

    /// Its hook tells little more than the kind of dialog, so a question is taken from the transcript.
    fn dialog(event: &HookEvent, input: &Value) -> Option<Dialog> {
        let mut details = input["details"].as_object()?.clone();
        let title = details.remove("title")?;
        if details.remove("type")? == "ask_user" {
            let call = latest::<Self>(event.transcript.as_deref())
                .into_iter()
                .find(|it| it.role == Role::Tool)?;
            details = serde_json::from_str(&call.text).ok()?;
        }
        // An edit comes with the whole file before and after, as well as its diff.
        details.retain(|key, _| {
            !["originalContent", "newContent", "rootCommand"].contains(&key.as_str())
        });
        of_tool(event, title.as_str()?, &details.into())
    }

    fn status(session: &Session, _window: &Window) -> Option<Status> {
        cut_short::<Self>(session)
    }

    fn entries(line: &Value) -> Vec<Entry> {
        transcript::entries(line)
    }

    fn call(line: &Value) -> Option<ModelCall> {
        transcript::call(line)
    }

    fn subagent_files(session: &Session) -> Vec<PathBuf> {
        let folder = session
            .transcript
            .as_ref()
            .and_then(|own| std::fs::read_dir(own.with_file_name(&session.key.id)).ok());
        folder.into_iter().flatten().flatten().map(|file| file.path()).collect()
    }

    fn read(screen: &Screen) -> Look {
        screen::read(screen)
    }

    fn title_state(title: &str) -> Option<State> {
        match title.chars().next()? {
            '◇' => Some(State::Idle),
            '✦' | '⏲' => Some(State::Busy),
            '✋' => Some(State::Waiting),
            _ => None,
        }
    }

    fn shown_mode(screen: &Screen) -> Option<&'static str> {
        screen::shown_mode(screen)
    }

    fn trust_key(screen: &Screen) -> Option<Key> {
        let asks = screen.shows("Do you trust the files in this folder?")
            && !screen.shows("is restarting");
        (asks && screen.shows("● 1. Trust folder") && screen::read(screen).input.is_none())
            .then_some(Key::Enter)
    }

    fn plan_setup(request: &Request) -> Result<Plan, SetupError> {
        setup::plan(request)
    }

    fn check_setup(config_dir: &Path, project: Option<&Path>) -> Vec<Diagnosis> {
        setup::SETTINGS.check(config_dir, project)
    }
}

/// Its hook also runs when Escape has killed a command, and then no step follows.
fn was_cancelled(input: &[u8]) -> bool {
    const MARK: &[u8] = b"Command was cancelled by user";
    let response =
        input.split(|&byte| byte == b'{').find(|part| part.starts_with(b"\"llmContent\""));
    response.is_some_and(|it| it[..it.len().min(80)].windows(MARK.len()).any(|part| part == MARK))
}

/// The end of a turn, which only the transcript tells from its failure, or a notification (0.72.0).
fn rare_hook(event: &str, bytes: &[u8]) -> Result<Option<HookEvent>, Refusal> {
    let Ok(Value::Object(input)) = serde_json::from_slice(bytes) else {
        return hook_format::parse_as(
            CLIENT,
            event,
            if event == "AfterAgent" { "Stop" } else { "Changed" },
            bytes,
        );
    };
    let mut input = Value::from(input);
    let like = if event == "AfterAgent" {
        let last =
            latest::<Gemini>(input["transcript_path"].as_str().map(Path::new)).into_iter().next();
        let error = last.filter(|it| it.role == Role::Error);
        input["last_assistant_message"] =
            error.as_ref().map_or(input["prompt_response"].clone(), |it| it.text.as_str().into());
        match error {
            Some(error) if error.text == super::hooked::transcript::INTERRUPTED => "Interrupt",
            Some(_) => "StopFailure",
            None => "Stop",
        }
    } else if input["notification_type"] == "ToolPermission" {
        (input["tool_name"], input["tool_input"]) =
            (input["details"]["title"].clone(), input["details"].clone());
        "PermissionRequest"
    } else {
        "Changed"
    };
    hook_format::parse_as(CLIENT, event, like, input.to_string().as_bytes())
}

fn in_shared_terms(event: &str, input: &[u8]) -> Result<Option<HookEvent>, Refusal> {
    let like = match event {
        "BeforeAgent" => "UserPromptSubmit",
        "BeforeTool" => "PreToolUse",
        "AfterTool" if was_cancelled(input) => "Interrupt",
        "AfterTool" => "PostToolUse",
        "AfterAgent" | "Notification" => return rare_hook(event, input),
        same => same,
    };
    hook_format::parse_as(CLIENT, event, like, input)
}

/// When it falls back to another model, a conversation gets a new id, and no hook says so. Its transcript keeps the old one's name.
fn with_first_id(event: HookEvent) -> HookEvent {
    let name =
        event.transcript.as_deref().and_then(|path| path.file_stem()?.to_str()?.rsplit('-').next());
    let is_new = !matches!(event.moment, Moment::Start(_))
        && name.is_some_and(|first| !event.key.id.starts_with(first));
    let first = is_new
        .then(|| ADAPTER.session_by_ancestry())
        .flatten()
        .filter(|key| name.is_some_and(|it| key.id.starts_with(it)));
    HookEvent { key: first.unwrap_or(event.key), ..event }
}
