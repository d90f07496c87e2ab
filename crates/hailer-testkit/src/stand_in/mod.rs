//! A cheap imitation of a Claude Code 2.1.358 session: its process, record, inbox and transcript.

mod hooks;
mod inbox;
mod transcript;
mod turns;

use std::ffi::OsStr;
use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use hooks::Given;
use inbox::Inbox;
pub use inbox::InboxState;
use serde_json::{Value, json};
pub use transcript::Transcript;

use crate::claude::record;
use crate::job::{Parent, make_fifo};
use crate::process::Process;
use crate::{Run, Sealed, Signal, Status, until};

const VERSION: &str = "2.1.358";
const MODEL: &str = "scripted";

/// A session that does only what the test tells it to. Its process is named `claude`, and is an
/// ancestor of its hooks and commands, as the real one is.
pub struct StandIn {
    /// What SessionStart gave its model.
    pub greeting: Given,
    options: StandInBuilder,
    process: Process,
    parent: Parent,
    inbox: Inbox,
    transcript: Transcript,
    record: PathBuf,
    turn: std::sync::Mutex<turns::Turn>,
}

/// How to start a [`StandIn`].
#[must_use]
#[derive(Clone)]
pub struct StandInBuilder {
    /// Holds the folder and environment that the client was started with.
    launch: Run,
    permission_mode: &'static str,
    headless: bool,
    runs_session_start: bool,
}

impl StandInBuilder {
    /// Sets `HAILER_NAME`.
    pub fn name(self, name: &str) -> Self {
        self.env("HAILER_NAME", name)
    }

    pub fn env(self, key: &str, value: impl AsRef<OsStr>) -> Self {
        Self { launch: self.launch.env(key, value), ..self }
    }

    pub fn cwd(self, folder: impl AsRef<Path>) -> Self {
        Self { launch: self.launch.cwd(folder), ..self }
    }

    /// Changes what its hooks are told. Its inbox does not hold messages back.
    pub fn bypass_permissions(self) -> Self {
        Self { permission_mode: "bypassPermissions", ..self }
    }

    /// Like `claude -p`.
    pub fn headless(self) -> Self {
        Self { headless: true, ..self }
    }

    /// Like a session that began before the hooks were installed.
    pub fn without_session_start(self) -> Self {
        Self { runs_session_start: false, ..self }
    }

    /// Like a client started by another session's shell tool, whose variables it inherits.
    pub fn inside(self, outer: &StandIn) -> Self {
        Self { launch: Run { conversation: None, ..outer.program("claude") }, ..self }
    }

    /// Starts it, runs SessionStart, and leaves it idle.
    #[track_caller]
    pub fn start(self) -> StandIn {
        self.open(&record::new_id(), "startup")
    }

    #[track_caller]
    fn open(self, session_id: &str, source: &str) -> StandIn {
        let (process, parent) = start_process(&self.launch);
        let config = record::config_folder(&self.launch);
        let transcript = Transcript::new(&config, &self.launch.cwd, session_id);
        let socket = self.launch.ground.root.join(format!("run/cc-socks/{}.sock", process.pid));
        let mut session = StandIn {
            greeting: Given::default(),
            inbox: Inbox::open(socket, transcript.clone()),
            record: record::path(&config, process.pid),
            turn: Default::default(),
            options: self,
            process,
            parent,
            transcript,
        };
        session.write_first_record(source);
        if session.options.runs_session_start {
            session.greeting = session.hook("SessionStart", json!({"source": source}));
        }
        session.edit_record(|record| record["sessionId"] = session_id.into());
        session.set_status(Status::Idle);
        session
    }
}

/// A shell named `claude` that starts each job named on a FIFO, and ends when the FIFO closes.
#[track_caller]
fn start_process(launch: &Run) -> (Process, Parent) {
    let folder = launch.ground.scratch();
    let (program, script, jobs) = (folder.join("claude"), folder.join("loop"), folder.join("jobs"));
    symlink("/bin/sh", &program).expect("name the stand-in's shell");
    let body = r#"while read -r job; do /bin/sh "$job/keep" & done <"${0%/*}/jobs""#;
    fs::write(&script, body).expect("write the stand-in's script");
    let fifo = Arc::new(make_fifo(&jobs));
    let running = Run { argv: vec![program.into(), script.into()], ..launch.clone() }.spawn();
    (running.process.expect("the stand-in ended at once"), Parent::Listener(fifo))
}

impl StandIn {
    pub fn builder(world: &Sealed) -> StandInBuilder {
        StandInBuilder {
            launch: world.program("claude"),
            permission_mode: "default",
            headless: false,
            runs_session_start: true,
        }
    }

    /// An idle session with no name.
    #[track_caller]
    pub fn start(world: &Sealed) -> Self {
        Self::builder(world).start()
    }

    /// An idle session started with `HAILER_NAME`.
    #[track_caller]
    pub fn named(world: &Sealed, name: &str) -> Self {
        Self::builder(world).name(name).start()
    }

    pub fn pid(&self) -> u32 {
        self.process.pid
    }

    pub fn session_id(&self) -> String {
        self.transcript.session_id()
    }

    pub fn transcript(&self) -> &Transcript {
        &self.transcript
    }

    /// A hailer command as its shell tool would run it. No hook follows.
    pub fn hailer(&self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Run {
        self.program("hailer").args(args)
    }

    /// Any command as its shell tool would run it. After its death, the command is an orphan.
    pub fn program(&self, program: impl AsRef<OsStr>) -> Run {
        let parent = if self.process.is_alive() { self.parent.clone() } else { Parent::Nobody };
        let conversation = Some(self.transcript.clone());
        Run {
            argv: vec![program.as_ref().into()],
            parent,
            conversation,
            ..self.options.launch.clone()
        }
        .env("AI_AGENT", format!("claude-code_{}_agent", VERSION.replace('.', "-")))
        .env("CLAUDECODE", "1")
        .env("CLAUDE_CODE_CHILD_SESSION", "1")
        .env("CLAUDE_CODE_ENTRYPOINT", self.entrypoint())
        .env("CLAUDE_CODE_MESSAGING_SOCKET", self.socket())
        .env("CLAUDE_CODE_MESSAGING_TOKEN", "made-up")
        .env("CLAUDE_CODE_SESSION_ATTENDED", if self.options.headless { "0" } else { "1" })
        .env("CLAUDE_CODE_SESSION_ID", self.session_id())
        .env("CLAUDE_PID", self.pid().to_string())
    }

    pub fn record_path(&self) -> &Path {
        &self.record
    }

    #[track_caller]
    pub fn record(&self) -> Value {
        record::read(&self.record).expect("the stand-in has no record")
    }

    /// Changes its record, for instance to give it a wrong `procStart`.
    #[track_caller]
    pub fn edit_record(&self, edit: impl FnOnce(&mut Value)) {
        let _one_writer = crate::sealed::lock(&self.turn);
        let mut record = self.record();
        edit(&mut record);
        record::replace(&self.record, &record);
    }

    /// Changes its record's status. No hook runs.
    #[track_caller]
    pub fn set_status(&self, status: Status) {
        self.edit_record(|record| {
            if Status::of(record) == Some(status) {
                return;
            }
            record["status"] = status.word().into();
            record["updatedAt"] = now_ms().into();
            record["statusUpdatedAt"] = record["updatedAt"].clone();
            if status == Status::Waiting {
                record["waitingFor"] = "permission prompt".into();
            } else if let Some(fields) = record.as_object_mut() {
                fields.remove("waitingFor");
            }
        });
    }

    /// Dies by SIGKILL: no hook runs, and its record and socket file stay behind.
    #[track_caller]
    pub fn kill(&self) {
        self.inbox.set(InboxState::Closed);
        self.end_process();
    }

    /// Leaves by `/exit`. The record and socket go before SessionEnd runs.
    #[track_caller]
    pub fn exit(&self) {
        self.inbox.set(InboxState::Removed);
        fs::remove_file(&self.record).expect("remove the record");
        self.hook("SessionEnd", json!({"reason": "prompt_input_exit"}));
        self.end_process();
    }

    /// The same conversation in a new process, as after `claude --resume` with no `HAILER_NAME`.
    /// This one is left as it is, so `kill` or `exit` it first.
    #[track_caller]
    pub fn resume(&self) -> Self {
        let launch = self.options.launch.clone().env_remove("HAILER_NAME");
        let options = StandInBuilder { launch, runs_session_start: true, ..self.options.clone() };
        options.open(&self.session_id(), "resume")
    }

    #[track_caller]
    fn end_process(&self) {
        self.process.signal(Signal::KILL);
        // Until it is reaped, its pid still looks taken.
        let pid = i32::try_from(self.pid()).ok().and_then(rustix::process::Pid::from_raw);
        let gone = || pid.is_none_or(|pid| rustix::process::test_kill_process(pid).is_err());
        until("the stand-in to die", gone);
    }

    fn entrypoint(&self) -> &'static str {
        if self.options.headless { "sdk-cli" } else { "cli" }
    }

    /// The record as SessionStart finds it: with no status, and on a resume with a stale id.
    fn write_first_record(&self, source: &str) {
        let id = if source == "resume" { record::new_id() } else { self.session_id() };
        let now = now_ms();
        let mut record = json!({
            "pid": self.pid(), "sessionId": id, "cwd": self.options.launch.cwd, "startedAt": now,
            "procStart": self.process.start, "version": VERSION, "peerProtocol": 1,
            "peerFeatures": ["notify_idle", "reply_across_default_dirs", "artifact_yield"],
            "kind": "interactive", "entrypoint": self.entrypoint(), "asksForConvertedSkills": null,
            "messagingSocketPath": self.socket(),
            "name": "project-00", "nameSource": "derived", "nameSince": now,
        });
        if let Ok(namespace) = fs::read_link("/proc/self/ns/pid") {
            let machine = fs::read_to_string("/etc/machine-id").unwrap_or_default();
            record["pidDomain"] =
                format!("linux:{}:{}", machine.trim(), namespace.display()).into();
        }
        fs::create_dir_all(self.record.with_file_name("")).expect("make the sessions folder");
        record::replace(&self.record, &record);
    }
}

fn now_ms() -> i64 {
    jiff::Timestamp::now().as_millisecond()
}
