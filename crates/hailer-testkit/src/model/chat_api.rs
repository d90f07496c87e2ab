//! OpenAI's Chat Completions API, as most clients speak it.

use std::time::Instant;

use serde_json::{Value, json};

use super::http::{Incoming, Response};
use super::reply::Step;
use super::request::{session_named_in, unescaped};
use super::{Api, Call, Request, USAGE};

pub(super) const API: Api = Api { path: "/v1/chat/completions", read, write };

fn read(incoming: &Incoming, body: &Value) -> Option<Request> {
    // A request without tools wants a title.
    body["tools"].as_array().filter(|tools| !tools.is_empty())?;
    let messages = body["messages"].as_array()?;
    // Qwen Code adds a start hook's text to the system prompt (0.24.4).
    let briefing = messages.iter().filter(|m| m["role"] == "system").find_map(|system| {
        let text = text_of(system);
        Some(json!({"content": text[text.find("[hailer]")?..]}))
    });
    let messages: Vec<&Value> =
        briefing.iter().chain(messages.iter().filter(|m| m["role"] != "system")).collect();
    let newest = messages.rsplit(|message| message["role"] == "assistant").next()?;
    let results = newest.iter().filter(|message| message["role"] == "tool");
    let parent = incoming.headers.get("x-parent-session-id");
    let session = parent.or(["x-opencode-session-id", "x-session-affinity"]
        .iter()
        .find_map(|it| incoming.headers.get(*it)));
    Some(Request {
        session: session.cloned().unwrap_or_else(|| session_named_in(body)),
        from_subagent: parent.is_some(),
        newest: text_of_all(newest),
        tool_results: results.map(|message| text_of(message)).collect(),
        conversation: text_of_all(&messages),
        body: body.clone(),
        received: Instant::now(),
    })
}

fn text_of(message: &Value) -> String {
    unescaped(&match &message["content"] {
        Value::Array(parts) => {
            parts.iter().filter_map(|part| part["text"].as_str()).collect::<Vec<_>>().join("\n")
        }
        content => content.as_str().unwrap_or_default().to_owned(),
    })
}

fn text_of_all(messages: &[&Value]) -> String {
    messages.iter().map(|message| text_of(message)).collect::<Vec<_>>().join("\n")
}

fn write(step: &Step, body: &Value, serial: u64) -> Response {
    let (delta, finish) = match step {
        Step::Text(text) => (json!({"role": "assistant", "content": text}), "stop"),
        Step::Calls(calls) => {
            let call = |(index, call)| {
                let (name, input) = function(call, body);
                let function = json!({"name": name, "arguments": input.to_string()});
                let id = format!("call_{serial}_{index}");
                json!({"index": index, "id": id, "type": "function", "function": function})
            };
            let calls: Vec<Value> = calls.iter().enumerate().map(call).collect();
            (json!({"role": "assistant", "tool_calls": calls}), "tool_calls")
        }
        Step::Error(status) => {
            return Response::json(*status, &json!({"error": {"message": "scripted failure"}}));
        }
    };
    let chunk = |delta: Value, finish: Value| {
        let choice = json!({"index": 0, "delta": delta, "finish_reason": finish});
        json!({"id": format!("chat_{serial}"), "object": "chat.completion.chunk", "choices": [choice]})
    };
    let mut last = chunk(json!({}), finish.into());
    last["usage"] = json!({
        "prompt_tokens": USAGE.input + USAGE.cached, "prompt_tokens_details": {"cached_tokens": USAGE.cached},
        "total_tokens": USAGE.input + USAGE.cached + USAGE.output,
        "completion_tokens": USAGE.output, "completion_tokens_details": {"reasoning_tokens": USAGE.reasoning},
    });
    Response::events(&[chunk(delta, Value::Null), last])
}

/// Clients, and OpenCode's two versions, name their tools differently.
fn function<'a>(call: &'a Call, body: &Value) -> (&'a str, Value) {
    let has = |name: &&str| {
        body["tools"].as_array().into_iter().flatten().any(|tool| tool["function"]["name"] == *name)
    };
    let is_version_1 = has(&"bash");
    match call {
        Call::Shell(command) => (
            ["bash", "run_shell_command"].into_iter().find(has).unwrap_or("shell"),
            json!({"command": command, "description": "a command"}),
        ),
        Call::Subagent(prompt) => {
            let (name, kind) =
                if is_version_1 { ("task", "subagent_type") } else { ("subagent", "agent") };
            (name, json!({kind: "general", "description": "a task", "prompt": prompt}))
        }
        Call::Tool { name, input } => (name, input.clone()),
    }
}
