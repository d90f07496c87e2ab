//! What the lines of Qwen Code's transcript hold, as of 0.24.4.

use hailer_core::agent::conversation::{Entry, Role};
use hailer_core::agent::usage::{ModelCall, Tokens};
use serde_json::Value;

use crate::clients::parts;
use crate::conversation::number;
use crate::journal::text;
use crate::launch::written_at;

pub fn entries(line: &Value) -> Vec<Entry> {
    let (at, event) = (written_at(line), &line["systemPayload"]["uiEvent"]);
    let speaker = match line["type"].as_str().unwrap_or_default() {
        _ if line["isSidechain"] == true => return Vec::new(),
        "user" if line["provenance"] == "real_user" => Role::User,
        "user" | "tool_result" => Role::Context,
        "assistant" => Role::Model,
        _ if event["event.name"] == "qwen-code.api_error" && is_final(event) => {
            return vec![Entry::new(at, Role::Error, text(&event["error_message"]))];
        }
        _ => return Vec::new(),
    };
    parts::entries(at, speaker, &line["message"]["parts"])
}

/// It also logs the errors after which it tries again, and those of sub-agents.
fn is_final(error: &Value) -> bool {
    let status = number(&error["status_code"]);
    (400..500).contains(&status) && status != 429 && error["subagent_name"].is_null()
}

/// Its log of responses has the calls of sub-agents and side jobs too.
pub fn call(line: &Value) -> Option<ModelCall> {
    let event = Some(&line["systemPayload"]["uiEvent"])
        .filter(|it| it["event.name"] == "qwen-code.api_response")?;
    let (input, cached) =
        (number(&event["input_token_count"]), number(&event["cached_content_token_count"]));
    // Whether its output count has the thoughts depends on the provider.
    let output = number(&event["total_token_count"])
        .saturating_sub(input)
        .max(number(&event["output_token_count"]));
    let tokens =
        Tokens { input: input.saturating_sub(cached), cache_read: cached, cache_write: 0, output };
    Some(ModelCall {
        id: line["uuid"].as_str()?.to_owned(),
        at: written_at(line)?,
        tokens,
        cost: None,
    })
}
