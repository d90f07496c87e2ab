//! What the lines of Gemini CLI's transcript hold, as of 0.72.0. It writes an answer's line again as its tool calls go on.

use hailer_core::agent::conversation::{Entry, Role};
use hailer_core::agent::usage::{ModelCall, Tokens};
use serde_json::Value;

use crate::clients::hooked::transcript::INTERRUPTED;
use crate::clients::parts;
use crate::conversation::number;
use crate::journal::text;
use crate::launch::written_at;

pub fn entries(line: &Value) -> Vec<Entry> {
    let (at, content) = (written_at(line), &line["content"]);
    match line["type"].as_str().unwrap_or_default() {
        "user" => parts::entries(at, Role::User, content),
        "gemini" => {
            let calls = line["toolCalls"].as_array().into_iter().flatten();
            let calls = calls
                .filter(|call| call["status"] != "cancelled")
                .map(|call| parts::called(at, call));
            parts::entries(at, Role::Model, content).into_iter().chain(calls).collect()
        }
        "error" => vec![Entry::new(at, Role::Error, text(content))],
        "info" if content == "Request cancelled." => {
            vec![Entry::new(at, Role::Error, INTERRUPTED.to_owned())]
        }
        _ => Vec::new(),
    }
}

pub fn call(line: &Value) -> Option<ModelCall> {
    let used = Some(&line["tokens"]).filter(|it| it.is_object())?;
    let cached = number(&used["cached"]);
    let tokens = Tokens {
        input: number(&used["input"]).saturating_sub(cached).saturating_add(number(&used["tool"])),
        cache_read: cached,
        cache_write: 0,
        output: number(&used["output"]).saturating_add(number(&used["thoughts"])),
    };
    Some(ModelCall {
        id: line["id"].as_str()?.to_owned(),
        at: written_at(line)?,
        tokens,
        cost: None,
    })
}
