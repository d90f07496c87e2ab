//! A room's charter. It is a message, which each member gets as quiet mail on joining and when it changes.

use hailer_core::{Body, Kind, Message, Priority, RoomName};
use hailer_host::identity::Caller;
use hailer_store::NewMessage;
use serde::Serialize;

use super::coordinator::authorise;
use crate::agents::identity::Me;
use crate::agents::rooms::room_or_project;
use crate::remote::calls::catch_up_with;
use crate::remote::rooms::{in_room, kept_remotely};
use crate::remote::wire::Deed;
use crate::{Hailer, Result};

#[derive(Debug, Serialize)]
pub struct Charter {
    pub room: RoomName,
    pub charter: Option<Message>,
}

impl Hailer {
    pub fn charter(&mut self, caller: &Caller, room: Option<&RoomName>) -> Result<Charter> {
        let tx = self.store.read()?;
        let room = room_or_project(&tx, caller, room)?;
        Ok(Charter {
            charter: tx
                .charter(room.id)?
                .map(|seq| tx.message(seq))
                .transpose()?
                .map(|it| self.home.vouched(it)),
            room: room.name,
        })
    }

    pub fn set_charter(
        &mut self,
        caller: &Caller,
        room: Option<&RoomName>,
        text: &Body,
        token: Option<&str>,
    ) -> Result<Charter> {
        if let Some(there) = kept_remotely(self, caller, room)? {
            let machine = there.0.clone();
            in_room::<()>(
                self,
                caller,
                there,
                Deed::Charter(text.as_str().to_owned(), token.map(Into::into)),
            )?;
            catch_up_with(self, &machine)?;
            return self.charter(caller, room);
        }
        self.write(|work| {
            let (me, room) = (Me::of(work, caller)?, room_or_project(work, caller, room)?);
            // With no title claimed, a script may lay down the rules too.
            if me.agent.is_some() || work.coordinator(room.id)?.is_some() {
                authorise(work, &me, &room, token)?;
            }
            let earlier = work.charter(room.id)?.map(|seq| work.message(seq)).transpose()?;
            if earlier.as_ref().is_some_and(|earlier| earlier.text == text.as_str()) {
                return Ok(Charter { room: room.name, charter: earlier });
            }
            let charter = work.store(&NewMessage {
                room: &room,
                from: &me.name,
                post: false,
                kind: Kind::Charter,
                priority: Priority::Normal,
                text: text.as_str(),
                reply_to: None,
                caused_by: None,
            })?;
            work.seal(&charter)?;
            work.set_charter(room.id, charter.seq)?;
            for member in work
                .members(room.id)?
                .iter()
                .filter(|member| member.name != me.name && !member.id.is_remote())
            {
                // Whoever has yet to read the old one needs only the new.
                earlier
                    .as_ref()
                    .map(|earlier| work.withdraw_mail(earlier.seq, member.id, work.now))
                    .transpose()?;
                work.address(charter.seq, member.id, None)?;
            }
            Ok(Charter { room: room.name, charter: Some(work.message(charter.seq)?) })
        })
    }
}
