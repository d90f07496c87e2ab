//! Starting and ending Claude Code, in a terminal or as a background job.

mod choices;

use std::path::{Path, PathBuf};
use std::time::Duration;

use hailer_core::launch::{ADDED_FOLDER, Flags};
use hailer_core::session::{Client, Session, SessionKey};
use hailer_core::status::Liveness;
use hailer_core::text::excerpt;
use hailer_core::typing::Key;
use hailer_core::{ErrorCode, Refusal};

use super::Claude;
use super::job::{self, Job};
use super::record::Record;
use crate::home::Home;
use crate::launch::{self, Environment, Launcher, Line, Naming, Order, Sought, Traces};
use crate::os::process::{self, Process};
use crate::terminal::{Screen, owned_process};

/// How long the worker of a stopped job may take to leave.
const LEAVING: Duration = Duration::from_secs(30);

fn transcript(client_dir: &Path, id: &str) -> Option<PathBuf> {
    let projects = std::fs::read_dir(client_dir.join("projects")).ok()?.flatten();
    projects.map(|folder| folder.path().join(format!("{id}.jsonl"))).find(|file| file.is_file())
}

impl Launcher for Claude {
    /// A job has its service's key, even if the command that starts it has another (2.1.358).
    fn shared_server(&self, order: &Order) -> Option<launch::SharedServer> {
        let is_job = order.program.last().is_some_and(|word| word == "--bg");
        let lock = launch::client_dir(Client::Claude, &order.env, &order.cwd).join("daemon.lock");
        let process = launch::recorded_in(&lock, Client::Claude).filter(|_| is_job)?;
        // A spawner that is a job has these variables itself.
        let is_spawners = process::ancestors().any(|above| above.pid == process.pid);
        (!is_spawners).then_some(launch::SharedServer { process, way_out: None })
    }

    fn line(&self, order: &Order) -> Result<Line, Refusal> {
        launch::require_set_up(Client::Claude, order)?;
        let resume: Vec<_> = order.resume.iter().map(|id| format!("--resume={id}")).collect();
        let flags = order.flags.clone().only(|flag| flag.name != ADDED_FOLDER);
        let mut line = Line::plain(&Order { flags, ..order.clone() }, &resume);
        // It hands them over so when it restarts itself (2.1.358). A job's variables would reach later jobs.
        let folders = order.flags.values(ADDED_FOLDER);
        if !folders.is_empty() && order.program.last().is_none_or(|word| word != "--bg") {
            let list = serde_json::json!(folders).to_string();
            line.env.insert("CLAUDE_RELAUNCH_SESSION_ADD_DIRS".to_owned(), list);
        }
        // An option such as `--add-dir` would take the prompt for one more of its values.
        line.words.push("--".to_owned());
        Ok(line)
    }

    fn attachment(&self, file: &Path) -> Option<String> {
        Some(format!("@\"{}\"", file.to_str()?))
    }

    /// A job's worker is started in advance, so only the job's record has its options.
    fn arguments(&self, session: &Session, process: &Process) -> Vec<String> {
        let record = Record::of(session).map(|(record, _)| record);
        let job = record.and_then(|record| Job::of(session, Some(record.job()?)));
        job.map_or_else(
            || process.arguments().into_iter().skip(1).collect(),
            |job| job.respawn_flags,
        )
    }

    fn folder(&self, session: &Session, _process: &crate::os::process::Process) -> Option<PathBuf> {
        Record::of(session).map(|(record, _)| record.cwd).filter(|cwd| cwd.is_absolute())
    }

    /// A session that never had a prompt has left nothing to resume.
    fn can_resume(&self, session: &Session) -> bool {
        session.transcript.as_ref().is_some_and(|file| file.is_file())
            || transcript(&session.client_dir, &session.key.id).is_some()
    }

    fn as_left(&self, flags: Flags, traces: &Traces) -> Flags {
        choices::as_left(flags, traces)
    }

    fn after_own(&self, own: &Flags, left: &Flags) -> Option<Flags> {
        choices::after_own(own, left)
    }

    fn shown_mode(&self, screen: &Screen) -> Option<&'static str> {
        choices::shown_mode(screen)
    }

    /// The service that keeps background sessions.
    fn is_shared(&self, process: &Process) -> bool {
        process.arguments().get(1).is_some_and(|word| word == "daemon")
    }

    /// "No" is chosen at first (2.1.358).
    fn trust_key(&self, screen: &Screen) -> Option<Key> {
        let shows = |wanted: &str| screen.lines.iter().any(|line| line.trim() == wanted);
        if !shows("Trust this folder?") || screen.ruled_box('❯').is_some() {
            None
        } else if shows("❯ Yes, I trust this folder") {
            Some(Key::Enter)
        } else {
            (shows("❯ No, exit") && shows("Yes, I trust this folder")).then_some(Key::Down)
        }
    }

    fn find(&self, sought: &Sought) -> Option<Session> {
        let Naming::Job(id) = &sought.naming else {
            return None;
        };
        let (record, process) =
            Record::live(&sought.client_dir).find(|(record, _)| record.job() == Some(id))?;
        Some(Session {
            key: SessionKey::new(Client::Claude, &record.session_id)?,
            process: Some(process.id()),
            cwd: sought.cwd.clone(),
            client_dir: sought.client_dir.clone(),
            transcript: transcript(&sought.client_dir, &record.session_id),
            clues: [(job::CLUE.to_owned(), id.clone())].into(),
        })
    }
}

/// Runs a command line that has `--bg`, and returns its job.
pub fn start_job(words: &[String], cwd: &Path, env: &Environment) -> Result<Naming, Refusal> {
    let said = launch::run(words, cwd, env)?;
    let id = said.split_once("claude attach ").and_then(|(_, rest)| {
        rest.split(|c: char| !c.is_ascii_alphanumeric() && c != '-')
            .next()
            .filter(|id| job::is_id(id))
    });
    id.map(|id| Naming::Job(id.to_owned())).ok_or_else(|| {
        Refusal::new(ErrorCode::NotStarted, format!("claude named no job: {}", excerpt(&said, 200)))
            .hint("`claude agents` lists its background sessions")
    })
}

/// The job of a background session, running or stopped.
#[derive(Debug, Clone)]
pub struct BackgroundJob {
    pub id: String,
    pub flags: Flags,
    pub cwd: PathBuf,
    pub client_dir: PathBuf,
    pub worker: Option<Process>,
}

impl BackgroundJob {
    /// Its record says what will be run, so it counts only in a folder that a hook has vouched for.
    pub fn of(home: &Home, session: &Session) -> Option<Self> {
        if session.key.client != Client::Claude || !home.vouches_for(&session.client_dir) {
            return None;
        }
        let is_gone = session.process.as_ref().map(process::liveness) == Some(Liveness::Gone);
        let (job, worker) = match Record::of(session) {
            Some((record, worker)) => (Job::of(session, Some(record.job()?))?, Some(worker)),
            None => (Job::of(session, None).filter(|_| is_gone)?, None),
        };
        Some(Self {
            flags: Flags::of(Client::Claude, &job.respawn_flags),
            id: job.id,
            cwd: job.cwd,
            client_dir: session.client_dir.clone(),
            worker,
        })
    }

    /// This process's own, pointed at the job's Claude Code. A worker is started in advance, so what
    /// its process shows lacks the job's key and gateway (2.1.358).
    pub fn environment(&self) -> Environment {
        let mut env = launch::own_environment();
        if launch::client_dir(Client::Claude, &env, &self.cwd) != self.client_dir {
            env.insert("CLAUDE_CONFIG_DIR".into(), self.client_dir.to_string_lossy().into_owned());
        }
        env
    }

    pub fn stop(id: &str, program: &str, env: &Environment) -> Result<(), Refusal> {
        launch::run(&[program, "stop", id].map(str::to_owned), Path::new("/"), env).map(drop)
    }

    /// Stops it if it runs. `claude stop` returns before the worker has left, and until then `--resume`
    /// starts a copy of the conversation (2.1.358).
    pub fn end(&self) -> Result<(), Refusal> {
        let Some(worker) = &self.worker else {
            return Ok(());
        };
        let env = self.environment();
        Self::stop(&self.id, &launch::require_program("claude", &env)?, &env)?;
        owned_process::await_end(&worker.id(), LEAVING)
    }

    /// True if this process runs inside a job.
    pub fn is_own() -> bool {
        crate::variable("CLAUDE_JOB_DIR").is_some()
    }

    pub fn has_failed(sought: &Sought, id: &str) -> bool {
        Job::read(&sought.client_dir, id).is_some_and(|job| job.failed_since(sought.since))
    }

    /// What a job that has no session yet says of itself.
    pub fn describe(client_dir: &Path, id: &str) -> Option<String> {
        Job::read(client_dir, id).map(|job| job.describe())
    }
}
