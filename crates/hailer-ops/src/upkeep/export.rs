//! Giving out every message.

use hailer_core::mail::message::Receipt;
use hailer_core::{Message, RoomName};
use serde::Serialize;

use crate::agents::rooms;
use crate::{Hailer, Result};

#[derive(Debug, Serialize)]
pub struct Exported {
    #[serde(flatten)]
    pub message: Message,
    pub receipts: Vec<Receipt>,
}

impl Hailer {
    /// Gives `each` the messages that are stored now, oldest first. A slow reader holds nothing open.
    pub fn export(
        &mut self,
        room: Option<&RoomName>,
        each: &mut dyn FnMut(&Exported) -> Result<()>,
    ) -> Result<()> {
        let room = room.map(|name| rooms::existing(&self.store.read()?, name)).transpose()?;
        let (mut after, end) = (0, self.store.read()?.last_seq()?);
        loop {
            let (tx, mut batch) = (self.store.read()?, Vec::new());
            for message in tx.messages_after(after, room.as_ref().map(|room| room.id), 256)? {
                if message.seq <= end {
                    let receipts = tx.receipts(message.seq)?;
                    batch.push(Exported { message: self.home.vouched(message), receipts });
                }
            }
            drop(tx);
            batch.iter().try_for_each(&mut *each)?;
            match batch.last() {
                Some(last) => after = last.message.seq,
                None => return Ok(()),
            }
        }
    }
}
