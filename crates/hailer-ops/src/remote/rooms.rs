//! A shared room's owner keeps its charter, roster and coordinator, and the other machines ask it.

use hailer_core::{MachineName, RoomName};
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
pub(crate) fn in_room<T: DeserializeOwned>(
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
    let done =
        call(hailer, &owner, Some(caller), Ask::Room { room: room.name.clone(), joined, deed })?;
    if let Some(me) = me.filter(|_| claims) {
        hailer.write(|work| admit(work, me.id, &room))?;
    }
    Ok(done)
}
