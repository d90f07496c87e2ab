//! Reads in a thread's transcript how its last turn stands, and whether the model took a step with a message.

use std::io;
use std::path::Path;

use hailer_core::MessageId;
use hailer_core::agent::session::TurnRecord;
use hailer_core::mail::printed::Entry;
use hailer_core::text::excerpt;
use serde_json::Value;

use crate::journal::{strings, text};
use crate::os::file::lines;

/// A turn's last line holds its last message, so this much of the end is read.
const TAIL: u64 = 128 << 10;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Turn {
    Running,
    Complete,
    Aborted,
}

/// A line's `type` with its payload's, and the payload.
fn parse(line: &str) -> Option<(String, String, Value)> {
    let mut line: Value = serde_json::from_str(line).ok()?;
    let payload = line.get_mut("payload")?.take();
    Some((line["type"].as_str()?.to_owned(), payload["type"].as_str()?.to_owned(), payload))
}

/// `None` if no turn began or ended lately.
pub fn last_turn(path: &Path) -> Option<Turn> {
    let tail: Vec<_> =
        lines(path, path.metadata().ok()?.len().saturating_sub(TAIL)).ok()?.collect();
    tail.iter().rev().filter_map(|line| parse(line)).find_map(|(_, what, _)| match what.as_str() {
        "task_started" => Some(Turn::Running),
        "task_complete" => Some(Turn::Complete),
        "turn_aborted" => Some(Turn::Aborted),
        _ => None,
    })
}

/// What the model gave a recent tool call.
pub fn input_of(path: &Path, call: &str) -> Option<String> {
    let tail = lines(path, path.metadata().ok()?.len().saturating_sub(TAIL)).ok()?;
    let mut items = tail.filter(|line| line.contains(call)).filter_map(|line| parse(&line));
    items.find_map(|(_, _, it)| {
        it["input"]
            .as_str()
            .or(it["arguments"].as_str())
            .filter(|_| it["call_id"] == call)
            .map(Into::into)
    })
}

fn is_by_model(what: &str, payload: &Value) -> bool {
    payload["role"] == "assistant" || what == "reasoning" || what.ends_with("_call")
}

/// An event has a command's whole output, but the model gets only the response items. A step may have
/// several of those, and its first tool may run before the last has come.
pub fn since(path: &Path, from: u64) -> Option<Vec<Entry>> {
    let mut entries = Vec::new();
    for line in lines(path, from).ok()?.filter_map(|it| serde_json::from_str::<Value>(&it).ok()) {
        let payload = &line["payload"];
        if line["type"] != "response_item" {
            continue;
        } else if !is_by_model(payload["type"].as_str().unwrap_or_default(), payload) {
            entries.push(Entry::Given(strings(payload.get("output").unwrap_or(payload))));
        } else if let Some(Entry::Given(_)) = entries.last() {
            entries.extend(text(&line["timestamp"]).parse().map(Entry::Step));
        }
    }
    Some(entries)
}

pub fn after(path: &Path, from: u64, id: &MessageId) -> io::Result<TurnRecord> {
    Ok(judge(lines(path, from)?, id))
}

fn judge(lines: impl Iterator<Item = String>, id: &MessageId) -> TurnRecord {
    let mut given = false;
    for line in lines {
        let Some((kind, what, payload)) = parse(&line) else {
            continue;
        };
        let by_model = is_by_model(&what, &payload);
        match (kind.as_str(), what.as_str()) {
            ("response_item", _) if by_model && given => return TurnRecord::Stepped,
            ("response_item", _) if !by_model => given |= line.contains(id.as_str()),
            ("event_msg", "turn_aborted") if given => {
                return TurnRecord::Failed("it was interrupted".to_owned());
            }
            ("event_msg", "turn_aborted") => return TurnRecord::Dropped,
            ("event_msg", "task_complete") if given && !payload["error"].is_null() => {
                return TurnRecord::Failed(error_text(&payload["error"]));
            }
            _ => {}
        }
    }
    TurnRecord::Silent
}

/// The message may be the provider's whole JSON answer. A usage limit's ends with when it resets.
pub fn error_text(error: &Value) -> String {
    let message = error["message"].as_str().unwrap_or("the model call failed");
    let answer: Value = serde_json::from_str(message).unwrap_or_default();
    excerpt(answer["error"]["message"].as_str().unwrap_or(message), 300)
}

#[cfg(test)]
mod tests {
    use super::*;

    const GIVEN: &str = r#"{"type":"response_item","payload":{"type":"message","role":"developer","content":"id 7000000000"}}"#;
    const STEP: &str = r#"{"type":"response_item","payload":{"type":"function_call"}}"#;
    const ABORTED: &str = r#"{"type":"event_msg","payload":{"type":"turn_aborted"}}"#;
    const FAILED: &str = r#"{"type":"event_msg","payload":{"type":"task_complete","error":{"message":"{\"error\":{\"message\":\"limit\"}}"}}}"#;

    fn record(lines: &[&str]) -> TurnRecord {
        judge(lines.iter().map(|&line| line.to_owned()), &MessageId::from_random(7))
    }

    #[test]
    fn only_a_step_after_the_message_is_proof() {
        assert_eq!(record(&["torn\"}", GIVEN, STEP, FAILED]), TurnRecord::Stepped);
        assert_eq!(record(&[STEP, GIVEN]), TurnRecord::Silent);
    }

    #[test]
    fn a_turn_that_ends_badly_fails_its_mail_or_drops_what_it_never_took() {
        assert_eq!(record(&[GIVEN, FAILED]), TurnRecord::Failed("limit".to_owned()));
        assert_eq!(record(&[GIVEN, ABORTED]), TurnRecord::Failed("it was interrupted".to_owned()));
        assert_eq!(record(&[ABORTED]), TurnRecord::Dropped);
    }
}
