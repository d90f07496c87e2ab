//! `opencode run`, of version 1 or 2.

use serde_json::Value;

use super::{Fork, OpenCode};
use crate::headless::{Headless, Heard, Start, text};

impl<F: Fork> Headless for OpenCode<F> {
    fn arguments(&self, start: Start) -> Vec<String> {
        let mut flags = start.flags;
        // On a shared server a run would have another's environment, and would outlive a cancel.
        flags.take("--server");
        flags.take("--standalone");
        let is_version_2 =
            F::HAS_VERSION_2 && (start.ask)(&["run", "--help"]).contains("--standalone");
        // Version 2 keeps a conversation's agent. Version 1 would move it from Plan to Build (1.19.5).
        let agent = match (flags.take("--agent"), start.resume) {
            (given, Some(id)) if given.as_deref() != Some("plan") => (!is_version_2)
                .then(|| last_agent(&(start.ask)(&["export", id])).or(given))
                .flatten(),
            (given, _) => given,
        };
        let mut words = vec!["run".to_owned(), "--format=json".to_owned()];
        words.extend(flags.headless_words(F::CLIENT));
        words.extend(is_version_2.then(|| "--standalone".to_owned()));
        words.extend(start.resume.map(|id| format!("--session={id}")));
        words.extend(agent.map(|agent| format!("--agent={agent}")));
        words
    }

    fn read(&self, event: &Value, heard: &mut Heard) {
        heard.session = heard.session.take().or_else(|| text(&event["sessionID"]));
        match event["type"].as_str() {
            Some("step_start") => {
                heard.in_step = true;
                heard.answer.clear();
            }
            Some("text") => {
                heard.stepped = true;
                heard.answer += event["part"]["text"].as_str().unwrap_or_default();
            }
            Some("tool_use" | "reasoning") => heard.stepped = true,
            Some("error") => {
                let error = &event["error"];
                let said = [&error["message"], &error["data"]["message"], &error["name"]];
                heard.error = said.into_iter().find_map(text);
            }
            _ => {}
        }
    }
}

fn last_agent(export: &str) -> Option<String> {
    let mut values = serde_json::Deserializer::from_str(&export[export.find('{')?..]).into_iter();
    let export: Value = values.next()?.ok()?;
    let mut messages = export["messages"].as_array()?.iter().map(|message| &message["info"]);
    text(&messages.rfind(|info| info["role"] == "user")?["agent"])
}
