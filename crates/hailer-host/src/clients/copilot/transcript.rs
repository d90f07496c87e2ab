//! What the lines of Copilot CLI's transcript hold, as of 1.0.102.

use hailer_core::agent::conversation::{Entry, Role};
use hailer_core::agent::usage::{ModelCall, Tokens};
use serde_json::Value;

use crate::clients::hooked::transcript::INTERRUPTED;
use crate::conversation::{number, tool_call};
use crate::journal::text;
use crate::launch::written_at;

pub fn entries(line: &Value) -> Vec<Entry> {
    let (at, data) = (written_at(line), &line["data"]);
    let said = |role, text: &Value| {
        text.as_str().filter(|it| !it.is_empty()).map(|it| Entry::new(at, role, it.to_owned()))
    };
    let called = |call: &Value| {
        let name = text(&call["name"]);
        tool_call(at, &name, &call["arguments"], name == "edit" || name == "create")
    };
    match line["type"].as_str().unwrap_or_default() {
        _ if line["agentId"].is_string() || data["parentToolCallId"].is_string() => Vec::new(),
        "user.message" => {
            // A hook's text follows the prompt, in a tag.
            let added = data["transformedContent"]
                .as_str()
                .and_then(|it| Some(&it[it.find("<system_reminder>")?..]));
            said(Role::User, &data["content"])
                .into_iter()
                .chain(said(Role::Context, &added.into()))
                .collect()
        }
        "assistant.message" => {
            let calls = data["toolRequests"].as_array().into_iter().flatten().map(called);
            said(Role::Model, &data["content"]).into_iter().chain(calls).collect()
        }
        "tool.execution_complete" => said(Role::Output, &data["result"]["content"])
            .or_else(|| said(Role::Output, &data["error"]["message"]))
            .into_iter()
            .collect(),
        // Only this line has what was added to the result of a call that failed.
        "hook.end" if data["hookType"] == "postToolUseFailure" => {
            said(Role::Context, &data["output"]["additionalContext"]).into_iter().collect()
        }
        "session.error" => said(Role::Error, &data["message"]).into_iter().collect(),
        "abort" => vec![Entry::new(at, Role::Error, INTERRUPTED.to_owned())],
        _ => Vec::new(),
    }
}

/// Its `cost` counts premium requests, and not money.
pub fn call(line: &Value) -> Option<ModelCall> {
    let used = Some(&line["data"]["usage"]).filter(|_| line["type"] == "session.usage_record")?;
    let (cache_read, cache_write) =
        (number(&used["cacheReadTokens"]), number(&used["cacheWriteTokens"]));
    let input = number(&used["inputTokens"]).saturating_sub(cache_read).saturating_sub(cache_write);
    let tokens = Tokens { input, cache_read, cache_write, output: number(&used["outputTokens"]) };
    Some(ModelCall {
        id: line["id"].as_str()?.to_owned(),
        at: written_at(line)?,
        tokens,
        cost: None,
    })
}
