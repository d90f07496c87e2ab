//! A shell command of the user's. It gets the push in its environment and on stdin, never in its text.

use std::time::Duration;

use hailer_core::Refusal;
use hailer_core::human::push::Push;
use hailer_host::environment::For;
use hailer_host::home::Home;
use hailer_host::os::bounded;

use crate::kinds::{Entry, Kind};
use crate::{Failure, Notifier, webhook};

/// `EX_TEMPFAIL`.
const TRY_AGAIN: i32 = 75;

/// Runs the command with no file for its input or output, since the news may be that the disk is full.
const PIPE: &str = r#"json=$HAILER_JSON; unset HAILER_JSON
printf '%s\n' "$json" | (eval "unset HAILER_COMMAND; $HAILER_COMMAND") >/dev/null 2>&1"#;

pub(crate) const KIND: Kind = Kind { name: "command", keys: &["command"], open };

struct Script {
    text: String,
    home: Home,
    timeout: Duration,
}

fn open(entry: &Entry) -> Result<Box<dyn Notifier>, Refusal> {
    let (text, home) = (entry.need("command")?.to_owned(), entry.home.clone());
    Ok(Box::new(Script { text, home, timeout: entry.config.push_timeout }))
}

impl Notifier for Script {
    fn label(&self) -> String {
        "a command".to_owned()
    }

    /// Its output may quote a secret, and a failure is told to agents, so only its exit code is.
    fn push(&self, push: &Push) -> Result<Option<String>, Failure> {
        let ran = bounded::script(PIPE, For::Daemon(&self.home), b"", self.timeout, |command| {
            command.env("HAILER_COMMAND", &self.text).env("HAILER_JSON", webhook::document(push));
            command.current_dir(self.home.root()).env("HAILER_TITLE", &push.title);
            command.env("HAILER_TEXT", push.body(|_| true));
            command.env("HAILER_PRIORITY", push.priority.as_str());
        });
        match ran.map_err(|error| Failure::passing(format!("it did not start: {error}")))?.0.status
        {
            Some(status) if status.success() => Ok(None),
            Some(status) if status.code() == Some(TRY_AGAIN) => {
                Err(Failure::passing(format!("it asks to be tried again ({status})")))
            }
            Some(status) => Err(Failure::lasting(format!("it failed ({status})"))),
            None => Err(Failure::passing("it did not end in time")),
        }
    }
}
