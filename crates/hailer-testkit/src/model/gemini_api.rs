//! Google's Gemini API, as Gemini CLI speaks it.

use std::time::Instant;

use serde_json::{Value, json};

use super::http::{Incoming, Response};
use super::reply::Step;
use super::request::{session_named_in, unescaped};
use super::{Api, Call, Request, USAGE};

pub(super) const API: Api = Api { path: ":streamGenerateContent", read, write };

fn read(incoming: &Incoming, body: &Value) -> Option<Request> {
    body["tools"].as_array()?;
    let messages = body["contents"].as_array()?;
    let newest = messages.rsplit(|message| message["role"] == "model").next()?;
    let mut body = body.clone();
    body["model"] = incoming.path.as_str().into();
    Some(Request {
        session: session_named_in(&body),
        from_subagent: false,
        newest: parts(newest).map(text_of).collect::<Vec<_>>().join("\n"),
        tool_results: parts(newest)
            .filter(|it| it["functionResponse"].is_object())
            .map(text_of)
            .collect(),
        conversation: parts(messages).map(text_of).collect::<Vec<_>>().join("\n"),
        body,
        received: Instant::now(),
    })
}

fn parts(messages: &[Value]) -> impl Iterator<Item = &Value> {
    messages.iter().flat_map(|message| message["parts"].as_array().into_iter().flatten())
}

fn text_of(part: &Value) -> String {
    let response = &part["functionResponse"]["response"];
    unescaped(
        [&part["text"], &response["output"], &response["error"]]
            .iter()
            .find_map(|it| it.as_str())
            .unwrap_or_default(),
    )
}

fn write(step: &Step, _body: &Value, _serial: u64) -> Response {
    let call = |call: &Call| {
        let (name, args) = match call {
            Call::Shell(command) => ("run_shell_command", json!({"command": command})),
            Call::Subagent(prompt) => {
                ("invoke_agent", json!({"agent_name": "generalist", "prompt": prompt}))
            }
            Call::Tool { name, input } => (name.as_str(), input.clone()),
        };
        json!({"functionCall": {"name": name, "args": args}})
    };
    let parts: Vec<Value> = match step {
        Step::Text(text) => vec![json!({"text": text})],
        Step::Calls(calls) => calls.iter().map(call).collect(),
        Step::Error(status) => {
            return Response::json(
                *status,
                &json!({"error": {"code": status, "message": "scripted failure"}}),
            );
        }
    };
    let usage = json!({
        "promptTokenCount": USAGE.input + USAGE.cached, "cachedContentTokenCount": USAGE.cached,
        "candidatesTokenCount": USAGE.output - USAGE.reasoning, "thoughtsTokenCount": USAGE.reasoning,
    });
    let candidate = json!({"content": {"role": "model", "parts": parts}, "finishReason": "STOP"});
    Response::data(&json!({"candidates": [candidate], "usageMetadata": usage}))
}
