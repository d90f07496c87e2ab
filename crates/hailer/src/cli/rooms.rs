//! `hailer rooms`, `hailer join` and `hailer leave`.

use hailer_core::Timestamp;
use hailer_core::time::ago;
use hailer_ops::Result;
use hailer_ops::rooms::{Membership, RoomView};

use super::NoArguments;
use super::context::Context;
use super::render::table;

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

pub fn listing(rooms: &[RoomView], now: Timestamp) -> String {
    let rows = rooms.iter().map(|room| {
        [
            format!("{} #{}", if room.joined { '*' } else { ' ' }, room.name),
            room.members.to_string(),
            room.messages.to_string(),
            room.last_at.map_or("-".to_owned(), |at| ago(at, now)),
        ]
    });
    table(["  ROOM (* joined)", "MEMBERS", "MESSAGES", "LATEST"], rows)
}

pub fn join(context: &Context, args: Args) -> Result<()> {
    context.print(&context.open()?.join(&context.caller()?, &args.room.parse()?)?, text)
}

pub fn leave(context: &Context, args: Args) -> Result<()> {
    context.print(&context.open()?.leave(&context.caller()?, &args.room.parse()?)?, text)
}

pub fn text(membership: &Membership) -> String {
    let room = &membership.room;
    match (membership.joined, membership.changed) {
        _ if membership.created => format!("Created and joined #{room}."),
        (true, true) => format!("Joined #{room}. `hailer peek {room}` shows what came before."),
        (true, false) => format!("Already in #{room}."),
        (false, true) => format!("Left #{room}."),
        (false, false) => format!("Not in #{room}."),
    }
}
