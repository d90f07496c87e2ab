//! A conversation and its model calls, from the transcript.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use hailer_core::Refusal;
use hailer_core::agent::conversation::{Entry, Role};
use hailer_core::agent::session::Session;
use hailer_core::agent::usage::{ModelCall, Tokens};
use hailer_core::text::list;
use serde_json::Value;

use super::Codex;
use super::thread::Thread;
use super::transcript::error_text;
use crate::conversation::{Conversations, Places, entries_of, number, read_on, tool_call};
use crate::journal::{strings, text};
use crate::launch::written_at;

const MARKS: &[&str] = &["\"item_completed\"", "\"task_complete\"", "[hailer]"];
/// In [`Places`], this and its id stand for a sub-agent whose transcript has yet to be found.
const SOUGHT: &str = "thread ";

impl Conversations for Codex {
    fn entries(&self, session: &Session) -> Result<Vec<Entry>, Refusal> {
        entries_of(Thread::of(session)?.transcript(), MARKS, entries)
    }

    fn calls(&self, session: &Session, places: &mut Places) -> Vec<ModelCall> {
        let own = Thread::of(session).ok().and_then(|it| it.transcript().map(Path::to_owned));
        let known = places.keys().filter(|key| !key.starts_with(SOUGHT)).map(PathBuf::from);
        let mut files: BTreeSet<_> = known.chain(own).collect();
        let mut calls = Vec::new();
        while let Some(file) = files.pop_first() {
            let mut started = Vec::new();
            read_on(&file, places, &["\"token_usage_record\"", "\"spawn_agent\""], |line| {
                calls.extend(call(line));
                let ids = line["payload"]["item"]["receiver_thread_ids"].as_array();
                started.extend(
                    ids.into_iter().flatten().map(|id| (format!("{SOUGHT}{}", text(id)), 0)),
                );
            });
            places.extend(started);
            places.retain(|key, _| {
                let found = key
                    .strip_prefix(SOUGHT)
                    .and_then(|id| find(&session.client_dir.join("sessions"), id, 3));
                found.map(|file| files.insert(file)).is_none()
            });
        }
        calls
    }
}

/// A thread's transcript, in folders by year, month and day. The newest are tried first.
fn find(folder: &Path, thread: &str, depth: u8) -> Option<PathBuf> {
    let entries: BTreeSet<_> =
        std::fs::read_dir(folder).ok()?.flatten().map(|it| it.path()).collect();
    entries.into_iter().rev().take(if depth == 0 { usize::MAX } else { 2 }).find_map(|path| {
        match depth {
            0 => {
                Some(path).filter(|it| it.to_string_lossy().ends_with(&format!("-{thread}.jsonl")))
            }
            _ => find(&path, thread, depth - 1),
        }
    })
}

/// The response items repeat the events, and only they have what a hook added.
fn entries(line: &Value) -> Vec<Entry> {
    let (at, payload) = (written_at(line), &line["payload"]);
    let said = |role, text| Entry::new(at, role, text);
    let tool = |name: &str, text| Entry { tool: Some(name.to_owned()), ..said(Role::Tool, text) };
    let item = &payload["item"];
    match item["type"].as_str().or(payload["type"].as_str()).unwrap_or_default() {
        "message" if payload["role"] == "developer" => {
            let text = Some(strings(payload)).filter(|text| text.starts_with("[hailer]"));
            text.map(|text| said(Role::Context, text)).into_iter().collect()
        }
        "HookPrompt" => vec![said(Role::Context, strings(&item["fragments"]))],
        "UserMessage" => vec![said(Role::User, strings(item))],
        "AgentMessage" | "Plan" => vec![said(Role::Model, strings(item))],
        "CommandExecution" => {
            let command = item["command"].as_array().and_then(|words| words.last()).map(text);
            vec![
                tool("shell", command.unwrap_or_default()),
                said(Role::Output, text(&item["aggregated_output"])),
            ]
        }
        "FileChange" => {
            let files: Vec<_> =
                item["changes"].as_object().iter().flat_map(|it| it.keys()).cloned().collect();
            vec![Entry { files: files.clone(), ..tool("apply_patch", list(files)) }]
        }
        "McpToolCall" => vec![
            tool_call(at, &text(&item["tool"]), &item["arguments"], false),
            said(Role::Output, strings(&item["result"])),
        ],
        "CollabAgentToolCall" => vec![tool(&text(&item["tool"]), text(&item["prompt"]))],
        "task_complete" if !payload["error"].is_null() => {
            vec![said(Role::Error, error_text(&payload["error"]))]
        }
        _ => Vec::new(),
    }
}

/// Its input includes what came from the cache or went there (0.177.3).
fn call(line: &Value) -> Option<ModelCall> {
    let record = Some(&line["payload"]).filter(|_| line["type"] == "token_usage_record")?;
    let count = |key| number(&record["usage"][key]);
    let (cache_read, cache_write) =
        (count("cached_input_tokens"), count("cache_write_input_tokens"));
    let input = count("input_tokens").saturating_sub(cache_read).saturating_sub(cache_write);
    let tokens = Tokens { input, cache_read, cache_write, output: count("output_tokens") };
    let id = format!("{} {}", text(&record["turn_id"]), record["response_id"].as_str()?);
    Some(ModelCall { id, at: written_at(line)?, tokens, cost: None })
}
