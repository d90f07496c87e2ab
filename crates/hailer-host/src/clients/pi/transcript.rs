//! What the lines of Pi's transcript hold, as of 1.11.0.

use hailer_core::agent::conversation::{Entry, Role};
use hailer_core::agent::usage::{ModelCall, Tokens};
use serde_json::Value;

use crate::clients::hooked::transcript::INTERRUPTED;
use crate::conversation::{number, tool_call};
use crate::journal::{strings, text};
use crate::launch::written_at;

pub fn entries(line: &Value) -> Vec<Entry> {
    let (at, message) = (written_at(line), &line["message"]);
    let only = |role, text| vec![Entry::new(at, role, text)];
    let part = |part: &Value| match part["type"].as_str()? {
        "text" => Some(Entry::new(at, Role::Model, text(&part["text"]))),
        "toolCall" => {
            let name = text(&part["name"]);
            Some(tool_call(at, &name, &part["arguments"], name == "edit" || name == "write"))
        }
        _ => None,
    };
    match message["role"].as_str().or(line["type"].as_str()).unwrap_or_default() {
        "custom_message" => only(Role::Context, strings(&line["content"])),
        "user" => only(Role::User, strings(&message["content"])),
        "toolResult" => only(Role::Output, strings(&message["content"])),
        "assistant" if message["stopReason"] == "aborted" => {
            only(Role::Error, INTERRUPTED.to_owned())
        }
        "assistant" if message["stopReason"] == "error" => {
            only(Role::Error, text(&message["errorMessage"]))
        }
        "assistant" => {
            message["content"].as_array().into_iter().flatten().filter_map(part).collect()
        }
        _ => Vec::new(),
    }
}

/// It states a cost of 0 for a model whose price it does not know.
pub fn call(line: &Value) -> Option<ModelCall> {
    let (usage, at) = (line["message"].get("usage").or(line.get("usage"))?, written_at(line)?);
    let tokens = Tokens {
        input: number(&usage["input"]),
        cache_read: number(&usage["cacheRead"]),
        cache_write: number(&usage["cacheWrite"]),
        output: number(&usage["output"]),
    };
    let cost = usage["cost"]["total"]
        .as_f64()
        .filter(|&cost| cost > 0.0)
        .map(|cost| (cost * 1e6).round() as u64);
    // A line's id is unique only within its file.
    (tokens.total() > 0).then(|| ModelCall {
        id: format!("{}@{at}", text(&line["id"])),
        at,
        tokens,
        cost,
    })
}
