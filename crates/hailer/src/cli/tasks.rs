//! `hailer tasks`, `hailer done` and `hailer ack`.

use super::window::Window;
use std::ffi::OsString;

use hailer_ops::Result;

use super::send;
use crate::context::{Context, warn};
use crate::render::tasks::{closing, history, open};

#[derive(clap::Args)]
pub struct Tasks {
    /// List everyone's, not only those to and from you
    #[arg(long)]
    all: bool,
    /// List the closed ones, with their results
    #[arg(long)]
    closed: bool,
    #[command(flatten)]
    window: Window,
}

pub fn tasks(context: &Context, args: Tasks) -> Result<()> {
    let (mut hailer, caller) = (context.open_with_daemon()?, context.caller()?);
    let (mut tasks, text): (_, fn(&_, _) -> _) = match args.closed {
        true => (hailer.closed_tasks(&caller, args.all, args.window.most())?, history),
        false => (hailer.tasks(&caller, args.all)?, open),
    };
    let start = args.window.start()?;
    tasks.retain(|task| task.closed.as_ref().map_or(task.sent_at, |it| it.at) >= start);
    if let Some(last) = args.window.last.filter(|_| !args.closed) {
        tasks.drain(..tasks.len().saturating_sub(last as usize));
    }
    context.print_built(|| serde_json::json!({ "tasks": tasks }), || text(&tasks[..], hailer.now()))
}

#[derive(clap::Args)]
pub struct Done {
    /// The task. Its sender may close it too, for everyone
    id: String,
    /// What came of it, or - to read that from stdin
    summary: OsString,
    /// It could not be done
    #[arg(long)]
    failed: bool,
}

pub fn done(context: &Context, args: Done) -> Result<()> {
    let (id, summary) = (args.id.parse()?, send::body(&args.summary)?);
    let done = context.open()?.done(&context.caller()?, &id, args.failed, summary)?;
    context
        .print(&done, |done| closing(&id, args.failed, done))
        .unwrap_or_else(|fault| warn(&fault));
    done.warnings().iter().for_each(warn);
    Ok(())
}

#[derive(clap::Args)]
pub struct Ack {
    /// A message that was directed to you
    id: String,
}

pub fn ack(context: &Context, args: Ack) -> Result<()> {
    let acknowledged = context.open()?.ack(&context.caller()?, &args.id.parse()?)?;
    context.print(&acknowledged, |ack| match ack.still_open {
        true => format!(
            "Acknowledged {id}. The task stays open until: hailer done {id} SUMMARY",
            id = ack.id
        ),
        false => format!("Acknowledged {}; nobody was woken.", ack.id),
    })
}
