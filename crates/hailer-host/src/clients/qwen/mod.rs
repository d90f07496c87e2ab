//! Qwen Code: hooks deliver and give status, and its inbox socket wakes it.

mod headless;
mod inbox;
mod profile;
mod setup;
mod transcript;

use std::path::{Path, PathBuf};

use hailer_core::agent::conversation::Entry;
use hailer_core::agent::hook::HookEvent;
use hailer_core::agent::status::State;
use hailer_core::agent::usage::ModelCall;
use hailer_core::wake::typing::{Key, Look};
use hailer_core::{Client, Refusal};
use serde::Deserialize;
use serde_json::Value;

use super::hook_format;
use super::hooked::{HookClient, Hooked, Window};
use crate::adapter::WakeRoute;
use crate::headless::Headless;
use crate::setup::{Diagnosis, Plan, Request, SetupError, Variables};
use crate::terminal::Screen;
use crate::{path_variable, variable};

pub const CLIENT: Client = Client::new(&profile::PROFILE);
pub const ADAPTER: Hooked<Qwen> = Hooked::ADAPTER;

pub struct Qwen;

#[derive(Default, Deserialize)]
#[serde(default)]
struct Detail {
    prompt: Option<String>,
    notification_type: String,
}

impl HookClient for Qwen {
    const CLIENT: Client = CLIENT;
    const HEADLESS: &'static dyn Headless = &Self;
    const ROUTES: &'static [&'static dyn WakeRoute] = &[&inbox::Inbox];
    const FILES_FOR_WORKTREE: &'static [&'static str] = &[".qwen/settings.json"];
    const RESUME: &'static str = "--resume";
    const BEFORE_PROMPT: &'static str = "--prompt-interactive";
    const ONE_SHOT: &'static [&'static str] = &["--prompt", "--output-format", "--acp"];

    fn config_dir(variables: &Variables) -> PathBuf {
        variables.path_from_home("QWEN_HOME").unwrap_or_else(|| variables.home().join(".qwen"))
    }

    /// Its prompt hook also runs, with no prompt, between tool calls and the next step. Unlike the
    /// hooks of the calls themselves, it does not run after Escape (0.24.4).
    fn parse_hook(event: &str, input: &[u8]) -> Result<Option<HookEvent>, Refusal> {
        let detail: Detail = serde_json::from_slice(input).unwrap_or_default();
        let like = match event {
            "UserPromptSubmit" if detail.prompt.as_deref() == Some("") => "PostToolUse",
            "Notification" if detail.notification_type == "idle_prompt" => "Interrupt",
            "Notification" => "Changed",
            same => same,
        };
        hook_format::parse_as(CLIENT, event, like, input)
    }

    fn describe(window: &mut Window, _input: &Value) {
        window.socket = path_variable("QWEN_CODE_MESSAGING_SOCKET");
        window.token = variable("QWEN_CODE_MESSAGING_TOKEN");
    }

    fn is_subagent_calling() -> bool {
        variable("QWEN_CODE_AGENT_ID").is_some()
    }

    fn entries(line: &Value) -> Vec<Entry> {
        transcript::entries(line)
    }

    fn call(line: &Value) -> Option<ModelCall> {
        transcript::call(line)
    }

    /// A suggested prompt is drawn like a draft, and so counts as one.
    fn read(screen: &Screen) -> Look {
        let Some((text, top)) = screen.ruled_box('>').or_else(|| screen.ruled_box('*')) else {
            return Look::default();
        };
        let text = text.replace('\u{200b}', "").replace("Type your message or @path/to/file", "");
        let spinner =
            screen.lines[top.saturating_sub(6)..top].iter().any(|it| it.contains("esc to cancel"));
        Look { spinner, input: Some(text.trim().to_owned()) }
    }

    /// A title with no glyph says nothing, since a setting turns them off.
    fn title_state(title: &str) -> Option<State> {
        match title.chars().next()? {
            '◐' | '◑' => Some(State::Busy),
            '✳' => Some(State::Waiting),
            _ => None,
        }
    }

    fn shown_mode(screen: &Screen) -> Option<&'static str> {
        let (_, top) = screen.between_rules()?;
        let footer = screen.lines[top..].iter().rfind(|it| it.contains("to cycle"))?.to_lowercase();
        let modes = [
            ("plan mode", "--approval-mode plan"),
            ("ask permissions", "--approval-mode default"),
            ("accept edits", "--approval-mode auto-edit"),
            ("auto mode", "--approval-mode auto"),
            ("yolo", "--approval-mode yolo"),
        ];
        modes.into_iter().find(|(shown, _)| footer.contains(shown)).map(|(_, words)| words)
    }

    fn trust_key(screen: &Screen) -> Option<Key> {
        let asks = screen.shows("Do you trust this folder?") && screen.between_rules().is_none();
        (asks && screen.shows("› 1. Trust folder")).then_some(Key::Enter)
    }

    fn plan_setup(request: &Request) -> Result<Plan, SetupError> {
        setup::plan(request)
    }

    fn check_setup(config_dir: &Path, project: Option<&Path>) -> Vec<Diagnosis> {
        setup::check(config_dir, project)
    }
}
