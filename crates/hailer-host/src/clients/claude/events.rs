//! Background commands and sub-agents, from the transcript: no hook but the hot one tells of their start.

use std::path::Path;

use hailer_core::watch::detector::{Happening, TranscriptUpdate};
use hailer_core::watch::event::EventKind;
use serde_json::Value;

use crate::journal::{self, Since, modified, tagged, text};

const NOTIFICATION: &str = "<task-notification>";
const MARKS: &[&str] = &["\"tool_use\"", "\"backgroundTaskId\"", "\"agentId\"", NOTIFICATION];

pub fn news(transcript: &Path, since: Since) -> Option<TranscriptUpdate> {
    let mut news = journal::read(transcript, since, MARKS, happenings)?;
    let subagents = std::fs::read_dir(transcript.with_extension("").join("subagents"));
    let written = subagents.into_iter().flatten().flatten().map(|file| modified(&file.path()));
    news.written_at = written.fold(news.written_at, Option::max);
    Some(news)
}

fn happenings(line: &Value) -> Vec<Happening> {
    let called = |call: &Value| {
        let what = call["input"]["description"].as_str().or(call["input"]["command"].as_str())?;
        Some(Happening::Called { call: text(&call["id"]), what: what.to_owned() })
    };
    match line["message"]["content"].as_array().filter(|_| line["type"] == "assistant") {
        Some(calls) => calls.iter().filter_map(called).collect(),
        None => outcome(line).into_iter().collect(),
    }
}

fn outcome(line: &Value) -> Option<Happening> {
    let (result, parts) = (&line["toolUseResult"], &line["message"]["content"]);
    if line["isSidechain"] == true {
        None
    } else if line["operation"] == "enqueue" {
        ended(line["content"].as_str()?.strip_prefix(NOTIFICATION)?)
    } else if let Some(id) = result["backgroundTaskId"].as_str() {
        Some(Happening::Backgrounded { call: text(&parts[0]["tool_use_id"]), id: Some(id.into()) })
    } else {
        let id = result["agentId"].as_str()?.to_owned();
        Some(match result["status"].as_str()? {
            "async_launched" => Happening::TaskStarted { id, what: text(&result["description"]) },
            "completed" => {
                let (kind, what) =
                    (EventKind::SubagentFinished, text(&result["content"][0]["text"]));
                Happening::TaskEnded { id, kind: Some(kind), what }
            }
            _ => return None,
        })
    }
}

/// A monitor's notifications have no status until its last.
fn ended(notification: &str) -> Option<Happening> {
    let (head, _) = notification.split_once("<result>").unwrap_or((notification, ""));
    let summary = tagged(head, "summary").unwrap_or_default();
    let kind = match tagged(head, "status")? {
        "completed" if summary.starts_with("Agent ") => Some(EventKind::SubagentFinished),
        "completed" => Some(EventKind::TaskFinished),
        "failed" => Some(EventKind::TaskFailed),
        _ => None,
    };
    let result = tagged(notification, "result");
    let what = result.map_or_else(|| summary.to_owned(), |result| format!("{summary}: {result}"));
    Some(Happening::TaskEnded { id: tagged(head, "task-id")?.to_owned(), kind, what })
}
