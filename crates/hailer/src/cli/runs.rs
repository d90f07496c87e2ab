//! `hailer runs`.

use std::time::Duration;

use anstyle::Style;
use hailer_core::Timestamp;
use hailer_core::run::RunState;
use hailer_core::text::visible;
use hailer_core::time::rough;
use hailer_host::daemon::detach;
use hailer_host::headless::Ticket;
use hailer_host::world::Machine;
use hailer_ops::runs::{RunFilter, RunView};
use hailer_ops::{Hailer, Result};
use serde_json::json;

use super::context::{Context, parse};
use super::render::{BAD, BOLD, DIM, GOOD, WARN, clock, table};

#[derive(clap::Args)]
#[command(args_conflicts_with_subcommands = true)]
pub struct Args {
    #[command(subcommand)]
    action: Option<Action>,
    /// Only this agent's
    #[arg(long, value_name = "NAME")]
    agent: Option<String>,
    /// Only those that have not ended
    #[arg(long)]
    running: bool,
    /// How many, the newest
    #[arg(long, short = 'n', value_name = "N", default_value_t = 20)]
    last: usize,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Show one run, and what it has printed
    Log {
        /// The run's id; the first four characters will do
        id: String,
    },
    /// End a run and all that it started. Its sender is told
    Cancel {
        /// The run's id; the first four characters will do
        id: String,
    },
    /// Be a run's keeper
    #[command(hide = true)]
    Keep {
        agent: i64,
        wake: i64,
        #[arg(long)]
        standby: bool,
    },
    /// Be a teammate in the background
    #[command(hide = true)]
    StandBy { name: String, holder: String },
}

pub fn run(context: &Context, args: Args) -> Result<()> {
    match args.action {
        None => {
            let filter =
                RunFilter { agent: parse(&args.agent)?, running: args.running, most: args.last };
            let mut hailer = context.open_with_daemon()?;
            let runs = hailer.runs(&filter)?;
            context.print(&json!({ "runs": runs }), |_| listing(&runs, hailer.now()))
        }
        Some(Action::Log { id }) => {
            let (run, output) = context.open_with_daemon()?.run_log(&id)?;
            context.print(&json!({ "run": run, "output": output }), |_| log(&run, &output))
        }
        Some(Action::Cancel { id }) => {
            context.print(&context.open()?.cancel_run(&context.caller()?, &id)?, line)
        }
        Some(Action::Keep { agent, wake, standby }) => {
            detached(context, |hailer| hailer.keep_run(Ticket { agent, wake, standby }))
        }
        Some(Action::StandBy { name, holder }) => detached(context, |hailer| {
            super::teammate::stand_by(hailer, |it| it.take_over_teammate(&name.parse()?, &holder))
        }),
    }
}

/// Nobody reads such a process's output, so its faults go to the log, and a faulty key keeps its default.
fn detached(context: &Context, work: impl FnOnce(&mut Hailer) -> Result<()>) -> Result<()> {
    detach();
    let home = &context.home;
    if !home.store_file().exists() {
        return Ok(());
    }
    let opened = Hailer::open(home.clone(), home.load_config().config, std::rc::Rc::new(Machine));
    opened.and_then(|mut hailer| work(&mut hailer)).inspect_err(|fault| home.log("runs", fault))
}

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
