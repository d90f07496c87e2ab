//! Deleting old history. Unread mail, open tasks, charters and living threads stay.

use hailer_core::time::Length;
use hailer_core::{RoomName, Timestamp};
use hailer_host::identity::Caller;
use hailer_host::os::zone;
use serde::Serialize;

use crate::agents::identity::refuse_agents;
use crate::agents::rooms;
use crate::agents::usage::forget_model_calls;
use crate::watch::events::timeline::forget_wakes;
use crate::{Hailer, Result};

/// Messages in one transaction, so that no hook waits long for the store.
const BATCH: i64 = 1000;

#[derive(Debug, Serialize)]
pub struct Pruned {
    pub dry_run: bool,
    pub before: Timestamp,
    pub messages: usize,
}

impl Hailer {
    pub fn prune(
        &mut self,
        caller: &Caller,
        older_than: Length,
        room: Option<&RoomName>,
        dry_run: bool,
    ) -> Result<Pruned> {
        refuse_agents(caller, "prune the history")?;
        let room = room.map(|name| rooms::existing(&self.store.read()?, name)).transpose()?;
        let (room, before) =
            (room.map(|room| room.id), older_than.before(self.now(), &zone::find(None)?.1));
        let (mut next, mut messages) = (0, 0);
        while let Some(start) = { self.store.read()?.seq_from(next)? } {
            next = start + BATCH;
            let found = self.write(|work| {
                let found = work.prunable(start..next, room, before)?;
                if !dry_run {
                    found.iter().try_for_each(|(seq, _)| work.delete_message(*seq))?;
                }
                Ok(found)
            })?;
            messages += found.len();
            found.iter().filter(|_| !dry_run).for_each(|(_, id)| self.home.remove_seal(id));
        }
        if !dry_run {
            // Wakes and model calls belong to no room.
            if room.is_none() {
                self.write(|work| {
                    forget_wakes(work, before).and_then(|()| forget_model_calls(work, before))
                })?;
            }
            self.store.forget_search_index()?;
            self.store.shrink()?;
        }
        Ok(Pruned { dry_run, before, messages })
    }
}
