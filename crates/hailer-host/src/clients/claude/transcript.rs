//! Reads in a session's transcript what the model was given, and whether it took a step with a message before it.

use std::collections::HashSet;
use std::io;
use std::path::{Path, PathBuf};

use hailer_core::MessageId;
use hailer_core::agent::session::TurnRecord;
use hailer_core::mail::printed::Entry;
use hailer_core::text::excerpt;
use serde::Deserialize;
use serde_json::Value;

use crate::journal::{modified, strings};
use crate::os::file;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Line {
    r#type: String,
    uuid: Option<String>,
    parent_uuid: Option<String>,
    #[serde(rename = "sourceToolAssistantUUID")]
    source_tool_assistant_uuid: Option<String>,
    #[serde(default)]
    is_sidechain: bool,
    #[serde(default)]
    is_api_error_message: bool,
}

/// The transcript of a session whose hooks have yet to name it.
pub fn find(config_dir: &Path, session: &str) -> Option<PathBuf> {
    let projects = std::fs::read_dir(config_dir.join("projects")).ok()?.flatten();
    let files = projects.map(|project| project.path().join(format!("{session}.jsonl")));
    files.filter(|file| file.is_file()).max_by_key(|file| modified(file))
}

pub(super) fn lines(path: &Path, from: u64) -> Option<impl Iterator<Item = Value> + use<>> {
    Some(file::lines(path, from).ok()?.filter_map(|line| serde_json::from_str(&line).ok()))
}

/// A line's `toolUseResult` has a command's whole output, but the model gets only its `message`.
pub fn since(path: &Path, from: u64) -> Option<Vec<Entry>> {
    let entry = |line: Value| match line["type"].as_str()? {
        _ if line["isSidechain"] == true => None,
        "user" => Some(Entry::Given(strings(&line["message"]["content"]))),
        "attachment" => Some(Entry::Given(strings(&line["rendered"]))),
        // Each block of a step has a line, and its first tool may run before its last block has come.
        "assistant" if line["apiBlockIndex"].as_u64().is_none_or(|index| index == 0) => {
            Some(Entry::Step(line["timestamp"].as_str()?.parse().ok()?))
        }
        _ => None,
    };
    Some(lines(path, from)?.filter_map(entry).collect())
}

pub fn after(path: &Path, from: u64, id: &MessageId) -> io::Result<TurnRecord> {
    if !path.is_file() {
        return Ok(TurnRecord::Silent);
    }
    Ok(judge(file::lines(path, from)?, id))
}

/// Only lines that descend from the message count. Escape before the model's first output takes a typed
/// prompt back with its hook's context: the lines stay, but the conversation goes on from an earlier one.
fn judge(lines: impl Iterator<Item = String>, id: &MessageId) -> TurnRecord {
    let mut descendants = HashSet::new();
    for text in lines {
        let Some(line) = serde_json::from_str::<Line>(&text).ok().filter(|line| !line.is_sidechain)
        else {
            continue;
        };
        // Of the results of calls made together, the next step descends from the last alone.
        let is_sibling = line.source_tool_assistant_uuid.is_some() && !descendants.is_empty();
        let descends = is_sibling || line.parent_uuid.is_some_and(|it| descendants.contains(&it));
        match line.r#type.as_str() {
            "assistant" if descends && line.is_api_error_message => {
                return TurnRecord::Failed(error_text(&text));
            }
            "assistant" if descends => return TurnRecord::Stepped,
            "user" if descends && text.contains("\"[Request interrupted by user") => {
                return TurnRecord::Failed("it was interrupted".to_owned());
            }
            "user" if !descends && !descendants.is_empty() && text.contains("\"promptSource\"") => {
                return TurnRecord::Dropped;
            }
            "assistant" => {}
            _ if descends || text.contains(id.as_str()) => descendants.extend(line.uuid),
            _ => {}
        }
    }
    TurnRecord::Silent
}

fn error_text(line: &str) -> String {
    let line: Value = serde_json::from_str(line).unwrap_or_default();
    excerpt(
        line.pointer("/message/content/0/text")
            .and_then(|text| text.as_str())
            .unwrap_or("an API error"),
        160,
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    const CONTEXT: &str = r#"{"type":"attachment","uuid":"b","parentUuid":"a","attachment":{"content":["id 7000000000"]}}"#;

    fn record(later: &str) -> TurnRecord {
        let lines = ["torn\"}", CONTEXT, r#"{"type":"api-request"}"#, later];
        judge(lines.iter().map(|line| line.to_string()), &MessageId::from_random(7))
    }

    #[test]
    fn only_a_step_that_descends_from_the_message_is_proof() {
        assert_eq!(record(r#"{"type":"assistant","parentUuid":"b"}"#), TurnRecord::Stepped);
        assert_eq!(record(r#"{"type":"assistant","parentUuid":"a"}"#), TurnRecord::Silent);
        assert_eq!(
            record(r#"{"type":"assistant","parentUuid":"b","isSidechain":true}"#),
            TurnRecord::Silent
        );
        assert_eq!(
            record(r#"{"type":"user","parentUuid":null,"promptSource":"typed"}"#),
            TurnRecord::Dropped
        );
    }

    #[test]
    fn an_api_error_is_no_step() {
        let line = r#"{"type":"assistant","parentUuid":"b","isApiErrorMessage":true,"message":{"content":[{"text":"429"}]}}"#;
        assert_eq!(record(line), TurnRecord::Failed("429".to_owned()));
    }
}
