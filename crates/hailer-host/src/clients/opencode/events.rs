//! What a conversation tells of turns, background commands and sub-agents. The cursor is a time, in milliseconds.

use hailer_core::watch::detector::{Happening, TranscriptUpdate};
use hailer_core::watch::event::EventKind;
use hailer_core::{Refusal, Timestamp};
use serde_json::Value;

use super::server::Server;
use crate::journal::{Since, questions, text};

/// How many messages are asked for at first, and if those do not reach back to the last look.
const FEW: usize = 6;
const MANY: usize = 400;

pub fn news(server: &dyn Server, session: &str, since: Since) -> Result<TranscriptUpdate, Refusal> {
    let after = since.cursor.unwrap_or(since.bound_at.as_millisecond());
    let mut entries = server.messages(session, FEW)?;
    if entries.len() >= FEW && entries[0]["time"]["created"].as_i64() > Some(after) {
        entries = server.messages(session, MANY)?;
    }
    let mut told = happenings(&entries);
    told.retain(|(at, _)| *at > after);
    told.sort_by_key(|(at, _)| *at);
    let cursor = told.last().map_or(after, |(at, _)| *at);
    let mut told: Vec<_> = told.into_iter().map(|(_, happening)| happening).collect();
    if entries.last().is_some_and(|entry| entry["type"] != "idle") {
        told.extend(server.activity(session)?.asked.as_ref().map(dialog));
    }
    // While a sub-agent works, only its own conversation moves.
    let running =
        entries.iter().flat_map(parts).filter(|part| part["state"]["status"] == "running");
    let children = running.filter_map(|part| part["state"]["metadata"]["sessionID"].as_str());
    let children = children.filter(|id| id.bytes().all(|c| c.is_ascii_alphanumeric() || c == b'_'));
    let theirs: Vec<_> =
        children.flat_map(|id| server.messages(id, 1).unwrap_or_default()).collect();
    let times = entries.iter().chain(&theirs).filter_map(|entry| entry["time"].as_object());
    let latest = times.flat_map(|time| time.values()).filter_map(Value::as_i64).max();
    let written_at = latest.and_then(|at| Timestamp::from_millisecond(at).ok());
    Ok(TranscriptUpdate { told, cursor: Some(cursor), written_at })
}

fn parts(entry: &Value) -> impl Iterator<Item = &Value> {
    entry["content"].as_array().into_iter().flatten()
}

fn words(entry: &Value) -> String {
    let texts = parts(entry).filter(|part| part["type"] == "text");
    texts.filter_map(|part| part["text"].as_str()).collect::<Vec<_>>().join("\n")
}

/// Each with its time. The entries are oldest first.
fn happenings(entries: &[Value]) -> Vec<(i64, Happening)> {
    let (mut told, mut reply) = (Vec::new(), String::new());
    for entry in entries {
        let happening = match entry["type"].as_str().unwrap_or_default() {
            "assistant" => {
                reply = words(entry);
                let timed = |part: &Value| part["time"]["completed"].as_i64().zip(tool_ended(part));
                told.extend(parts(entry).filter_map(timed));
                None
            }
            "idle" => match entry["outcome"].as_str() {
                Some("succeeded") => Some(Happening::Replied(std::mem::take(&mut reply))),
                Some("failed") if entry["error"]["status"] == 429 => {
                    Some(Happening::Limited(text(&entry["error"]["message"])))
                }
                Some("failed") => Some(Happening::Failed(error_text(&entry["error"]))),
                _ => None,
            },
            "synthetic" => task_ended(entry),
            _ => None,
        };
        told.extend(entry["time"]["created"].as_i64().zip(happening));
    }
    told
}

/// The call of a command or sub-agent that goes on in the background, or of a sub-agent that was waited for.
fn tool_ended(part: &Value) -> Option<Happening> {
    let (state, is_subagent) = (&part["state"], part["name"] == "subagent");
    let (input, facts) = (&state["input"], &state["metadata"]);
    let id = text(&facts[if is_subagent { "sessionID" } else { "shellID" }]);
    if facts["status"] == "running" && state["status"] == "completed" && !id.is_empty() {
        let what = input["command"].as_str().or(input["description"].as_str());
        return Some(Happening::TaskStarted { id, what: what.unwrap_or_default().to_owned() });
    }
    let (kind, said) = match state["status"].as_str().filter(|_| is_subagent)? {
        "completed" => (EventKind::SubagentFinished, words(state)),
        "error" => (EventKind::TaskFailed, text(&state["error"]["message"])),
        _ => return None,
    };
    Some(Happening::TaskEnded { id, kind: Some(kind), what: result(&input["description"], &said) })
}

fn task_ended(entry: &Value) -> Option<Happening> {
    let (facts, label) = (&entry["metadata"], &entry["description"]);
    let (id, finished, what) = match facts["source"].as_str()? {
        "shell" => {
            let what = format!("exit code {}: {}", facts["exit"], text(label));
            (&facts["shellID"], EventKind::TaskFinished, what)
        }
        "subagent" => {
            (&facts["childID"], EventKind::SubagentFinished, result(label, &text(&entry["text"])))
        }
        _ => return None,
    };
    let kind = match facts["state"].as_str()? {
        "completed" if facts["exit"].as_i64().is_none_or(|code| code == 0) => Some(finished),
        "cancelled" | "interrupted" | "killed" => None,
        _ => Some(EventKind::TaskFailed),
    };
    Some(Happening::TaskEnded { id: text(id), kind, what })
}

/// A sub-agent's answer, without the lines of tags that OpenCode wraps it in.
fn result(label: &Value, said: &str) -> String {
    let lines = said.lines().filter(|line| !(line.starts_with('<') && line.ends_with('>')));
    format!("{}: {}", text(label), lines.collect::<Vec<_>>().join("\n"))
}

/// A request for permission or a question, in either version's form.
fn dialog(asked: &Value) -> Happening {
    let joined = |list: &Value, key: Option<&str>| {
        let items = list.as_array()?.iter().map(|item| text(key.map_or(item, |key| &item[key])));
        Some(items.collect::<Vec<_>>().join(" "))
    };
    let what = match asked["action"].as_str().or(asked["permission"].as_str()) {
        Some(action) => {
            let on = joined(&asked["resources"], None).or(joined(&asked["patterns"], None));
            format!("may it use {action}? {}", on.unwrap_or_default())
        }
        None => {
            questions(asked).or(joined(&asked["fields"], Some("description"))).unwrap_or_default()
        }
    };
    Happening::Dialog { id: text(&asked["id"]), what }
}

/// A server's error keeps its status, which shows that it may pass.
fn error_text(error: &Value) -> String {
    let status = error["status"].as_u64().filter(|&status| status >= 500);
    status.map(|status| format!("{status} ")).unwrap_or_default() + &text(&error["message"])
}
