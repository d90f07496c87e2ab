//! What only the transcript tells: failed turns, questions, background commands and sub-agents.

use std::collections::HashSet;
use std::path::Path;

use hailer_core::watch::detector::{Happening, TranscriptUpdate};
use hailer_core::watch::event::EventKind;
use serde_json::Value;

use super::transcript::error_text;
use crate::journal::{self, Since, questions, tagged, text};

const NOTIFICATION: &str = "subagent_notification";
const MARKS: &[&str] = &[
    "\"function_call",
    "\"CommandExecution\"",
    "\"Plan\"",
    "\"CollabAgentToolCall\"",
    "\"task_complete\"",
    "\"turn_aborted\"",
    NOTIFICATION,
];

pub fn news(transcript: &Path, since: Since) -> Option<TranscriptUpdate> {
    let mut news = journal::read(transcript, since, MARKS, |line| happenings(&line["payload"]))?;
    // Outside Plan mode Codex answers a question itself, with a refusal, and nobody is asked.
    let answer = |told: &Happening| match told {
        Happening::Answered(id) => Some(id.clone()),
        _ => None,
    };
    let answered: HashSet<_> = news.told.iter().filter_map(answer).collect();
    news.told.retain(|told| !matches!(told, Happening::Asking { id, .. } if answered.contains(id)));
    Some(news)
}

fn happenings(payload: &Value) -> Vec<Happening> {
    let (id, item) = (text(&payload["call_id"]), &payload["item"]);
    let json = |text: Option<&str>| serde_json::from_str::<Value>(text?).ok();
    match payload["type"].as_str().unwrap_or_default() {
        "function_call" => {
            let input = json(payload["arguments"].as_str()).unwrap_or_default();
            let told = match questions(&input).filter(|_| payload["name"] == "request_user_input") {
                Some(what) => Some(Happening::Asking { id, what }),
                None => {
                    input["cmd"].as_str().map(|it| Happening::Called { call: id, what: it.into() })
                }
            };
            told.into_iter().collect()
        }
        "function_call_output" => {
            // `write_stdin` says the same of a command that it polls, but only a start has a command.
            let head = payload["output"].as_str().and_then(|it| it.split_once("\nOutput:"));
            let runs = head.is_some_and(|(head, _)| head.contains("\nProcess running with"));
            let started = runs.then(|| Happening::Backgrounded { call: id.clone(), id: None });
            started.into_iter().chain([Happening::Answered(id)]).collect()
        }
        "item_completed" if item["type"] == "CommandExecution" => {
            let command = item["command"].as_array().and_then(|words| words.last());
            let what = format!(
                "exit code {}: {}",
                item["exit_code"],
                command.map(text).unwrap_or_default()
            );
            vec![Happening::CommandEnded {
                id: text(&item["id"]),
                ok: item["exit_code"] == 0,
                what,
            }]
        }
        "item_completed" if item["type"] == "Plan" => {
            vec![Happening::Proposed(text(&item["text"]))]
        }
        "item_completed" if item["status"] == "completed" => {
            let ids = item["receiver_thread_ids"].as_array().into_iter().flatten().map(text);
            let told = |id| match item["tool"].as_str()? {
                "spawn_agent" => Some(Happening::TaskStarted { id, what: text(&item["prompt"]) }),
                "close_agent" => Some(Happening::TaskEnded { id, kind: None, what: String::new() }),
                _ => None,
            };
            ids.filter_map(told).collect()
        }
        "message" if payload["role"] == "user" => {
            let said = payload["content"][0]["text"].as_str().filter(|it| it.starts_with('<'));
            let notice = json(said.and_then(|said| tagged(said, NOTIFICATION)));
            notice.iter().map(subagent_ended).collect()
        }
        "task_complete" | "turn_aborted" => {
            let error = Some(&payload["error"]).filter(|error| !error.is_null());
            let failed = error.map(|error| {
                if is_limit(&error["codex_error_info"]) {
                    Happening::Limited(error_text(error))
                } else {
                    Happening::Failed(error_text(error))
                }
            });
            [Happening::Answered(String::new())].into_iter().chain(failed).collect()
        }
        _ => Vec::new(),
    }
}

/// The kind of an error is a word, or a table that holds its status.
fn is_limit(kind: &Value) -> bool {
    let mut details = kind.as_object().into_iter().flat_map(|table| table.values());
    kind == "usage_limit_exceeded" || details.any(|it| it["http_status_code"] == 429)
}

fn subagent_ended(notice: &Value) -> Happening {
    let (kind, what) = match (notice["status"].get("completed"), notice["status"].get("errored")) {
        (Some(reply), _) => (Some(EventKind::SubagentFinished), text(reply)),
        (_, Some(error)) => (Some(EventKind::TaskFailed), text(error)),
        _ => (None, String::new()),
    };
    Happening::TaskEnded { id: text(&notice["agent_path"]), kind, what }
}
