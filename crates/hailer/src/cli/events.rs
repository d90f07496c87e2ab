//! `hailer events`.

use super::window::Window;
use hailer_core::Timestamp;
use hailer_core::watch::event::Event;
use hailer_ops::Result;

use crate::context::{Context, note};
use crate::render::{DIM, clock};

#[derive(clap::Args)]
pub struct Args {
    /// Only these agents' events
    #[arg(value_name = "NAME")]
    names: Vec<String>,
    #[command(flatten)]
    window: Window,
    /// Keep printing events as they come
    #[arg(long, short)]
    follow: bool,
}

pub fn run(context: &Context, args: Args) -> Result<()> {
    let names = context.find_all(&args.names)?;
    let mut hailer = context.open_with_daemon()?;
    let (most, start) = (args.window.most(), args.window.start()?);
    if args.follow {
        return hailer.follow_events(&names, most, &mut |event| {
            if event.at < start { Ok(()) } else { context.print(event, line) }
        });
    }
    let mut events = hailer.events(&names, most)?;
    events.retain(|event| event.at >= start);
    if events.is_empty() && !context.json {
        note("No events yet. `hailer events --follow` prints them as they come.");
    }
    context.print_built(
        || serde_json::json!({ "events": events }),
        || events.iter().map(line).collect(),
    )
}

pub fn line(event: &Event) -> String {
    format!("{DIM}{}{DIM:#} {event}\n", clock(event.at, Timestamp::now()))
}
