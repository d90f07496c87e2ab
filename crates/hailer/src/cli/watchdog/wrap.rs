//! `hailer watchdog run`. The command keeps the terminal and both streams; hailer writes only to stderr.

use std::ffi::OsString;
use std::os::unix::process::ExitStatusExt;
use std::process::Command;
use std::time::Instant;

use hailer_core::time::rough;
use hailer_core::{ErrorCode, refusal};
use hailer_host::identity::Caller;
use hailer_ops::human::watchdog::{Orders, Target};
use hailer_ops::{Hailer, Result};

use crate::context::{Context, note, parse, warn};

#[derive(clap::Args)]
pub struct Args {
    /// low stays in chat, medium may push to the phone, critical may call it. Required
    #[arg(long)]
    priority: Option<String>,
    /// What it is, in a few words [default: the command]
    #[arg(long)]
    task: Option<String>,
    /// Fire only if the command fails
    #[arg(long)]
    on_failure: bool,
    /// The command and its arguments
    #[arg(last = true, required = true, value_name = "CMD")]
    command: Vec<OsString>,
}

pub fn run(context: &Context, caller: &Caller, mut hailer: Hailer, args: Args) -> Result<()> {
    let line = args.command.join(" ".as_ref()).to_string_lossy().into_owned();
    let orders = Orders {
        task: args.task.or_else(|| Some(line.clone())),
        priority: parse(&args.priority)?,
        every: None,
        target: Target { run: Some(line), ..Target::default() },
    };
    let life = hailer_host::checks::show_life(hailer.home())?;
    let armed = hailer.arm(caller, &orders)?;
    note(context.format(&armed, super::armed_text)?.trim_end());
    armed.warnings.iter().for_each(warn);
    drop(hailer);

    outlive_interrupts();
    let start = Instant::now();
    let status = Command::new(&args.command[0]).args(&args.command[1..]).status();
    let (id, took) = (&armed.watchdog.id, rough(start.elapsed()));
    let code = status.as_ref().ok().map(|it| it.code().unwrap_or(128 + it.signal().unwrap_or(0)));
    let news = match code {
        // Whoever saw it fail to start, or pressed Ctrl-C, needs no page.
        None | Some(130) => None,
        Some(0) => (!args.on_failure).then(|| format!("it succeeded after {took}")),
        Some(code) => Some(format!("it FAILED with exit code {code} after {took}")),
    };
    let told = context.open().and_then(|mut hailer| match news {
        Some(news) => hailer.report_watchdog(caller, id, Some(&news)),
        None => hailer.disarm(caller, id),
    });
    told.err().filter(|fault| fault.code != ErrorCode::WatchdogEnded).iter().for_each(warn);
    drop(life);
    status.map_err(|error| {
        refusal!(NotStarted, "cannot run {}: {error}", args.command[0].display())
            .hint(format!("{id} is disarmed; for a pipeline, write: -- sh -c '…'"))
    })?;
    std::process::exit(code.unwrap_or(1))
}

/// Ctrl-C is for the command. A handler, unlike an ignored signal, is not inherited.
#[allow(unsafe_code)]
fn outlive_interrupts() {
    extern "C" fn carry_on(_: libc::c_int) {}
    // SAFETY: the handler does nothing, which is safe in a signal's context.
    unsafe { libc::signal(libc::SIGINT, carry_on as *const () as libc::sighandler_t) };
}
