//! `qwen` with its prompt on stdin.

use serde_json::Value;

use super::{CLIENT, Qwen};
use crate::headless::{Headless, Heard, Start, text};

impl Headless for Qwen {
    fn arguments(&self, start: Start) -> Vec<String> {
        let mut words = start.flags.headless_words(CLIENT);
        // With no window it has no shell tool, unless this option allows some command (0.24.4).
        words.push("--allowed-tools=run_shell_command(hailer who)".to_owned());
        words.push("--output-format=stream-json".to_owned());
        words.extend(start.resume.map(|id| format!("--resume={id}")));
        words
    }

    fn read(&self, event: &Value, heard: &mut Heard) {
        let first = event["message"]["content"][0]["text"].as_str().unwrap_or_default();
        match event["type"].as_str() {
            Some("system") if event["subtype"] == "init" => {
                heard.session = text(&event["session_id"])
            }
            // The client words a failed request as a message of the model's.
            Some("assistant") => heard.stepped |= !first.starts_with("[API Error"),
            Some("result") if event["is_error"] == true => {
                heard.error = text(&event["error"]["message"]).or_else(|| text(&event["subtype"]));
            }
            Some("result") => heard.answer = text(&event["result"]).unwrap_or_default(),
            _ => {}
        }
    }
}
