//! OpenAI's Responses API, as Codex speaks it.

use std::time::Instant;

use serde_json::{Value, json};

use super::http::{Incoming, Response};
use super::reply::Step;
use super::{Api, Call, Request, USAGE};

pub(super) const API: Api = Api { path: "/v1/responses", read, write };

fn read(incoming: &Incoming, body: &Value) -> Option<Request> {
    // Only a step of a conversation offers tools.
    body["tools"].as_array().filter(|tools| !tools.is_empty())?;
    let items = body["input"].as_array()?;
    let by_model = |item: &Value| item["role"] == "assistant" || item["type"] == "function_call";
    let newest = items.rsplit(by_model).next()?;
    let results = newest.iter().filter(|item| item["type"] == "function_call_output");
    Some(Request {
        session: incoming.headers.get("session-id").cloned().unwrap_or_default(),
        from_subagent: incoming.headers.contains_key("x-openai-subagent"),
        newest: text_of_all(newest),
        tool_results: results.map(text_of).collect(),
        conversation: text_of_all(items),
        body: body.clone(),
        received: Instant::now(),
    })
}

/// The text of an item, a part or a list of parts.
fn text_of(content: &Value) -> String {
    match content {
        Value::String(text) => text.clone(),
        Value::Array(parts) => text_of_all(parts),
        Value::Object(part) => {
            let inner = ["text", "content", "output"].iter().find_map(|key| part.get(*key));
            inner.map(text_of).unwrap_or_default()
        }
        _ => String::new(),
    }
}

fn text_of_all(parts: &[Value]) -> String {
    parts.iter().map(text_of).collect::<Vec<_>>().join("\n")
}

fn write(step: &Step, _body: &Value, serial: u64) -> Response {
    let items = match step {
        Step::Text(text) => vec![json!({
            "type": "message", "role": "assistant", "id": format!("msg_{serial}"),
            "content": [{"type": "output_text", "text": text}],
        })],
        Step::Calls(calls) => {
            let item = |(index, call)| function_call(call, &format!("call_{serial}_{index}"));
            calls.iter().enumerate().map(item).collect()
        }
        Step::Error(status) => {
            return Response::json(*status, &json!({"error": {"message": "scripted failure"}}));
        }
    };
    let edge = |kind| json!({"type": kind, "response": {"id": format!("resp_{serial}")}});
    let mut events = vec![edge("response.created")];
    events.extend(
        items.iter().map(|item| json!({"type": "response.output_item.done", "item": item})),
    );
    let mut completed = edge("response.completed");
    completed["response"]["usage"] = json!({
        "input_tokens": USAGE.input + USAGE.cached, "input_tokens_details": {"cached_tokens": USAGE.cached},
        "output_tokens": USAGE.output, "output_tokens_details": {"reasoning_tokens": USAGE.reasoning},
        "total_tokens": USAGE.input + USAGE.cached + USAGE.output,
    });
    events.push(completed);
    Response::events(&events)
}

fn function_call(call: &Call, id: &str) -> Value {
    let (namespace, name, input) = match call {
        // By default Codex stops waiting for a command after ten seconds.
        Call::Shell(command) => {
            (None, "exec_command", json!({"cmd": command, "yield_time_ms": 30_000}))
        }
        Call::Subagent(prompt) => {
            (Some("multi_agent_v1"), "spawn_agent", json!({"message": prompt}))
        }
        // An MCP server's tools are in a namespace: `mcp__SERVER.TOOL`.
        Call::Tool { name, input } => match name.split_once('.') {
            Some((namespace, name)) => (Some(namespace), name, input.clone()),
            None => (None, name.as_str(), input.clone()),
        },
    };
    json!({
        "type": "function_call", "call_id": id, "namespace": namespace, "name": name,
        "arguments": input.to_string(),
    })
}
