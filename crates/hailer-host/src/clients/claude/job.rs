//! The record of a background session, in `jobs/<job>/state.json`. It outlives the job's worker.

use std::path::{Path, PathBuf};

use hailer_core::Timestamp;
use hailer_core::agent::session::Session;
use hailer_core::agent::status::{Source, State, Status};
use serde::Deserialize;
use serde_json::Value;

/// The clue that names a session's job.
pub const CLUE: &str = "job";

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Job {
    #[serde(skip)]
    pub id: String,
    pub cwd: PathBuf,
    /// The options that it was started with.
    pub respawn_flags: Vec<String>,
    session_id: String,
    resume_session_id: Option<String>,
    state: Value,
    tempo: Value,
    intent: Value,
    needs: Value,
    detail: Value,
    updated_at: Option<Timestamp>,
}

pub fn is_id(id: &str) -> bool {
    !id.is_empty() && id.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-')
}

impl Job {
    /// A job is named after the start of its first session's id, which finds one that was sent to the
    /// background after it registered.
    pub fn of(session: &Session, known: Option<&str>) -> Option<Self> {
        let ids = [known, session.clues.get(CLUE).map(String::as_str), session.key.id.get(..8)];
        ids.into_iter().flatten().filter(|id| is_id(id)).find_map(|id| {
            let job = Self::read(&session.client_dir, id)?;
            let holds_it = known == Some(id)
                || job.session_id == session.key.id
                || job.resume_session_id.as_ref() == Some(&session.key.id);
            holds_it.then_some(job)
        })
    }

    pub fn read(client_dir: &Path, id: &str) -> Option<Self> {
        let path = client_dir.join(format!("jobs/{id}/state.json"));
        Some(Self { id: id.to_owned(), ..serde_json::from_slice(&std::fs::read(path).ok()?).ok()? })
    }

    pub fn failed_since(&self, since: Timestamp) -> bool {
        self.state == "failed" && self.updated_at >= Some(since)
    }

    /// Its status while it has no worker.
    pub fn stopped(&self) -> Status {
        Status::new(State::Stopped, Source::SessionRecord, self.updated_at)
            .because(format!("`claude attach {}` resumes it", self.id))
    }

    pub fn describe(&self) -> String {
        let rows = [
            ("task", &self.intent),
            ("state", &self.state),
            ("tempo", &self.tempo),
            ("needs", &self.needs),
            ("latest", &self.detail),
        ];
        let rows = rows.iter().filter(|(_, value)| !value.is_null()).map(|(label, value)| {
            format!("\n{label:<8}{}", value.as_str().map_or_else(|| value.to_string(), Into::into))
        });
        let id = &self.id;
        format!("Background job {id}; `claude attach {id}` opens it.{}", rows.collect::<String>())
    }
}
