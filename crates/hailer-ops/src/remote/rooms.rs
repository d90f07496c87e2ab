//! A shared room's owner keeps its charter, roster and coordinator, and the other machines ask it.

use hailer_core::{AgentName, MachineName, RoomName};
use hailer_host::identity::Caller;
use hailer_store::Room;
use serde::de::DeserializeOwned;

use super::calls::call;
use super::wire::{Ask, Deed};
use crate::agents::identity::Me;
use crate::agents::rooms::{admit, room_or_project};
use crate::{Hailer, Result};

/// The room that is meant and its owner, if that is another machine.
pub(crate) fn kept_remotely(
    hailer: &mut Hailer,
    caller: &Caller,
    room: Option<&RoomName>,
) -> Result<Option<(MachineName, Room)>> {
    let tx = hailer.store.read()?;
    let Ok(room) = room_or_project(&tx, caller, room) else {
        return Ok(None);
    };
    Ok(tx.sharing(room.id)?.and_then(|sharing| sharing.owner).map(|owner| (owner, room)))
}

/// Has the owner do the deed.
pub(crate) fn in_room<T: DeserializeOwned + Names>(
    hailer: &mut Hailer,
    caller: &Caller,
    (owner, room): (MachineName, Room),
    deed: Deed,
) -> Result<T> {
    let tx = hailer.store.read()?;
    let me = Me::of(&tx, caller)?.into_member();
    let joined =
        me.as_ref().map(|me| tx.rooms_of(me.id)).transpose()?.is_some_and(|it| it.contains(&room));
    drop(tx);
    let claims = matches!(deed, Deed::Claim(_));
    let mut done: T =
        call(hailer, &owner, Some(caller), Ask::Room { room: room.name.clone(), joined, deed })?;
    if let Some(me) = me.filter(|_| claims) {
        hailer.write(|work| admit(work, me.id, &room))?;
    }
    hailer.store.read()?.show_all(done.names_mut());
    Ok(done)
}

/// An owner's answer, whose names come as keys.
pub(crate) trait Names {
    fn names_mut(&mut self) -> Vec<&mut AgentName>;
}

impl Names for () {
    fn names_mut(&mut self) -> Vec<&mut AgentName> {
        Vec::new()
    }
}
