//! `pi --mode json`.

use serde_json::Value;

use super::{CLIENT, Pi};
use crate::headless::{Headless, Heard, Start, text};

impl Headless for Pi {
    fn arguments(&self, start: Start) -> Vec<String> {
        let resume = start.resume.into_iter().flat_map(|id| ["--session", id]);
        let own = ["--mode", "json"].into_iter().chain(resume).map(str::to_owned);
        start.flags.headless_words(CLIENT).into_iter().chain(own).collect()
    }

    fn read(&self, event: &Value, heard: &mut Heard) {
        let message = &event["message"];
        if event["type"] == "session" {
            heard.session = text(&event["id"]);
        } else if event["type"] == "message_end" && message["role"] == "assistant" {
            let parts = message["content"].as_array().into_iter().flatten();
            heard.answer = parts.filter_map(|part| part["text"].as_str()).collect();
            heard.error = text(&message["errorMessage"]);
            heard.stepped |= heard.error.is_none();
            heard.has_failed = heard.error.is_some();
        }
    }
}
