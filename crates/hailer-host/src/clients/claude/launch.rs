//! Starting and ending Claude Code, in a terminal or as a background job.

mod choices;

use std::path::{Path, PathBuf};

use hailer_core::Refusal;
use hailer_core::agent::session::{Session, SessionKey};
use hailer_core::wake::typing::Key;
use hailer_core::worker::launch::{ADDED_FOLDER, Flags};

use super::Claude;
use super::job::{self, Job};
use super::record::Record;
use crate::clients::claude::CLIENT;
use crate::launch::{self, Launcher, Line, Naming, Order, Sought, Traces};
use crate::os::process::{self, Process};
use crate::terminal::Screen;

fn transcript(client_dir: &Path, id: &str) -> Option<PathBuf> {
    let projects = std::fs::read_dir(client_dir.join("projects")).ok()?.flatten();
    projects.map(|folder| folder.path().join(format!("{id}.jsonl"))).find(|file| file.is_file())
}

impl Launcher for Claude {
    /// A job has its service's key, even if the command that starts it has another (2.1.358).
    fn shared_server(&self, order: &Order) -> Option<launch::SharedServer> {
        let is_job = order.program.last().is_some_and(|word| word == "--bg");
        let lock = launch::client_dir(CLIENT, &order.env, &order.cwd).join("daemon.lock");
        let process = launch::recorded_in(&lock, CLIENT).filter(|_| is_job)?;
        // A spawner that is a job has these variables itself.
        let is_spawners = process::ancestors().any(|above| above.pid == process.pid);
        (!is_spawners).then_some(launch::SharedServer { process, way_out: None })
    }

    fn line(&self, order: &Order) -> Result<Line, Refusal> {
        launch::require_set_up(CLIENT, order)?;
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

    fn background(&self) -> Option<&'static dyn launch::Background> {
        Some(&Self)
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
            key: SessionKey::new(CLIENT, &record.session_id)?,
            process: Some(process.id()),
            cwd: sought.cwd.clone(),
            client_dir: sought.client_dir.clone(),
            transcript: transcript(&sought.client_dir, &record.session_id),
            clues: [(job::CLUE.to_owned(), id.clone())].into(),
        })
    }
}
