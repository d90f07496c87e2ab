//! `gemini` with its prompt on stdin.

use serde_json::Value;

use super::{CLIENT, Gemini};
use crate::headless::{Headless, Heard, Start, text};

impl Headless for Gemini {
    fn arguments(&self, start: Start) -> Vec<String> {
        let mut words = start.flags.headless_words(CLIENT);
        words.push("--output-format=stream-json".to_owned());
        words.extend(start.resume.map(|id| format!("--resume={id}")));
        words
    }

    fn read(&self, event: &Value, heard: &mut Heard) {
        match event["type"].as_str() {
            Some("init") => heard.session = text(&event["session_id"]),
            Some("message") if event["role"] == "assistant" => {
                heard.stepped = true;
                heard.answer += event["content"].as_str().unwrap_or_default();
            }
            Some("tool_use") => {
                heard.stepped = true;
                heard.answer.clear();
            }
            Some("result") if event["status"] != "success" => {
                (heard.error, heard.has_failed) = (text(&event["error"]["message"]), true);
            }
            _ => {}
        }
    }
}
