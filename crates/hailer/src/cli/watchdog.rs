//! `hailer watchdog`.

mod wrap;

use std::path::PathBuf;

use hailer_core::time::parse_duration;
use hailer_ops::Result;
use hailer_ops::human::watchdog::{Armed, Orders, Target};

use crate::context::{Context, parse, warn};
use crate::render::watchdog::{armed_text, listing, stage_text};

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Option<Action>,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Start watching one condition. It is checked once now, without alerting anyone, and you are shown which ways to the human work
    Arm {
        /// What is watched, in a few words. It is the push's title
        task: String,
        #[command(flatten)]
        terms: Terms,
    },
    /// Run a long command, and fire when it ends. Exits with the command's code
    Run(wrap::Args),
    /// List the armed watchdogs
    List {
        /// Also those that have ended
        #[arg(long)]
        all: bool,
    },
    /// Acknowledge one that has fired, which resolves it
    Ack(Which),
    /// End one
    Disarm(Which),
    /// Give one a new condition, task, priority or interval
    Retarget {
        #[command(flatten)]
        which: Which,
        /// What is watched from now on [default: as before]
        task: Option<String>,
        #[command(flatten)]
        terms: Terms,
    },
    /// Give your judgement of a --prompt. With no option, the human is not needed yet
    Report {
        #[command(flatten)]
        which: Which,
        /// Fire it, with this line for the human
        #[arg(long, value_name = "TEXT")]
        needs_human: Option<String>,
    },
}

#[derive(clap::Args)]
struct Which {
    /// The watchdog's id, as in w1
    id: String,
}

#[derive(clap::Args)]
struct Terms {
    /// low stays on screen, medium may push to the phone, critical may call it. Arming needs one
    #[arg(long)]
    priority: Option<String>,
    /// A shell command; exit 0 means that the human is needed
    #[arg(long, value_name = "CMD")]
    check: Option<String>,
    /// Test the output of --check, or the text of --file, instead
    #[arg(long = "match", value_name = "REGEX")]
    pattern: Option<String>,
    /// Fire when this process ends
    #[arg(long, value_name = "N")]
    pid: Option<u32>,
    /// Fire when this file appears, or if it is there, when it changes
    #[arg(long, value_name = "PATH")]
    file: Option<PathBuf>,
    /// Fire when this agent finishes a turn, stalls, is gone or is at a dialog
    #[arg(long, value_name = "NAME")]
    agent: Option<String>,
    /// A condition that needs judgement: you are woken for it at each check
    #[arg(long, value_name = "TEXT")]
    prompt: Option<String>,
    /// The time between checks [default: 3m]
    #[arg(long, value_name = "DURATION")]
    every: Option<String>,
}

impl Terms {
    fn orders(self, context: &Context, task: Option<String>) -> Result<Orders> {
        let Self { priority, check, pattern, pid, file, agent, prompt, every } = self;
        Ok(Orders {
            task,
            priority: parse(&priority)?,
            every: every.as_deref().map(parse_duration).transpose()?,
            target: Target {
                check,
                pattern,
                pid,
                file,
                agent: context.find_some(&agent)?,
                prompt,
                run: None,
            },
        })
    }
}

pub fn run(context: &Context, args: Args) -> Result<()> {
    let (caller, mut hailer) = (context.caller()?, context.open_with_daemon()?);
    let print = |armed: Armed| {
        armed.warnings.iter().for_each(warn);
        context.print(&armed, armed_text)
    };
    let view = match args.action.unwrap_or(Action::List { all: false }) {
        Action::Arm { task, terms } => {
            return print(hailer.arm(&caller, &terms.orders(context, Some(task))?)?);
        }
        Action::Retarget { which, task, terms } => {
            return print(hailer.retarget(&caller, &which.id, &terms.orders(context, task)?)?);
        }
        Action::Run(args) => return wrap::run(context, &caller, hailer, args),
        Action::List { all } => {
            let dogs = hailer.watchdogs(all)?;
            return context.print_built(
                || serde_json::json!({ "watchdogs": dogs }),
                || listing(&dogs, hailer.now()),
            );
        }
        Action::Ack(which) => hailer.acknowledge_watchdog(&caller, &which.id)?,
        Action::Disarm(which) => hailer.disarm(&caller, &which.id)?,
        Action::Report { which, needs_human } => {
            hailer.report_watchdog(&caller, &which.id, needs_human.as_deref())?
        }
    };
    context.print(&view, stage_text)
}
