//! The adapter of a [`HookClient`].

use crate::os::process::group;
use std::path::{Path, PathBuf};

use hailer_core::agent::hook::{HookEvent, Moment, Reply};
use hailer_core::agent::session::{Session, SessionKey, TurnRecord};
use hailer_core::agent::status::State;
use hailer_core::mail::printed::Entry;
use hailer_core::wake::typing::Look;
use hailer_core::watch::detector::TranscriptUpdate;
use hailer_core::worker::launch::Flags;
use hailer_core::{Client, MessageId, Refusal};

use serde_json::Value;

use super::{HookClient, Hooked, Window, dialog, transcript, window};
use crate::adapter::{Adapter, Report, WakeRoute};
use crate::conversation::Conversations;
use crate::dialogs::Dialogs;
use crate::headless::Headless;
use crate::identity::{Caller, is_client, script_line};
use crate::journal::Since;
use crate::launch::Launcher;
use crate::mcp::ToolCall;
use crate::os::process::{Process, ancestors};
use crate::setup::{Diagnosis, Plan, Request, SetupError, Variables};
use crate::terminal::{Claim, Screen, Tui, unlocated, window_clue};

impl<C: HookClient> Hooked<C> {
    /// The process of the client that runs this hook or command. A launcher may stand above it.
    fn own_process() -> Option<Process> {
        ancestors().find(|process| is_client(process, C::CLIENT) && !C::is_helper(process))
    }

    /// Its own launcher is not the shell that its window was opened on.
    pub(super) fn window_clue(process: &Process) -> Option<(String, String)> {
        window_clue(&process.lineage().find(|it| !Self::ADAPTER.is_private_server(it))?)
    }

    /// The words after its program.
    pub(super) fn words_of(process: &Process, config_dir: &Path) -> Vec<String> {
        let by_system = || {
            script_line(process)
                .unwrap_or_else(|| process.arguments())
                .into_iter()
                .skip(1)
                .collect()
        };
        Window::in_process(config_dir, process)
            .and_then(|it| it.arguments)
            .unwrap_or_else(by_system)
    }

    /// Keeps the records of its window and its dialog. A fault costs only what those are needed for.
    fn take_down(&self, event: &HookEvent, input: &[u8]) -> Option<()> {
        if matches!(event.moment, Moment::ToolStarting(_)) {
            return None;
        }
        let (cwd, id) = (event.cwd.as_ref()?, &event.key.id);
        let config_dir = self.own_config_dir(cwd);
        let input = || serde_json::from_slice::<Value>(input).unwrap_or_default();
        match event.moment {
            Moment::Dialog => {
                let process = Self::own_process()?;
                Window::in_process(&config_dir, &process)?;
                window::write(&dialog::file(&config_dir, id), &C::dialog(event, &input())?).ok()
            }
            Moment::Changed => None,
            _ if event.in_subagent => None,
            Moment::Start(_) => {
                let process = Self::own_process()?;
                let earlier = Window::in_process(&config_dir, &process);
                let mut window = Window {
                    process: process.id(),
                    session: id.clone(),
                    cwd: cwd.clone(),
                    transcript: event.transcript.clone(),
                    socket: earlier.and_then(|it| it.socket),
                    token: None,
                    arguments: None,
                };
                C::describe(&mut window, &input());
                window.keep(&config_dir).ok()
            }
            Moment::End => {
                let window = Window::in_process(&config_dir, &Self::own_process()?)?;
                (window.session == *id).then(|| window.forget(&config_dir))
            }
            _ => {
                dialog::forget(&config_dir, id);
                None
            }
        }
    }
}

impl<C: HookClient> Adapter for Hooked<C> {
    fn client(&self) -> Client {
        C::CLIENT
    }

    fn launcher(&self) -> &'static dyn Launcher {
        &Self::ADAPTER
    }

    fn headless(&self) -> &'static dyn Headless {
        C::HEADLESS
    }

    fn conversations(&self) -> &'static dyn Conversations {
        &Self::ADAPTER
    }

    fn files_for_worktree(&self) -> &'static [&'static str] {
        C::FILES_FOR_WORKTREE
    }

    fn dialogs(&self) -> &'static dyn Dialogs {
        &Self::ADAPTER
    }

    fn tui(&self) -> Option<&'static dyn Tui> {
        Some(&Self::ADAPTER)
    }

    fn routes(&self) -> &'static [&'static dyn WakeRoute] {
        C::ROUTES
    }

    /// Such a client starts itself again, as its own child. One that a command starts has a process group of its own.
    fn is_private_server(&self, process: &Process) -> bool {
        (group(process.pid) == group(process.parent) || C::is_helper(process))
            && Process::find(process.parent).is_some_and(|parent| is_client(&parent, C::CLIENT))
    }

    fn mark_of_commands(&self) -> Option<&'static str> {
        C::MARK_OF_COMMANDS
    }

    fn session_by_ancestry(&self) -> Option<SessionKey> {
        let config_dir = self.own_config_dir(&std::env::current_dir().unwrap_or_default());
        SessionKey::new(C::CLIENT, &Window::in_process(&config_dir, &Self::own_process()?)?.session)
    }

    fn identify_call(&self, call: &ToolCall, caller: &mut Caller) -> bool {
        if !is_client(&call.process, C::CLIENT) {
            return false;
        }
        if let Some(window) = Window::in_process(&self.own_config_dir(&caller.cwd), &call.process) {
            (caller.session, caller.cwd) =
                (SessionKey::new(C::CLIENT, &window.session), window.cwd);
        }
        true
    }

    fn config_dir(&self, variables: &Variables) -> PathBuf {
        C::config_dir(variables)
    }

    fn locate(&self, key: SessionKey, cwd: &Path) -> Session {
        let client_dir = self.own_config_dir(cwd);
        let process = Self::own_process();
        let window = process.as_ref().and_then(|it| Window::in_process(&client_dir, it));
        Session {
            transcript: window.filter(|it| it.session == key.id).and_then(|it| it.transcript),
            clues: process.iter().filter_map(Self::window_clue).collect(),
            process: process.map(|process| process.id()),
            cwd: cwd.to_owned(),
            key,
            client_dir,
        }
    }

    fn is_one_shot(&self, process: &Process) -> bool {
        let words = Self::words_of(process, &C::config_dir(&Variables::own()));
        process.tty.is_none()
            || C::ONE_SHOT.iter().any(|name| Flags::has_in(C::CLIENT, &words, name))
    }

    fn launch(&self, session_id: &str) -> Vec<String> {
        [C::CLIENT.as_str(), C::RESUME, session_id].map(str::to_owned).into()
    }

    fn in_sandbox(&self) -> bool {
        false
    }

    fn observe(&self, session: &Session) -> Report {
        let status = Window::of(session).and_then(|window| C::status(session, &window));
        Report { status, ..Report::default() }
    }

    fn is_open(&self, session: &Session) -> bool {
        Window::live(&session.client_dir).any(|(window, _)| window.session == session.key.id)
    }

    fn parse_hook(&self, event: &str, input: &[u8]) -> Result<Option<HookEvent>, Refusal> {
        let event = C::parse_hook(event, input)?;
        event.as_ref().and_then(|event| self.take_down(event, input));
        Ok(event)
    }

    fn hears_start_hook(&self) -> bool {
        C::HEARS_START_HOOK
    }

    fn hook_output(&self, event: &str, reply: Reply) -> String {
        C::hook_output(event, reply)
    }

    fn record_end(&self, session: &Session) -> u64 {
        session
            .transcript
            .as_ref()
            .and_then(|path| path.metadata().ok())
            .map_or(0, |file| file.len())
    }

    fn turn_record(&self, session: &Session, from: u64, id: &MessageId) -> TurnRecord {
        let is_busy =
            || self.observe(session).status.is_some_and(|status| status.state == State::Busy);
        match transcript::since::<C>(session, from).map(|entries| transcript::judge(entries, id)) {
            // It may be about to try again.
            Some(TurnRecord::Failed(_)) if is_busy() => TurnRecord::Silent,
            record => record.unwrap_or(TurnRecord::Silent),
        }
    }

    fn record_since(&self, session: &Session, from: u64) -> Option<Vec<Entry>> {
        Some(transcript::since::<C>(session, from)?.filter_map(transcript::printed).collect())
    }

    fn is_subagent_calling(&self, _session: &Session) -> bool {
        C::is_subagent_calling()
    }

    fn news(&self, session: &Session, since: Since) -> Option<TranscriptUpdate> {
        transcript::news::<C>(session, since)
    }

    fn running(&self, config_dir: &Path) -> Vec<(SessionKey, PathBuf, Process)> {
        let describe = |(window, process): (Window, Process)| {
            Some((SessionKey::new(C::CLIENT, &window.session)?, window.cwd, process))
        };
        Window::live(config_dir).filter_map(describe).collect()
    }

    fn plan_setup(&self, request: &Request) -> Result<Plan, SetupError> {
        C::plan_setup(request)
    }

    fn check_setup(&self, config_dir: &Path, project: Option<&Path>) -> Vec<Diagnosis> {
        C::check_setup(config_dir, project)
    }
}

impl<C: HookClient> Tui for Hooked<C> {
    fn claim(&self, session: &Session) -> Result<Claim, Refusal> {
        let process = Window::of(session).and_then(|window| window.live_process());
        process
            .map(Claim::Process)
            .ok_or_else(|| unlocated("no live process is known to have its session"))
    }

    fn read(&self, screen: &Screen) -> Look {
        C::read(screen)
    }

    fn title_state(&self, title: &str) -> Option<State> {
        C::title_state(title)
    }
}
