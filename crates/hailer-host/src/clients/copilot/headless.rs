//! `copilot` with its prompt on stdin.

use serde_json::Value;

use super::{CLIENT, Copilot};
use crate::headless::{Headless, Heard, Start, text};

impl Headless for Copilot {
    fn arguments(&self, start: Start) -> Vec<String> {
        let mut words = start.flags.headless_words(CLIENT);
        words.push("--output-format=json".to_owned());
        words.extend(start.resume.map(|id| format!("--resume={id}")));
        words
    }

    fn read(&self, event: &Value, heard: &mut Heard) {
        match event["type"].as_str() {
            _ if event["agentId"].is_string() => {}
            Some("assistant.message") => {
                heard.stepped = true;
                heard.answer = text(&event["data"]["content"]).unwrap_or_default();
            }
            Some("session.error") => heard.error = text(&event["data"]["message"]),
            Some("result") => heard.session = text(&event["sessionId"]),
            _ => {}
        }
    }
}
