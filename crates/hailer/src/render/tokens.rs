//! The text for the tokens in `hailer stats`.

use hailer_core::agent::usage::{Used, short};
use hailer_core::text::excerpt;
use hailer_core::time::{between, exact};
use hailer_ops::views::tokens::TokenUse;

use super::{BOLD, DIM, table};

const TASKS_SHOWN: usize = 10;

fn part(title: &str, rows: impl Iterator<Item = (String, Used)>) -> String {
    let row = |(label, used): (String, Used)| {
        let it = used.tokens;
        let [total, input, read, written, output] =
            [used.total, it.input, it.cache_read, it.cache_write, it.output].map(short);
        [label, total, input, read, written, output, used.cost().unwrap_or_default()]
    };
    let heading = [title, "TOKENS", "INPUT", "CACHE READ", "CACHE WRITE", "OUTPUT", "COST"];
    Some(table(heading, rows.map(row)))
        .filter(|it| !it.is_empty())
        .map(|it| format!("\n{it}"))
        .unwrap_or_default()
}

/// Nothing, if no client has recorded any.
pub fn text(it: &TokenUse) -> String {
    if it.total.calls == 0 {
        return String::new();
    }
    let tasks = it.tasks.iter().take(TASKS_SHOWN);
    let more = match it.tasks.len().saturating_sub(TASKS_SHOWN) {
        0 => String::new(),
        left => format!("{DIM}and {left} smaller; --json has all{DIM:#}\n"),
    };
    format!(
        "\n{BOLD}{} in the last {}{BOLD:#}\n{}{}{more}{}",
        it.total,
        exact(between(it.from, it.to)),
        part("AGENT", it.agents.iter().map(|it| (it.name.to_string(), it.used))),
        part(
            "TASK",
            tasks.map(|it| (format!("{} {}: {}", it.id, it.to, excerpt(&it.text, 24)), it.used))
        ),
        part("DAY", it.days.iter().map(|it| (it.day.clone(), it.used))),
    )
}
