//! Reading a client's dialogs and answering them, with no keystrokes.

use hailer_core::agent::hook::HookEvent;
use hailer_core::agent::session::Session;
use hailer_core::need::dialog::{Answer, Dialog, Question};
use hailer_core::{Refusal, refusal};
use serde_json::Value;

use crate::home::Home;
use crate::journal::text;

/// Blocks until a dialog is settled, and returns what its hook must print if hailer has the answer.
pub type Held = Box<dyn FnOnce() -> Option<String>>;

pub trait Dialogs: Sync {
    /// The dialog that holds the session up, if its client says what that asks.
    fn open(&self, home: &Home, session: &Session) -> Result<Option<Dialog>, Refusal>;

    /// Answers it if it is still open, and still exactly this.
    fn answer(
        &self,
        home: &Home,
        session: &Session,
        dialog: &Dialog,
        answer: &Answer,
    ) -> Result<(), Refusal>;

    /// For a client whose way in is a hook that stays open while the dialog shows.
    fn hold(&self, _home: &Home, _event: &HookEvent, _input: &[u8]) -> Option<Held> {
        None
    }
}

pub(crate) fn settled() -> Refusal {
    refusal!(PageClosed, "the dialog is settled already")
}

/// The questions of a tool that asks them, which the clients shape alike but for the names of a few fields.
pub(crate) fn questions(asked: &Value) -> Vec<Question> {
    let option = |it: &Value| (text(&it["label"]), text(&it["description"]));
    let question = |it: &Value| Question {
        text: ["question", "description", "title"]
            .iter()
            .find_map(|key| it[key].as_str())
            .unwrap_or_default()
            .to_owned(),
        options: it["options"].as_array().into_iter().flatten().map(option).collect(),
        takes_several: it["multiSelect"] == true
            || it["multiple"] == true
            || it["type"] == "multiselect",
    };
    asked.as_array().into_iter().flatten().map(question).collect()
}

/// A tool's name, and a line for each field of its input that has a value.
pub(crate) fn tool_call(tool: &str, input: &Value) -> String {
    let line = |(key, value): (&String, &Value)| match value {
        Value::Null => String::new(),
        Value::String(text) => format!("\n{key}: {text}"),
        other => format!("\n{key}: {other}"),
    };
    match input {
        Value::Object(fields) => tool.to_owned() + &fields.iter().map(line).collect::<String>(),
        other => tool.to_owned() + &line((&"input".to_owned(), other)),
    }
}
