//! Whether a command that changes a name or drops posts runs for a sub-agent. Its variables are its parent's (2.1.358), so
//! only the transcripts tell: that of whoever runs it has a tool call with no result yet.

use std::path::Path;
use std::time::{Duration, Instant};

use hailer_core::Timestamp;
use hailer_core::time::between;
use serde_json::Value;

use super::transcript::lines;
use crate::journal::modified;

/// A call is written up to 100 ms after it has started.
const PATIENCE: Duration = Duration::from_millis(400);
const PAUSE: Duration = Duration::from_millis(40);
const TAIL: u64 = 256 << 10;
/// A sub-agent that was stopped may leave a call open for ever.
const RECENT: Duration = Duration::from_secs(120);
const MOST_LOOKED_AT: usize = 32;
/// One of them is in each such command and tool.
const WORDS: [&str; 4] = ["register", "rename", "rearm", "--skip-posts"];

pub fn is_caller(transcript: &Path) -> bool {
    let folder = transcript.with_extension("").join("subagents");
    if !folder.is_dir() {
        return false;
    }
    let names_it = |calls: &[String]| calls.iter().any(|it| WORDS.iter().any(|w| it.contains(w)));
    let (start, mut own) = (Instant::now(), open_calls(transcript));
    while !names_it(&own) && start.elapsed() < PATIENCE {
        std::thread::sleep(PAUSE);
        own = open_calls(transcript);
    }
    if names_it(&own) {
        return false;
    }
    let files = std::fs::read_dir(folder).into_iter().flatten().flatten().map(|file| file.path());
    let files = files.filter(|file| file.extension().is_some_and(|it| it == "jsonl"));
    let mut files: Vec<_> = files.filter_map(|file| Some((modified(&file)?, file))).collect();
    files.sort();
    files.iter().rev().take(MOST_LOOKED_AT).any(|(written_at, file)| {
        let theirs = open_calls(file);
        // A script may hide the command, but a parent that runs no tool has not run it.
        let is_at_work = !theirs.is_empty() && between(*written_at, Timestamp::now()) < RECENT;
        names_it(&theirs) || (own.is_empty() && is_at_work)
    })
}

/// The tool and input of each call of the latest step that has no result, but for those that start sub-agents.
fn open_calls(transcript: &Path) -> Vec<String> {
    let from = transcript.metadata().map_or(0, |file| file.len().saturating_sub(TAIL));
    let (mut step, mut open) = (Value::Null, Vec::<Value>::new());
    for line in lines(transcript, from).into_iter().flatten() {
        let message = &line["message"];
        if line["type"] == "assistant" && message["id"] != step {
            (step, open) = (message["id"].clone(), Vec::new());
        }
        let is_said = line["type"] == "assistant" || line["type"] == "user";
        for block in message["content"].as_array().into_iter().flatten().filter(|_| is_said) {
            match (block["type"].as_str(), block["name"].as_str()) {
                (Some("tool_use"), Some("Agent" | "Task")) => {}
                (Some("tool_use"), _) => open.push(block.clone()),
                (Some("tool_result"), _) => open.retain(|call| call["id"] != block["tool_use_id"]),
                _ => {}
            }
        }
    }
    open.iter().map(|call| format!("{} {}", call["name"], call["input"])).collect()
}
