//! `hailer rooms`, `hailer join` and `hailer leave`.

use hailer_ops::Result;

use super::NoArguments;
use crate::context::Context;
use crate::render::rooms::{listing, text};

#[derive(clap::Args)]
pub struct Args {
    /// The room, with or without its #
    room: String,
}

pub fn list(context: &Context, _: NoArguments) -> Result<()> {
    let mut hailer = context.open()?;
    let (rooms, now) = (hailer.rooms(&context.caller()?)?, hailer.now());
    context.print(&serde_json::json!({ "rooms": rooms }), |_| listing(&rooms, now))
}

pub fn join(context: &Context, args: Args) -> Result<()> {
    context.print(&context.open()?.join(&context.caller()?, &args.room.parse()?)?, text)
}

pub fn leave(context: &Context, args: Args) -> Result<()> {
    context.print(&context.open()?.leave(&context.caller()?, &args.room.parse()?)?, text)
}
