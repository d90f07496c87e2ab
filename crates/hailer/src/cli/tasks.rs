//! `hailer tasks`, `hailer done` and `hailer ack`.

use std::ffi::OsString;

use hailer_core::text::excerpt;
use hailer_core::time::ago;
use hailer_ops::Result;

use super::send;
use crate::context::{Context, warn};
use crate::render::table;
use crate::render::tasks::closed;

#[derive(clap::Args)]
pub struct Tasks {
    /// List everyone's, not only those to and from you
    #[arg(long)]
    all: bool,
}

pub fn tasks(context: &Context, args: Tasks) -> Result<()> {
    let mut hailer = context.open_with_daemon()?;
    let (tasks, now) = (hailer.tasks(&context.caller()?, args.all)?, hailer.now());
    context.print_built(
        || serde_json::json!({ "tasks": tasks }),
        || {
            let rows = tasks.iter().map(|task| {
                [
                    task.id.to_string(),
                    task.from.to_string(),
                    task.to.to_string(),
                    task.progress.to_string(),
                    ago(task.sent_at, now),
                    excerpt(&task.text, 60),
                ]
            });
            if tasks.is_empty() {
                "No open tasks.".to_owned()
            } else {
                table(["ID", "FROM", "TO", "STATE", "SENT", "TASK"], rows)
            }
        },
    )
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
    let sent = context.open()?.done(&context.caller()?, &id, args.failed, summary)?;
    context
        .print(&sent, |sent| closed(&id, args.failed, sent))
        .unwrap_or_else(|fault| warn(&fault));
    sent.warnings.iter().for_each(warn);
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
