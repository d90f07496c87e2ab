//! Pi: hailer's extension runs the hooks, gives status and wakes it.

mod headless;
mod profile;
mod setup;
mod transcript;

use std::path::{Path, PathBuf};

use hailer_core::agent::conversation::Entry;
use hailer_core::agent::hook::HookEvent;
use hailer_core::agent::session::Session;
use hailer_core::agent::status::Status;
use hailer_core::agent::usage::ModelCall;
use hailer_core::wake::typing::{Key, Look};
use hailer_core::{Client, Refusal};
use serde_json::Value;

use super::hook_format;
use super::hooked::{HookClient, Hooked, Window, extension};
use crate::adapter::WakeRoute;
use crate::headless::Headless;
use crate::setup::{Diagnosis, Plan, Request, SetupError, Variables, mcp};
use crate::terminal::Screen;

pub const CLIENT: Client = Client::new(&profile::PROFILE);
pub const ADAPTER: Hooked<Pi> = Hooked::ADAPTER;

pub struct Pi;

impl HookClient for Pi {
    const CLIENT: Client = CLIENT;
    const HEADLESS: &'static dyn Headless = &Self;
    const ROUTES: &'static [&'static dyn WakeRoute] = &[&extension::ByExtension];
    const FILES_FOR_WORKTREE: &'static [&'static str] =
        &[".pi/extensions/hailer/index.js", ".pi/extensions/hailer/link.mjs"];
    const RESUME: &'static str = "--session";
    const BEFORE_PROMPT: &'static str = "--";
    const ONE_SHOT: &'static [&'static str] = &["--print", "--mode"];

    fn config_dir(variables: &Variables) -> PathBuf {
        variables
            .path_from_home("PI_CODING_AGENT_DIR")
            .unwrap_or_else(|| variables.home().join(".pi/agent"))
    }

    fn parse_hook(event: &str, input: &[u8]) -> Result<Option<HookEvent>, Refusal> {
        hook_format::parse(CLIENT, event, input)
    }

    /// It writes its name over its command line (1.11.0). Its short options have several letters, so they are written out.
    fn describe(window: &mut Window, input: &Value) {
        let aliases =
            || profile::PROFILE.options.aliases.split(' ').filter_map(|pair| pair.split_once('='));
        let long = |word: String| {
            aliases().find(|(short, _)| *short == word).map_or(word, |(_, long)| long.to_owned())
        };
        window.arguments = Some(mcp::words(&input["arguments"]).into_iter().map(long).collect());
        window.socket = input["socket"].as_str().map(Into::into);
    }

    fn status(_session: &Session, window: &Window) -> Option<Status> {
        extension::status(window)
    }

    fn entries(line: &Value) -> Vec<Entry> {
        transcript::entries(line)
    }

    fn call(line: &Value) -> Option<ModelCall> {
        transcript::call(line)
    }

    /// A dialog stands between the same rules, and so counts as a draft.
    fn read(screen: &Screen) -> Look {
        let Some((text, top)) = screen.between_rules() else { return Look::default() };
        let spinner =
            screen.lines[top.saturating_sub(3)..=top].iter().any(|line| line.contains("Working"));
        Look { spinner, input: Some(text) }
    }

    fn trust_key(screen: &Screen) -> Option<Key> {
        let shows = |wanted: &str| screen.lines.iter().any(|line| line.trim() == wanted);
        (shows("Trust project folder?") && shows("→ Trust")).then_some(Key::Enter)
    }

    fn plan_setup(request: &Request) -> Result<Plan, SetupError> {
        setup::plan(request)
    }

    fn check_setup(config_dir: &Path, project: Option<&Path>) -> Vec<Diagnosis> {
        setup::check(config_dir, project)
    }
}
