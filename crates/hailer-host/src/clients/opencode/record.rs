//! Reading a conversation for what became of an injection, or of what a command printed. The plugin gives version 1's in version 2's form.

use hailer_core::Timestamp;
use hailer_core::mail::printed;
use hailer_core::text::excerpt;
use serde::Deserialize;
use serde_json::Value;

use super::server::Server;
use crate::injector::Fate;
use crate::journal::strings;

/// How many messages are asked for at first, and if those do not reach back far enough.
const FEW: usize = 6;
const MANY: usize = 100;

/// OpenCode's id for an injection.
pub fn message_id(injection: &str) -> String {
    format!("msg_hailer{injection}")
}

/// One message of a conversation.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Entry {
    pub id: String,
    #[serde(rename = "type")]
    kind: String,
    content: Value,
    finish: Option<String>,
    error: Value,
    outcome: Option<String>,
}

impl Entry {
    fn parts(&self) -> impl Iterator<Item = &Value> {
        self.content.as_array().into_iter().flatten()
    }

    /// An assistant message exists before its model call is made, so only what the model said is proof.
    fn is_step(&self) -> bool {
        let is_said =
            |part: &Value| matches!(part["type"].as_str(), Some("text" | "reasoning" | "tool"));
        let ended_well =
            self.error.is_null() && self.finish.as_ref().is_some_and(|how| how != "error");
        self.kind == "assistant" && (ended_well || self.parts().any(is_said))
    }

    fn is_ours(&self) -> bool {
        self.id.starts_with(&message_id(""))
    }

    /// Why the turn ended, if this marks its end.
    fn turn_end(&self) -> Option<String> {
        let why = self.error["message"].as_str().or(self.outcome.as_deref()).unwrap_or("it ended");
        (self.kind == "idle").then(|| excerpt(why, 100))
    }
}

/// The fate of an injection that is in the conversation, given the latest entries, oldest first.
/// If it is not among them, it came before them all.
pub fn fate(entries: &[Entry], injection: &str) -> Fate {
    let id = message_id(injection);
    let (before, after) = entries.split_at(entries.iter().position(|e| e.id == id).unwrap_or(0));
    if after.iter().any(Entry::is_step) {
        let previous = before.iter().rfind(|entry| !entry.is_ours());
        let answered = previous.is_some_and(|entry| entry.finish.as_deref() == Some("stop"));
        let prompted = after.iter().take_while(|entry| !entry.is_step()).any(|e| e.kind == "user");
        return Fate::Stepped { prolonged: answered && !prompted };
    }
    after.iter().rev().find_map(Entry::turn_end).map_or(Fate::Taken, Fate::Failed)
}

/// What the model was given and when it took steps, from a time in milliseconds on. `None` if the server
/// leaves out the results of tools, as an outdated plugin does.
pub fn since(server: &dyn Server, session: &str, from: u64) -> Option<Vec<printed::Entry>> {
    let created = |message: &Value| message["time"]["created"].as_i64().unwrap_or_default();
    // A server that is silent has shown nothing yet.
    let mut messages = server.messages(session, FEW).unwrap_or_default();
    if messages.len() >= FEW && created(&messages[0]) > from.cast_signed() {
        messages = server.messages(session, MANY).unwrap_or_default();
    }
    let mut record = Vec::new();
    for message in &messages {
        let entry = Entry::deserialize(message).unwrap_or_default();
        if entry.kind != "assistant" {
            record.push(printed::Entry::Given(strings(message)));
        } else if entry.is_step() {
            record.extend(Timestamp::from_millisecond(created(message)).map(printed::Entry::Step));
        }
        for tool in entry.parts().filter(|part| part["type"] == "tool") {
            record.push(printed::Entry::Given(strings(tool.get("state").or(tool.get("output"))?)));
        }
    }
    Some(record)
}

/// True if the latest step has called a tool, so that the model is called again whatever is added.
pub fn awaits_tool(entries: &[Entry]) -> bool {
    let latest = entries.iter().rfind(|entry| entry.kind == "assistant");
    let is_open = |part: &Value| {
        part["type"] == "tool"
            && !matches!(part["state"]["status"].as_str(), Some("completed" | "error"))
    };
    latest.is_some_and(|step| step.parts().any(is_open))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn judge(entries: Value) -> Fate {
        fate(&serde_json::from_value::<Vec<Entry>>(entries).unwrap(), "1")
    }

    #[test]
    fn only_what_the_model_said_after_a_injection_is_a_step() {
        let injection = json!({"id": "msg_hailer1", "type": "synthetic"});
        let answer = json!({"type": "assistant", "finish": "stop", "content": [{"type": "text"}]});
        let begun = json!({"type": "assistant", "content": [{"type": "step-start"}]});
        let refused =
            json!({"type": "assistant", "finish": "error", "error": {"message": "quota"}});
        let idle = json!({"type": "idle", "outcome": "succeeded"});
        let failed = json!({"type": "idle", "outcome": "failed", "error": {"message": "quota"}});
        let stepped = |prolonged| Fate::Stepped { prolonged };

        assert_eq!(judge(json!([answer, idle, injection, begun])), Fate::Taken);
        assert_eq!(judge(json!([injection, refused])), Fate::Taken, "it may yet be retried");
        assert_eq!(judge(json!([injection, refused, failed])), Fate::Failed("quota".into()));
        assert_eq!(judge(json!([injection, refused, failed, answer])), stepped(false));
        assert_eq!(judge(json!([answer, idle, injection, answer])), stepped(false));
        assert_eq!(judge(json!([answer, injection, answer])), stepped(true));
        assert_eq!(judge(json!([answer, idle])), stepped(false));
    }
}
