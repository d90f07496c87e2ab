//! The text for `hailer transcript`.

use hailer_core::Timestamp;
use hailer_core::agent::conversation::{Entry, Role};
use hailer_core::text::{count, excerpt, prefix, visible};
use hailer_ops::views::transcript::Transcript;

use super::{BOLD, DIM, clock};

/// How much is shown of what neither the user nor the model said.
const LINES: usize = 6;
const BYTES: usize = 600;

pub fn text(transcript: &Transcript, full: bool, now: Timestamp) -> String {
    let Transcript { name, session, earlier_turns, entries } = transcript;
    let earlier = match earlier_turns {
        0 => String::new(),
        &turns => format!("; --all adds {}", count(turns, "earlier turn")),
    };
    let head = format!("{DIM}{name}, in {} session {}{earlier}{DIM:#}", session.client, session.id);
    let each = entries.iter().map(|entry| self::entry(entry, full, now));
    [head].into_iter().chain(each).collect::<Vec<_>>().join("\n")
}

/// Only hailer's own lines start at the margin, so no text can pass for another entry.
fn entry(entry: &Entry, full: bool, now: Timestamp) -> String {
    let whole = entry.text.trim_end();
    let is_whole = full || matches!(entry.role, Role::User | Role::Model | Role::Error);
    let start = if is_whole { whole } else { prefix(whole, BYTES) };
    let lines = start.split_inclusive('\n').take(if is_whole { usize::MAX } else { LINES });
    let shown = lines.collect::<String>();
    let rest = match whole[shown.len()..].chars().count() {
        0 => String::new(),
        left => format!("\n  {DIM}… --full adds {}{DIM:#}", count(left, "character")),
    };
    let tool =
        entry.tool.as_ref().map(|tool| format!(" {}", excerpt(tool, 60))).unwrap_or_default();
    let at = entry.at.map(|at| format!(" {DIM}{}{DIM:#}", clock(at, now))).unwrap_or_default();
    let body = visible(shown.trim_end()).replace('\n', "\n  ");
    format!("{BOLD}{}{tool}{BOLD:#}{at}\n  {body}{rest}", entry.role)
}
