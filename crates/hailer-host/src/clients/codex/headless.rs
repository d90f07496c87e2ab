//! `codex exec`.

use hailer_core::worker::launch::Breadth;
use serde_json::Value;

use super::Codex;
use crate::clients::codex::CLIENT;
use crate::headless::{Headless, Heard, Start, latest, text};

const MODES: [&str; 4] =
    ["--sandbox", "--full-auto", "--approve-for-me", "--dangerously-bypass-approvals-and-sandbox"];

impl Headless for Codex {
    fn arguments(&self, start: Start) -> Vec<String> {
        let mut flags = start.flags;
        // The person may have narrowed the sandbox after the session began.
        let sandbox = start.transcript.and_then(|it| latest(it, "/payload/sandbox_policy/type"));
        let is_unchecked = flags.breadth(CLIENT) == Breadth::Unchecked;
        let narrower = sandbox
            .filter(|mode| mode == "read-only" || (mode == "workspace-write" && is_unchecked));
        for mode in MODES.iter().filter(|_| narrower.is_some()) {
            flags.take(mode);
        }
        let mut words = vec!["exec".to_owned()];
        words.extend(flags.headless_words(CLIENT));
        words.extend(narrower.map(|mode| format!("--sandbox={mode}")));
        let resume = start.resume.into_iter().flat_map(|id| ["resume", id]);
        let rest = ["--json", "--skip-git-repo-check"].into_iter().chain(resume).chain(["-"]);
        words.into_iter().chain(rest.map(str::to_owned)).collect()
    }

    fn read(&self, event: &Value, heard: &mut Heard) {
        let item = &event["item"];
        match event["type"].as_str() {
            Some("thread.started") => heard.session = text(&event["thread_id"]),
            Some("turn.failed") => heard.error = text(&event["error"]["message"]),
            // An item of the type `error` is only a warning.
            Some("item.started" | "item.completed") if item["type"] != "error" => {
                heard.stepped = true;
                if item["type"] == "agent_message" {
                    heard.answer = text(&item["text"]).unwrap_or_default();
                }
            }
            _ => {}
        }
    }
}
