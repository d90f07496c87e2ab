//! The text for `hailer runs`.

use std::time::Duration;

use anstyle::Style;
use hailer_core::Timestamp;
use hailer_core::text::visible;
use hailer_core::time::rough;
use hailer_core::worker::run::RunState;
use hailer_ops::workers::runs::RunView;

use crate::render::{BAD, BOLD, DIM, GOOD, WARN, clock, table};

fn state(run: &RunView) -> String {
    let style = match run.state {
        RunState::Running => GOOD,
        RunState::Done => Style::new(),
        RunState::Retried | RunState::Cancelled => WARN,
        RunState::Failed | RunState::TimedOut | RunState::Interrupted => BAD,
    };
    format!("{style}{}{style:#}", run.state.as_str().replace('_', " "))
}

pub fn took(run: &RunView) -> String {
    rough(Duration::from_secs_f64(run.seconds))
}

pub fn line(run: &RunView) -> String {
    let what = match (&run.detail, run.state) {
        (Some(why), _) => format!("after {}: {}", took(run), visible(why)),
        (None, RunState::Running) => format!("{}'s {}: {}", run.from, run.message, run.excerpt),
        (None, _) => format!("after {}", took(run)),
    };
    format!("Run {BOLD}{}{BOLD:#} of {}: {} {what}", run.id, run.agent, state(run))
}

pub fn log(run: &RunView, output: &str) -> String {
    format!(
        "{}\n{DIM}chain: {}\nlog: {}{DIM:#}\n{}",
        line(run),
        run.chain.join(" → "),
        visible(&run.log.to_string_lossy()),
        visible(output)
    )
}

pub fn listing(runs: &[RunView], now: Timestamp) -> String {
    if runs.is_empty() {
        return "No runs. Mail starts them for `hailer teammate TEAM`, and after `hailer wake NAME`."
            .to_owned();
    }
    let rows = runs.iter().rev().map(|run| {
        [
            format!("{BOLD}{}{BOLD:#}", run.id),
            run.agent.to_string(),
            state(run),
            clock(run.started_at, now),
            took(run),
            run.chain.join(" → "),
            run.excerpt.clone(),
        ]
    });
    let heading = ["RUN", "AGENT", "STATE", "STARTED", "TOOK", "CHAIN", "MESSAGE"];
    format!("{}{DIM}A run's log: hailer runs log RUN{DIM:#}", table(heading, rows))
}
