//! Anthropic's Messages API, as Claude Code speaks it.

use std::time::Instant;

use serde_json::{Value, json};

use super::http::{Incoming, Response};
use super::reply::Step;
use super::{Api, Call, Request, USAGE};

pub(super) const API: Api = Api { path: "/v1/messages", read, write };

fn read(incoming: &Incoming, body: &Value) -> Option<Request> {
    // Only a step of a conversation offers tools.
    body["tools"].as_array().filter(|tools| !tools.is_empty())?;
    let messages = body["messages"].as_array()?;
    let newest = messages.rsplit(|message| message["role"] == "assistant").next()?;
    let blocks = newest.iter().filter_map(|message| message["content"].as_array()).flatten();
    Some(Request {
        session: incoming.headers.get("x-claude-code-session-id").cloned().unwrap_or_default(),
        from_subagent: incoming.headers.contains_key("x-claude-code-agent-id"),
        newest: text_of_all(newest),
        tool_results: blocks.filter(|block| block["type"] == "tool_result").map(text_of).collect(),
        conversation: text_of_all(messages),
        body: body.clone(),
        received: Instant::now(),
    })
}

/// The text of a message, a block or a list of blocks.
fn text_of(content: &Value) -> String {
    match content {
        Value::String(text) => text.clone(),
        Value::Array(blocks) => text_of_all(blocks),
        Value::Object(block) => {
            block.get("text").or(block.get("content")).map(text_of).unwrap_or_default()
        }
        _ => String::new(),
    }
}

fn text_of_all(parts: &[Value]) -> String {
    parts.iter().map(text_of).collect::<Vec<_>>().join("\n")
}

fn write(step: &Step, body: &Value, serial: u64) -> Response {
    let (blocks, stop_reason) = match step {
        Step::Text(text) => (vec![json!({"type": "text", "text": text})], "end_turn"),
        Step::Calls(calls) => {
            let block = |(index, call)| tool_use(call, &format!("toolu_{serial}_{index}"));
            (calls.iter().enumerate().map(block).collect(), "tool_use")
        }
        Step::Error(status) => return error(*status),
    };
    let mut message = json!({
        "id": format!("msg_{serial}"), "type": "message", "role": "assistant",
        "model": body["model"], "content": [], "usage": {"input_tokens": USAGE.input, "cache_read_input_tokens": USAGE.cached, "output_tokens": 1},
    });
    if body["stream"] != true {
        message["content"] = blocks.into();
        message["stop_reason"] = stop_reason.into();
        return Response::json(200, &message);
    }

    let mut events = vec![json!({"type": "message_start", "message": message})];
    for (index, mut block) in blocks.into_iter().enumerate() {
        let delta = if block["type"] == "text" {
            json!({"type": "text_delta", "text": std::mem::replace(&mut block["text"], json!(""))})
        } else {
            let input = std::mem::replace(&mut block["input"], json!({}));
            json!({"type": "input_json_delta", "partial_json": input.to_string()})
        };
        events.extend([
            json!({"type": "content_block_start", "index": index, "content_block": block}),
            json!({"type": "content_block_delta", "index": index, "delta": delta}),
            json!({"type": "content_block_stop", "index": index}),
        ]);
    }
    let delta = json!({"stop_reason": stop_reason});
    let usage = json!({"output_tokens": USAGE.output});
    events.push(json!({"type": "message_delta", "delta": delta, "usage": usage}));
    events.push(json!({"type": "message_stop"}));
    Response::events(&events)
}

fn tool_use(call: &Call, id: &str) -> Value {
    let (name, input) = match call {
        Call::Shell(command) => ("Bash", json!({"command": command})),
        Call::Subagent(prompt) => (
            "Agent",
            json!({"description": "a task", "prompt": prompt, "subagent_type": "general-purpose"}),
        ),
        Call::Tool { name, input } => (name.as_str(), input.clone()),
    };
    json!({"type": "tool_use", "id": id, "name": name, "input": input})
}

fn error(status: u16) -> Response {
    let kind = match status {
        400 => "invalid_request_error",
        401 => "authentication_error",
        429 => "rate_limit_error",
        529 => "overloaded_error",
        _ => "api_error",
    };
    let error = json!({"type": kind, "message": "scripted failure"});
    Response::json(status, &json!({"type": "error", "error": error}))
}
