//! Listing the links.

use hailer_core::link::Level;
use hailer_core::{MachineName, RoomName, Timestamp};
use serde::Serialize;

use super::agents::{AgentView, view};
use crate::agents::remote::listed_on;
use crate::{Hailer, Result};

#[derive(Debug, Serialize)]
pub struct Linked {
    /// This machine's own name, once it has one.
    pub name: Option<MachineName>,
    /// The address of the broker that it runs.
    pub serves: Option<String>,
    pub links: Vec<LinkView>,
}

#[derive(Debug, Serialize)]
pub struct LinkView {
    pub machine: MachineName,
    pub up: bool,
    /// Why it is not.
    pub down: Option<String>,
    pub heard_at: Option<Timestamp>,
    /// What it may do on this machine, and this machine on it.
    pub may_here: Level,
    pub may_there: Level,
    /// Notes that it has yet to acknowledge.
    pub queued: usize,
    pub rooms: Vec<RoomName>,
    pub agents: Vec<AgentView>,
}

impl Hailer {
    /// Each link with its agents, as last heard. It asks no other machine.
    pub fn links(&mut self) -> Result<Linked> {
        let (link_config, now) = (self.home.link_config()?, self.now());
        let mut links = Vec::new();
        for pairing in link_config.paired() {
            let (machine, tx) = (&pairing.machine, self.store.read()?);
            let Some(link) = tx.link(machine)? else { continue };
            let queued = (link.sent - tx.note_floor(&link)?).unsigned_abs() as usize;
            let mut rooms = tx.shared_rooms()?;
            rooms.retain(|(_, sharing)| sharing.machines.contains(machine));
            let agents = listed_on(&tx, machine)?;
            drop(tx);
            let down = link.contact.down(machine, now);
            links.push(LinkView {
                machine: machine.clone(),
                up: down.is_none(),
                down,
                heard_at: link.contact.heard_at,
                may_here: pairing.allows,
                may_there: link.contact.allows,
                queued,
                rooms: rooms.into_iter().map(|(room, _)| room.name).collect(),
                agents: agents.into_iter().map(|it| view(self, it)).collect::<Result<_>>()?,
            });
        }
        links.sort_by(|a, b| a.machine.cmp(&b.machine));
        Ok(Linked {
            serves: link_config.serves().map(|it| it.to_string()),
            name: link_config.name,
            links,
        })
    }
}
