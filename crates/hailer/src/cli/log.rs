//! `hailer log` and `hailer peek`. Neither marks anything read.

use hailer_core::Timestamp;
use hailer_ops::Result;

use crate::context::{Context, note, parse};
use crate::render;

#[derive(clap::Args)]
pub struct Log {
    /// How many messages
    #[arg(value_name = "N", default_value_t = 20)]
    count: usize,
    /// The room [default: your project's]
    #[arg(long)]
    room: Option<String>,
    /// Keep printing messages as they come
    #[arg(long, short)]
    follow: bool,
}

pub fn log(context: &Context, args: Log) -> Result<()> {
    let (caller, room, mut hailer) =
        (context.caller()?, parse(&args.room)?, context.open_with_daemon()?);
    if args.follow {
        return hailer.follow_log(&caller, room.as_ref(), args.count, &mut |message| {
            context.print(message, |message| render::message(message, Timestamp::now()))
        });
    }
    let log = hailer.log(&caller, room.as_ref(), args.count)?;
    if log.messages.is_empty() && !context.json {
        note(&format!("No messages in #{}. `hailer rooms` lists the others.", log.room));
    }
    context.print(&log, |log| render::messages(&log.messages, hailer.now()))
}

#[derive(clap::Args)]
pub struct Peek {
    /// The room, with or without its #
    room: String,
    /// How many messages
    #[arg(value_name = "N", default_value_t = 20)]
    count: usize,
}

pub fn peek(context: &Context, args: Peek) -> Result<()> {
    log(context, Log { count: args.count, room: Some(args.room), follow: false })
}
