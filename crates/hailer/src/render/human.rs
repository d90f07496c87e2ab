//! The text for `hailer presence`, `away`, `back`, `alert` and `answer`.

use hailer_core::Timestamp;
use hailer_core::human::presence::{Presence, State};
use hailer_core::text::visible;
use hailer_ops::human::Alerted;

use crate::render::{DIM, clock};

pub fn presence_text(presence: &Presence) -> String {
    match (presence.state, presence.until) {
        (_, Some(until)) => format!("{presence} until {}", clock(until, Timestamp::now())),
        (State::Unknown, _) => format!(
            "{presence}\n{DIM}That counts as present, so nothing is pushed. `hailer away` overrides it.{DIM:#}"
        ),
        _ => presence.to_string(),
    }
}

pub fn alerted(alerted: &Alerted) -> String {
    let steps: String = alerted.steps.iter().map(|step| format!("  {}\n", visible(step))).collect();
    let id = alerted.id.as_ref().map(|id| format!(" {id}")).unwrap_or_default();
    format!("Pushed{id}\n{steps}")
}
