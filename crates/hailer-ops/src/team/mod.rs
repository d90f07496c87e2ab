//! Teams: a room's roster, its coordinator and charter, and the gate at the end of a turn.

pub mod charter;
pub mod coordinator;
pub mod gate;
pub mod members;
mod review;
pub mod roster;
pub mod tasks;

use hailer_core::RoomName;
use hailer_host::identity::Caller;
use hailer_store::{Room, Tx};

use crate::Result;
use crate::agents::identity::Me;
use crate::agents::rooms::{self, own_project};

/// The room that was named, or else the caller's project room.
pub(crate) fn room_or_project(tx: &Tx, caller: &Caller, name: Option<&RoomName>) -> Result<Room> {
    match name {
        Some(name) => rooms::existing(tx, name),
        None => rooms::existing(tx, own_project(tx, Me::of(tx, caller)?, caller)?.name()),
    }
}
