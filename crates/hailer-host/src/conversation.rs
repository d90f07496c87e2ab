//! Reading a client's own record of a conversation: what was said, and what its model calls used.

use std::collections::BTreeMap;
use std::path::Path;

use hailer_core::agent::conversation::{Entry, Role};
use hailer_core::agent::session::Session;
use hailer_core::agent::usage::ModelCall;
use hailer_core::{Refusal, Timestamp, refusal};
use serde_json::Value;

use crate::journal::{self, Since};

/// How far each part of a record has been read, in its client's own terms.
pub type Places = BTreeMap<String, i64>;

/// Both work after the session has ended, too.
pub trait Conversations: Sync {
    /// The whole conversation, oldest first, without those of its sub-agents.
    fn entries(&self, session: &Session) -> Result<Vec<Entry>, Refusal>;

    /// The model calls since `places`, with those of its sub-agents. It moves `places` on, and may repeat a call.
    fn calls(&self, session: &Session, places: &mut Places) -> Vec<ModelCall>;
}

pub(crate) fn unrecorded() -> Refusal {
    refusal!(NoConversation, "its client has no record of the conversation")
        .hint("a session has one from its first prompt on")
}

/// Gives `each` the lines that hold one of the `marks`, of those that a file of JSON Lines has gained since `places`.
pub(crate) fn read_on(
    path: &Path,
    places: &mut Places,
    marks: &[&str],
    mut each: impl FnMut(&Value),
) {
    let key = path.to_string_lossy().into_owned();
    let cursor = Some(places.get(&key).copied().unwrap_or(0));
    let read = journal::read(path, Since { cursor, bound_at: Timestamp::MIN }, marks, |line| {
        each(line);
        Vec::new()
    });
    places.extend(read.and_then(|read| read.cursor).map(|cursor| (key, cursor)));
}

/// The entries that `read` finds in those lines of a whole file.
pub(crate) fn entries_of(
    path: Option<&Path>,
    marks: &[&str],
    read: impl Fn(&Value) -> Vec<Entry>,
) -> Result<Vec<Entry>, Refusal> {
    let (path, mut entries) = (path.filter(|it| it.is_file()).ok_or_else(unrecorded)?, Vec::new());
    read_on(path, &mut Places::new(), marks, |line| entries.extend(read(line)));
    Ok(entries)
}

/// A tool call, from an input in the shape that most clients give it. `edits` if the tool changes its file.
pub(crate) fn tool_call(at: Option<Timestamp>, name: &str, input: &Value, edits: bool) -> Entry {
    let first = |keys: &[&str]| keys.iter().find_map(|key| input[key].as_str()).map(str::to_owned);
    let file = first(&["file_path", "filePath", "notebook_path", "path"]);
    let text = first(&["command", "pattern", "prompt"])
        .or(file.clone())
        .unwrap_or_else(|| input.to_string());
    let files = file.filter(|_| edits).into_iter().collect();
    Entry { tool: Some(name.to_owned()), files, ..Entry::new(at, Role::Tool, text) }
}

/// A count of a vendor's, or 0.
pub(crate) fn number(value: &Value) -> u64 {
    value.as_u64().unwrap_or_default()
}
