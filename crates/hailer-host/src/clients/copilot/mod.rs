//! GitHub Copilot CLI: hooks deliver, and hailer's extension gives status, wakes it and answers its questions.

mod headless;
mod hook;
mod profile;
mod setup;
mod transcript;

use std::path::{Path, PathBuf};

use hailer_core::agent::conversation::Entry;
use hailer_core::agent::hook::{HookEvent, Reply};
use hailer_core::agent::session::Session;
use hailer_core::agent::status::Status;
use hailer_core::agent::usage::ModelCall;
use hailer_core::need::dialog::{Answer, Dialog};
use hailer_core::wake::typing::{Key, Look};
use hailer_core::{Client, Refusal};
use serde_json::{Value, json};

use super::hooked::transcript::cut_short;
use super::hooked::{HookClient, Hooked, Window, extension};
use crate::adapter::WakeRoute;
use crate::dialogs::settled;
use crate::headless::Headless;
use crate::os::process::Process;
use crate::setup::{Diagnosis, Plan, Request, SetupError, Variables};
use crate::terminal::Screen;

pub const CLIENT: Client = Client::new(&profile::PROFILE);
pub const ADAPTER: Hooked<Copilot> = Hooked::ADAPTER;

pub struct Copilot;

impl HookClient for Copilot {
    const CLIENT: Client = CLIENT;
    const HEADLESS: &'static dyn Headless = &Self;
    const ROUTES: &'static [&'static dyn WakeRoute] = &[&extension::ByExtension];
    const FILES_FOR_WORKTREE: &'static [&'static str] = &[
        ".github/hooks/hailer.json",
        ".github/extensions/hailer/extension.mjs",
        ".github/extensions/hailer/link.mjs",
    ];
    const RESUME: &'static str = "--resume";
    const BEFORE_PROMPT: &'static str = "--interactive";
    const ONE_SHOT: &'static [&'static str] = &["--prompt", "--acp"];
    const TELLS_OF_FAILURE: bool = false;

    fn config_dir(variables: &Variables) -> PathBuf {
        variables.path("COPILOT_HOME").unwrap_or_else(|| variables.home().join(".copilot"))
    }

    fn parse_hook(event: &str, input: &[u8]) -> Result<Option<HookEvent>, Refusal> {
        hook::parse(event, input)
    }

    fn hook_output(event: &str, reply: Reply) -> String {
        hook::output(event, reply)
    }

    fn describe(window: &mut Window, input: &Value) {
        window.socket = input["socket"].as_str().map(Into::into).or(window.socket.take());
    }

    fn dialog(event: &HookEvent, input: &Value) -> Option<Dialog> {
        hook::dialog(event, input)
    }

    fn answer(window: &Window, dialog: &Dialog, answer: &Answer) -> Result<(), Refusal> {
        let Answer::Chosen(answers) = answer else { return Err(settled()) };
        let taken = extension::ask(
            window,
            &json!({ "op": "answer", "id": dialog.id, "answers": answers }),
        )?;
        (taken == true).then_some(()).ok_or_else(settled)
    }

    fn is_helper(process: &Process) -> bool {
        process.arguments().iter().any(|word| word.ends_with("/extension_bootstrap.mjs"))
    }

    fn status(session: &Session, window: &Window) -> Option<Status> {
        extension::status(window).or_else(|| cut_short::<Self>(session))
    }

    fn entries(line: &Value) -> Vec<Entry> {
        transcript::entries(line)
    }

    fn call(line: &Value) -> Option<ModelCall> {
        transcript::call(line)
    }

    fn read(screen: &Screen) -> Look {
        let Some((text, top)) = screen.ruled_box('❯') else { return Look::default() };
        Look {
            spinner: screen.lines[top..].iter().any(|line| line.contains(" esc ")),
            input: Some(text),
        }
    }

    /// Its footer names its way of working, and then who approves.
    fn shown_mode(screen: &Screen) -> Option<&'static str> {
        let (_, top) = screen.ruled_box('❯')?;
        let footer = screen.lines[top + 2..].iter().rfind(|line| line.contains(" · "))?;
        let shows = |wanted| footer.split('·').any(|part| part.trim() == wanted);
        Some(match (shows("Plan"), shows("Manual Approval")) {
            (true, _) => "--mode plan",
            (false, true) => "",
            (false, false) => "--allow-all",
        })
    }

    fn trust_key(screen: &Screen) -> Option<Key> {
        let asks = screen.shows("Do you trust the files in this folder?")
            && screen.ruled_box('❯').is_none();
        (asks && screen.shows("❯ 1. Yes")).then_some(Key::Enter)
    }

    fn plan_setup(request: &Request) -> Result<Plan, SetupError> {
        setup::plan(request)
    }

    fn check_setup(config_dir: &Path, project: Option<&Path>) -> Vec<Diagnosis> {
        setup::check(config_dir, project)
    }
}
