//! `hailer daemon`.

use hailer_core::text::{count, visible};
use hailer_ops::Result;
use hailer_ops::base::daemon::DaemonStatus;
use hailer_ops::base::fault::Fault;

use crate::context::Context;

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Option<Action>,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Say whether it runs and answers, and how many timers it keeps
    Status,
    /// End it. Nothing is lost, and the next command or hook starts it again
    Stop,
    /// Write a systemd or launchd unit, so that schedules and watchdogs go on after a restart
    Install {
        /// Delete the unit
        #[arg(long)]
        remove: bool,
    },
    /// Run it in the foreground until it is stopped
    Run {
        /// Leave the terminal, and exit when there is no work
        #[arg(long, hide = true)]
        detached: bool,
    },
}

pub fn run(context: &Context, args: Args) -> Result<()> {
    match args.action.unwrap_or(Action::Status) {
        Action::Run { detached } => crate::daemon::run(&context.home, detached),
        Action::Install { remove } => {
            let service = hailer_ops::upkeep::setup::install_service(&context.home, remove)?;
            let (verb, next) =
                if remove { ("Removed", service.stop) } else { ("Wrote", service.start) };
            let path = service.path.to_string_lossy();
            context.print(
                &serde_json::json!({ "path": path, "installed": !remove, "next": next }),
                |_| format!("{verb} {path}.\nNext: {next}"),
            )
        }
        Action::Stop => {
            let pid = hailer_host::daemon::stop(&context.home)?;
            context.print(&serde_json::json!({ "stopped": pid.is_some(), "pid": pid }), |_| {
                match pid {
                    Some(pid) => format!("Stopped the daemon (pid {pid})."),
                    None => "The daemon was not running.".to_owned(),
                }
            })
        }
        Action::Status => {
            let mut hailer = context.open()?;
            let (faults, status) = (hailer.running_daemons_faults(), hailer.daemon_status()?);
            context.print(&Status { status, faults }, in_words)
        }
    }
}

#[derive(serde::Serialize)]
struct Status {
    #[serde(flatten)]
    status: DaemonStatus,
    faults: Vec<Fault>,
}

fn in_words(Status { status, faults }: &Status) -> String {
    let timers = count(status.timers, "timer");
    let fault = |it: &Fault| format!("{}\n  fix: {}\n", visible(&it.cause), it.fix);
    match (status.running, status.pid) {
        _ if !faults.is_empty() => faults.iter().map(fault).collect(),
        (true, Some(pid)) => format!("running as pid {pid}, with {timers}"),
        (true, None) => format!("running, with {timers}"),
        (false, _) if status.needed => {
            format!("not running, with {timers}; the next command or hook starts it")
        }
        (false, _) => "not running, and not needed now".to_owned(),
    }
}
