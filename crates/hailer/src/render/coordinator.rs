//! The text for `hailer coordinator` and `hailer charter`.

use hailer_ops::team::charter;
use hailer_ops::team::coordinator::Granted;

pub fn text(granted: &Granted, advice: &str) -> String {
    let Granted { coordinator, room, token, .. } = granted;
    format!("{coordinator} is the coordinator of #{room}.\nToken: {token}\n{advice}")
}

pub fn charter_set(charter: &charter::Charter) -> String {
    format!(
        "Set the charter of #{}. Members get it with their next turn, and others on joining.",
        charter.room
    )
}
