//! Claude Code: hooks deliver, its session record gives status, and its inbox socket wakes it.

mod background;
mod conversation;
mod dialog;
mod events;
mod folder;
mod headless;
mod hook;
mod inbox;
mod job;
mod lacks;
mod launch;
mod profile;
mod record;
mod screen;
pub mod settings;
pub mod setup;
mod subagent;
mod transcript;

use std::path::{Path, PathBuf};

use hailer_core::agent::hook::{HookEvent, Reply};
use hailer_core::agent::session::{Session, SessionKey, TurnRecord};
use hailer_core::agent::status::Liveness;
use hailer_core::mail::printed::Entry;
use hailer_core::watch::detector::TranscriptUpdate;
use hailer_core::worker::launch::Flags;
use hailer_core::{Client, MessageId, Refusal};
use job::Job;
use record::Record;

use crate::adapter::{Adapter, Report, WakeRoute};
use crate::clients::hook_format;
use crate::conversation::Conversations;
use crate::dialogs::Dialogs;
use crate::headless::Headless;
use crate::identity::{Caller, is_client};
use crate::journal::Since;
use crate::launch::Launcher;
use crate::mcp::{ToolCall, client_process};
use crate::os::process::{self, Process};
use crate::setup::{Diagnosis, Plan, Request, SetupError, Variables};
use crate::terminal::{Tui, window_clue};
use crate::{path_variable, variable};

pub const CLIENT: Client = Client::new(&profile::PROFILE);

pub struct Claude;

impl Adapter for Claude {
    fn client(&self) -> Client {
        CLIENT
    }

    fn launcher(&self) -> &'static dyn Launcher {
        &Self
    }

    fn headless(&self) -> &'static dyn Headless {
        &Self
    }

    fn identify_call(&self, call: &ToolCall, caller: &mut Caller) -> bool {
        let running = self.running(&self.own_config_dir(&caller.cwd));
        let Some((key, cwd, _)) = running.into_iter().find(|(.., it)| it.pid == call.process.pid)
        else {
            return is_client(&call.process, CLIENT);
        };
        (caller.session, caller.cwd) = (Some(key), cwd);
        true
    }

    /// Claude Code sets no CLAUDE_PID for an MCP server, so one that is set is an outer session's.
    fn settle_call(&self, session: &mut Session) -> bool {
        if let Some(own) = client_process().filter(|own| session.process != Some(own.id())) {
            session.clues = window_clue(&own).into_iter().collect();
            session.process = Some(own.id());
        }
        true
    }

    fn config_dir(&self, variables: &Variables) -> PathBuf {
        folder::find(variables)
    }

    fn locate(&self, key: SessionKey, cwd: &Path) -> Session {
        let client_dir = self.own_config_dir(cwd);
        // At SessionStart the record may be missing or name the previous session, but CLAUDE_PID is right.
        let told = variable("CLAUDE_PID").and_then(|pid| Process::find(pid.parse().ok()?));
        let recorded = || Record::live(&client_dir).find(|(record, _)| record.session_id == key.id);
        let process =
            told.or_else(|| recorded().map(|(_, process)| process)).filter(|_| !self.in_sandbox());
        let job = path_variable("CLAUDE_JOB_DIR")
            .and_then(|folder| Some((job::CLUE.into(), folder.file_name()?.to_str()?.into())));
        let clues = process.iter().filter_map(window_clue).chain(job).collect();
        let transcript = transcript::find(&client_dir, &key.id);
        Session {
            key,
            process: process.map(|p| p.id()),
            cwd: cwd.to_owned(),
            client_dir,
            transcript,
            clues,
        }
    }

    /// An editor runs it through the same interface as a script does, under an entry point of its own.
    fn is_one_shot(&self, process: &Process) -> bool {
        match variable("CLAUDE_CODE_ENTRYPOINT").filter(|it| it != "cli") {
            Some(entry_point) => entry_point.starts_with("sdk"),
            None => Flags::has_in(CLIENT, &process.arguments(), "--print"),
        }
    }

    fn launch(&self, session_id: &str) -> Vec<String> {
        ["claude", "--resume", session_id].map(str::to_owned).into()
    }

    fn in_sandbox(&self) -> bool {
        variable("SANDBOX_RUNTIME").is_some()
    }

    fn observe(&self, session: &Session) -> Report {
        if let Some((record, _)) = Record::of(session) {
            return record.report();
        }
        // From a sandbox no worker can be seen, which does not mean that there is none.
        let liveness = session.process.as_ref().map(process::liveness);
        let job = Job::of(session, None).filter(|_| liveness == Some(Liveness::Gone));
        Report { status: job.map(|job| job.stopped()), ..Report::default() }
    }

    fn conversations(&self) -> &'static dyn Conversations {
        &Self
    }

    fn dialogs(&self) -> &'static dyn Dialogs {
        &dialog::ByHook
    }

    fn routes(&self) -> &'static [&'static dyn WakeRoute] {
        &[&inbox::Inbox]
    }

    fn tui(&self) -> Option<&'static dyn Tui> {
        Some(&screen::ClaudeTui)
    }

    fn parse_hook(&self, event: &str, input: &[u8]) -> Result<Option<HookEvent>, Refusal> {
        hook_format::parse(CLIENT, event, input)
    }

    fn hook_output(&self, event: &str, reply: Reply) -> String {
        hook::output(event, reply)
    }

    fn record_end(&self, session: &Session) -> u64 {
        session
            .transcript
            .as_ref()
            .and_then(|path| path.metadata().ok())
            .map_or(0, |file| file.len())
    }

    fn turn_record(&self, session: &Session, from: u64, id: &MessageId) -> TurnRecord {
        let read =
            session.transcript.as_ref().and_then(|path| transcript::after(path, from, id).ok());
        read.unwrap_or(TurnRecord::Silent)
    }

    fn record_since(&self, session: &Session, from: u64) -> Option<Vec<Entry>> {
        transcript::since(session.transcript.as_deref()?, from)
    }

    fn is_subagent_calling(&self, session: &Session) -> bool {
        session.transcript.as_deref().is_some_and(subagent::is_caller)
    }

    fn news(&self, session: &Session, since: Since) -> Option<TranscriptUpdate> {
        events::news(session.transcript.as_deref()?, since)
    }

    fn running(&self, config_dir: &Path) -> Vec<(SessionKey, PathBuf, Process)> {
        let describe = |(record, process): (Record, Process)| {
            Some((SessionKey::new(CLIENT, &record.session_id)?, record.cwd, process))
        };
        Record::live(config_dir).filter_map(describe).collect()
    }

    fn inbound_question(&self, config_dir: &Path) -> Option<&'static str> {
        (settings::inbound(config_dir, None) == settings::Inbound::Unset)
            .then_some(setup::INBOUND_EXPLANATION)
    }

    fn plan_setup(&self, request: &Request) -> Result<Plan, SetupError> {
        setup::plan(request)
    }

    fn check_setup(&self, config_dir: &Path, project: Option<&Path>) -> Vec<Diagnosis> {
        setup::check(config_dir, project)
    }
}
