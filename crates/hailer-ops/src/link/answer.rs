//! Answering another machine's call, with the same operations that serve a caller here.

use hailer_core::link::wire::TEXT_LIMIT;
use hailer_core::{ErrorCode, Refusal, refusal};
use hailer_host::home::user_home;
use hailer_host::identity::Caller;
use tracing::warn;

use super::rooms::{serve_room, vet};
use super::{Peer, translated};
use crate::base::json::{read, write};
use crate::remote::requests::{Respawn, Spawn, Stop};
use crate::remote::wire::{Ask, Call};
use crate::sessions::terminal::Nudge;
use crate::{Hailer, Result};

/// A call that waits for its answer. That may take long, so it is not given on the link's own thread.
pub struct Asked {
    pub(super) peer: Peer,
    pub(super) id: i64,
    pub(super) text: String,
}

impl Asked {
    /// True if it asks for a fresh directory, which goes out before the answer.
    pub fn wants_directory(&self) -> bool {
        matches!(read(&self.text, "a call"), Ok(Call { ask: Ask::Who, .. }))
    }
}

impl Hailer {
    pub fn answer(&mut self, asked: &Asked) -> Result<String> {
        let peer = &asked.peer;
        let admitted = read(&asked.text, "it").and_then(|call: Call| {
            let (needs, deed) = call.ask.needs();
            peer.admit(needs, deed).map(|()| call)
        });
        let Call { by, ask } = admitted.inspect_err(|refusal| {
            warn!(target: "link", "refused a call from {}: {refusal}", peer.machine);
        })?;
        let caller = if by.is_human() && peer.speaks_for_human() {
            Caller { is_person: true, ..Caller::default() }
        } else {
            let name = by.on(&peer.machine);
            if self.store.read()?.agent_named(&name)?.is_none() {
                self.write(|work| Ok(work.enrol_remote(&name, work.now)?))?;
            }
            Caller { acting_as: Some(name), over_link: true, ..Caller::default() }
        };
        let text = serve(self, peer, &caller, ask).map_err(|refusal| match refusal.code {
            ErrorCode::AboveLevel => refusal,
            _ => Refusal { message: format!("on {}: {refusal}", peer.own), ..refusal },
        })?;
        if text.len() > TEXT_LIMIT {
            return Err(
                refusal!(TooLong, "the answer is too long for the link").hint("ask for less")
            );
        }
        Ok(text)
    }
}

/// Every name is taken to be this machine's, so that no call is passed on to a third.
fn serve(hailer: &mut Hailer, peer: &Peer, caller: &Caller, ask: Ask) -> Result<String> {
    match ask {
        Ask::Who | Ask::MaySend => write(&()),
        Ask::MayShare(room) => write(&vet(&hailer.store.read()?, peer, &room)?),
        Ask::Room { room, joined, deed } => serve_room(hailer, peer, caller, &room, joined, deed),
        Ask::Events(names, most) => {
            let names: Vec<_> = names.iter().map(|name| name.local()).collect();
            write(&hailer.events(&names, most.min(1000))?)
        }
        Ask::Nudge { name, text, force, typed } => {
            let text = text.map(|text| text.parse()).transpose()?;
            write(&hailer.nudge(caller, &name.local(), &Nudge { text, force, typed })?.route)
        }
        Ask::Screen(name, lines) => write(&hailer.screen(&name.local(), lines)?.lines),
        Ask::Type(name, text) => write(&hailer.type_text(&name.local(), &text.parse()?)?.route),
        Ask::Keys(name, keys) => write(&hailer.press(&name.local(), &keys)?.route),
        Ask::Spawn(it) => {
            let caller = Caller { cwd: user_home()?, ..caller.clone() };
            let folder = caller.cwd.join(it.dir.clone().unwrap_or_default());
            let name = hailer.name_to_give(&folder, &it.name.local().full())?;
            write(&hailer.spawn(&caller, &Spawn { name, ..it }, &mut |_| ())?)
        }
        Ask::Respawn(it) => {
            let report_to = it.report_to.map(|name| translated(&name, &peer.machine, &peer.own));
            let request = Respawn { name: it.name.local(), report_to, ..it };
            write(&hailer.respawn(caller, &request, &mut |_| ())?)
        }
        Ask::Stop(it) => write(&hailer.stop(caller, &Stop { name: it.name.local(), ..it })?),
        Ask::Lift(name) => write(&hailer.lift(caller, &name.local())?.was_held),
        Ask::Unregister(name) => write(&hailer.unregister(caller, Some(&name.local()))?.unread),
    }
}
