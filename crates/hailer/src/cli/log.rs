//! `hailer log` and `hailer peek`. Neither marks anything read.

use super::window::Window;
use hailer_core::Timestamp;
use hailer_ops::Result;

use crate::context::{Context, note, parse};
use crate::render;

#[derive(clap::Args)]
pub struct Log {
    /// The same as -n
    #[arg(value_name = "N", conflicts_with = "last")]
    count: Option<u32>,
    #[command(flatten)]
    window: Window,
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
    let (most, start) = (args.count.unwrap_or(args.window.most()) as usize, args.window.start()?);
    if args.follow {
        return hailer.follow_log(&caller, room.as_ref(), most, &mut |message| {
            if message.sent_at < start {
                return Ok(());
            }
            context.print(message, |message| render::message(message, Timestamp::now()))
        });
    }
    let mut log = hailer.log(&caller, room.as_ref(), most)?;
    log.messages.retain(|message| message.sent_at >= start);
    if log.messages.is_empty() && !context.json {
        note(&format!("No messages in #{}. `hailer rooms` lists the others.", log.room));
    }
    context.print(&log, |log| render::messages(&log.messages, hailer.now()))
}

#[derive(clap::Args)]
pub struct Peek {
    /// The room, with or without its #
    room: String,
    /// The same as -n
    #[arg(value_name = "N", conflicts_with = "last")]
    count: Option<u32>,
    #[command(flatten)]
    window: Window,
}

pub fn peek(context: &Context, args: Peek) -> Result<()> {
    log(
        context,
        Log { count: args.count, window: args.window, room: Some(args.room), follow: false },
    )
}
