//! The text for `hailer rooms`, `hailer join` and `hailer leave`.

use hailer_core::Timestamp;
use hailer_core::time::ago;
use hailer_ops::agents::rooms::{Membership, RoomView};

use crate::render::table;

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
