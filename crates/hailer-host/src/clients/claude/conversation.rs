//! A conversation and its model calls, from the transcript.

use hailer_core::Refusal;
use hailer_core::agent::conversation::{Entry, Role};
use hailer_core::agent::session::Session;
use hailer_core::agent::usage::{ModelCall, Tokens};
use serde_json::Value;

use super::{Claude, transcript};
use crate::conversation::{Conversations, Places, entries_of, number, read_on, tool_call};
use crate::journal::{strings, text};
use crate::launch::written_at;

const MARKS: &[&str] =
    &["\"type\":\"user\"", "\"type\":\"assistant\"", "\"hook_additional_context\""];

fn file_of(session: &Session) -> Option<std::path::PathBuf> {
    let named = session.transcript.clone().filter(|path| path.is_file());
    named.or_else(|| transcript::find(&session.client_dir, &session.key.id))
}

impl Conversations for Claude {
    fn entries(&self, session: &Session) -> Result<Vec<Entry>, Refusal> {
        entries_of(file_of(session).as_deref(), MARKS, entries)
    }

    fn calls(&self, session: &Session, places: &mut Places) -> Vec<ModelCall> {
        let (Some(own), mut calls) = (file_of(session), Vec::new()) else { return Vec::new() };
        let subagents = std::fs::read_dir(own.with_extension("").join("subagents"));
        let files = subagents.into_iter().flatten().flatten().map(|file| file.path());
        for file in files.chain([own]).filter(|it| it.extension().is_some_and(|it| it == "jsonl")) {
            read_on(&file, places, &["\"output_tokens\""], |line| calls.extend(call(line)));
        }
        calls
    }
}

fn entries(line: &Value) -> Vec<Entry> {
    let (at, content) = (written_at(line), &line["message"]["content"]);
    let is_typed = line["origin"]["kind"].as_str().is_none_or(|kind| kind == "human")
        && ["isMeta", "isCompactSummary"].iter().all(|key| line[key] != true);
    let speaker = match line["type"].as_str().unwrap_or_default() {
        _ if line["isSidechain"] == true => return Vec::new(),
        "attachment" => return vec![Entry::new(at, Role::Context, strings(&line["attachment"]))],
        "assistant" if line["isApiErrorMessage"] == true => Role::Error,
        "assistant" => Role::Model,
        "user" if is_typed => Role::User,
        "user" => Role::Context,
        _ => return Vec::new(),
    };
    let block = |block: &Value| match block["type"].as_str().unwrap_or("text") {
        "text" => Some(Entry::new(at, speaker, strings(block))),
        "tool_result" => Some(Entry::new(at, Role::Output, strings(block))),
        "tool_use" => {
            let name = text(&block["name"]);
            let edits = matches!(name.as_str(), "Edit" | "Write" | "NotebookEdit");
            Some(tool_call(at, &name, &block["input"], edits))
        }
        _ => None,
    };
    let blocks = content.as_array().map_or(std::slice::from_ref(content), Vec::as_slice);
    blocks.iter().filter_map(block).collect()
}

/// Each block of an answer has a line that repeats the usage, and only the last has the final count (2.1.358).
fn call(line: &Value) -> Option<ModelCall> {
    let usage = Some(&line["message"]["usage"]).filter(|_| line["type"] == "assistant")?;
    let tokens = Tokens {
        input: number(&usage["input_tokens"]),
        cache_read: number(&usage["cache_read_input_tokens"]),
        cache_write: number(&usage["cache_creation_input_tokens"]),
        output: number(&usage["output_tokens"]),
    };
    Some(ModelCall {
        id: line["message"]["id"].as_str()?.into(),
        at: written_at(line)?,
        tokens,
        cost: None,
    })
}
