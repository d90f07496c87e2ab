//! `hailer runs`.

use super::window::Window;
use hailer_host::daemon::detach;
use hailer_host::headless::RunRequest;
use hailer_host::world::Machine;
use hailer_ops::workers::runs::RunFilter;
use hailer_ops::{Hailer, Result};
use serde_json::json;
use tracing::warn;

use crate::context::Context;
use crate::render::runs::{line, listing, log};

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
    #[command(flatten)]
    window: Window,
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
    /// Be a run's runner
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
            let filter = RunFilter {
                agent: context.find_some(&args.agent)?,
                running: args.running,
                most: args.window.most() as usize,
            };
            let mut hailer = context.open_with_daemon()?;
            let (start, mut runs) = (args.window.start()?, hailer.runs(&filter)?);
            runs.retain(|run| run.started_at >= start);
            context.print_built(|| json!({ "runs": runs }), || listing(&runs, hailer.now()))
        }
        Some(Action::Log { id }) => {
            let (run, output) = context.open_with_daemon()?.run_log(&id)?;
            context.print_built(|| json!({ "run": run, "output": output }), || log(&run, &output))
        }
        Some(Action::Cancel { id }) => {
            context.print(&context.open()?.cancel_run(&context.caller()?, &id)?, line)
        }
        Some(Action::Keep { agent, wake, standby }) => {
            detached(context, |hailer| hailer.keep_run(RunRequest { agent, wake, standby }))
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
    opened
        .and_then(|mut hailer| work(&mut hailer))
        .inspect_err(|fault| warn!(target: "runs", "{fault}"))
}
