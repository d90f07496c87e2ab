//! Claude Code's background sessions: `claude --bg`.

use std::path::Path;
use std::time::Duration;

use hailer_core::agent::session::Session;
use hailer_core::agent::status::Liveness;
use hailer_core::text::excerpt;
use hailer_core::worker::launch::Flags;
use hailer_core::{Refusal, refusal};

use super::job::{self, Job};
use super::record::Record;
use super::{CLIENT, Claude};
use crate::launch::{self, Background, BackgroundJob, Environment, Sought};
use crate::os::process;
use crate::terminal::owned_process;

/// How long the worker of a stopped job may take to leave.
const LEAVING: Duration = Duration::from_secs(30);

impl Background for Claude {
    fn option(&self) -> &'static str {
        "--bg"
    }

    fn start(&self, words: &[String], cwd: &Path, env: &Environment) -> Result<String, Refusal> {
        let said = launch::run(words, cwd, env)?;
        let id = said.split_once("claude attach ").and_then(|(_, rest)| {
            rest.split(|c: char| !c.is_ascii_alphanumeric() && c != '-')
                .next()
                .filter(|id| job::is_id(id))
        });
        id.map(str::to_owned).ok_or_else(|| {
            refusal!(NotStarted, "claude named no job: {}", excerpt(&said, 200))
                .hint(self.list_hint())
        })
    }

    fn job(&self, session: &Session) -> Option<BackgroundJob> {
        let is_gone = session.process.as_ref().map(process::liveness) == Some(Liveness::Gone);
        let (job, worker) = match Record::of(session) {
            Some((record, worker)) => (Job::of(session, Some(record.job()?))?, Some(worker)),
            None => (Job::of(session, None).filter(|_| is_gone)?, None),
        };
        // A worker is started in advance, so what its process shows lacks the job's key and gateway (2.1.358).
        let mut env = launch::own_environment();
        if launch::client_dir(CLIENT, &env, &job.cwd) != session.client_dir {
            env.insert(
                "CLAUDE_CONFIG_DIR".into(),
                session.client_dir.to_string_lossy().into_owned(),
            );
        }
        let flags = Flags::of(CLIENT, &job.respawn_flags);
        Some(BackgroundJob { kind: &Self, id: job.id, flags, cwd: job.cwd, env, worker })
    }

    /// `claude stop` returns before the worker has left, and until then `--resume` starts a copy of the conversation (2.1.358).
    fn stop(
        &self,
        id: &str,
        env: &Environment,
        worker: Option<&process::Process>,
    ) -> Result<(), Refusal> {
        let words = [&launch::require_program("claude", env)?, "stop", id].map(str::to_owned);
        launch::run(&words, Path::new("/"), env)?;
        worker.map_or(Ok(()), |worker| owned_process::await_end(&worker.id(), LEAVING))
    }

    fn is_own(&self) -> bool {
        crate::variable("CLAUDE_JOB_DIR").is_some()
    }

    fn has_failed(&self, sought: &Sought, id: &str) -> bool {
        Job::read(&sought.client_dir, id).is_some_and(|job| job.failed_since(sought.since))
    }

    fn describe(&self, sought: &Sought, id: &str) -> Option<String> {
        Job::read(&sought.client_dir, id).map(|job| job.describe())
    }

    fn attach_command(&self, id: &str) -> String {
        format!("claude attach {id}")
    }

    fn list_hint(&self) -> &'static str {
        "`claude agents` lists its background sessions"
    }
}
