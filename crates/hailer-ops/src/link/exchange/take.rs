//! Taking in packets: who sent each, whether it is fresh, and what it asks.

use std::time::Duration;

use hailer_core::MachineName;
use hailer_core::link::wire::{Beat, Content, Packet, Piece, Say};
use hailer_core::link::{Heard, Level, wire as frame};
use hailer_host::home::signal::Topic;
use hailer_store::{AgentId, Room};
use tracing::warn;

use super::give::beat_for;
use super::{Exchange, Exchanges};
use crate::base::json::write;
use crate::base::notice::Notice;
use crate::human::presence::forget_presence;
use crate::link::answer::Asked;
use crate::link::directory::take_directory;
use crate::link::human::take_presence;
use crate::link::incoming::apply;
use crate::link::pairing::change_contact;
use crate::watch::subscribe::remote::stir_subscriptions_with;
use crate::{Hailer, Result};

/// How long an acknowledgement waits, so that one covers many notes.
const ACK_DELAY: Duration = Duration::from_millis(100);

impl Hailer {
    /// Takes in a packet that the holder of `key` has sealed. Returns the answer to a request to pair.
    /// An error is this machine's own trouble, and the packet may be tried again.
    pub fn take_in(
        &mut self,
        all: &mut Exchanges,
        key: &str,
        Packet { pairing, content }: Packet,
        clock: Duration,
    ) -> Result<Option<Packet>> {
        if let Content::Join { secret, name, allows } = content {
            let content = welcome(self, all, &pairing, &secret, (&name, key, allows), clock)?;
            return Ok(Some(Packet { pairing, content }));
        }
        let is_gone = content == Content::Gone;
        let Some(it) =
            all.each.iter_mut().find(|it| it.pairing.key == key && it.pairing.id == pairing)
        else {
            if !is_gone {
                warn!(target: "link", "refused a frame from a machine that is not paired");
            }
            return Ok(None);
        };
        let machine = it.peer.machine.clone();
        match content {
            _ if it.pairing.removed_at.is_some() && is_gone => {}
            _ if it.pairing.removed_at.is_some() => {
                refuse_frame(&machine, "it was removed");
                all.outgoing.push(it.out(Content::Gone));
            }
            Content::Gone => {
                self.home.change_link_config(|link_config| {
                    link_config.pairings.retain(|it| it.id != pairing);
                    Ok(())
                })?;
                self.open_exchanges(all, clock)?;
                forget_presence(self, machine.as_str())?;
                tell_human(self, &format!("{machine} has removed its link to this machine."))?;
            }
            Content::Pieces(pieces) => take_pieces(self, it, pieces, clock)?,
            Content::Live { pulse, echo, say } => {
                let within = self
                    .config
                    .link_lost_after
                    .max(self.config.link_beat * 4 + self.config.link_call);
                match (it.channel.hear(pulse, echo, within, clock), say) {
                    (Heard::Replayed, _) => refuse_frame(&machine, "it is replayed"),
                    (Heard::Stale, say) => {
                        if matches!(say, Say::Call { .. }) {
                            refuse_frame(&machine, "it is stale or replayed");
                        }
                        all.outgoing.extend(beat_for(self, it, Some(pulse), clock)?);
                    }
                    (Heard::Fresh, Say::Beat(beat)) => take_beat(self, it, &beat, clock)?,
                    (Heard::Fresh, Say::Presence { state, idle, desktop }) => {
                        take_presence(self, &machine, (state, idle), desktop)?;
                    }
                    (Heard::Fresh, Say::Call { id, text }) => {
                        all.asked.push(Asked { peer: it.peer.clone(), id, text });
                    }
                    (Heard::Fresh, Say::Directory { edition, text }) => {
                        it.edition_here = edition;
                        self.write(|work| take_directory(work, &machine, &text))?;
                    }
                    (Heard::Fresh, Say::Answer { id, result }) => self.write_unseen(|work| {
                        work.signal(Topic::Linked);
                        Ok(work.answer_call(id, &machine, &write(&result)?)?)
                    })?,
                }
            }
            Content::Join { .. } | Content::Welcome { .. } | Content::Refused(_) => {
                refuse_frame(&machine, "nothing asked for it");
            }
        }
        Ok(None)
    }

    /// Takes in that the holder of `key` speaks another version. Each machine tells its own human, once.
    pub fn take_version(&mut self, all: &Exchanges, key: &str, version: u16) -> Result<()> {
        let Some(machine) = all.link_config.paired().find(|it| it.key == key).map(|it| &it.machine)
        else {
            warn!(target: "link", "refused a frame: {}", frame::mismatch(&"its machine", version));
            return Ok(());
        };
        if self
            .store
            .read()?
            .link(machine)?
            .is_some_and(|link| link.contact.version != Some(version))
        {
            let why = frame::mismatch(machine, version);
            refuse_frame(machine, &why.message);
            self.write(|work| change_contact(work, machine, |it| it.version = Some(version)))?;
            tell_human(self, &format!("Link down: {why}. Mail is kept until then."))?;
        }
        Ok(())
    }
}

fn refuse_frame(machine: &MachineName, why: &str) {
    warn!(target: "link", "refused a frame from {machine}: {why}");
}

fn tell_human(hailer: &mut Hailer, text: &str) -> Result<()> {
    hailer
        .write(|work| work.notice(&Notice::new(&Room::general(), text), [AgentId::HUMAN]).map(drop))
}

fn welcome(
    hailer: &mut Hailer,
    all: &mut Exchanges,
    id: &str,
    secret: &str,
    (machine, key, may_there): (&MachineName, &str, Level),
    clock: Duration,
) -> Result<Content> {
    let (now, is_known) = (hailer.now(), all.link_config.paired().any(|it| it.id == id));
    let allows = match hailer
        .home
        .change_link_config(|link_config| link_config.redeem(id, secret, machine, key, now))
    {
        Ok(allows) => allows,
        Err(refusal) => {
            warn!(target: "link", "refused to pair with {machine}: {refusal}");
            return Ok(Content::Refused(refusal.into()));
        }
    };
    if !is_known {
        // It beats first, once it has stored the pairing.
        hailer.open_exchanges(all, clock + hailer.config.link_beat)?;
        hailer.write(|work| change_contact(work, machine, |it| it.allows = may_there))?;
    }
    Ok(Content::Welcome { allows })
}

fn take_pieces(
    hailer: &mut Hailer,
    it: &mut Exchange,
    pieces: Vec<Piece>,
    clock: Duration,
) -> Result<()> {
    let (peer, channel) = (&it.peer, &mut it.channel);
    let (repeats, gap) = hailer.write(|work| {
        let link = work.link(&peer.machine)?;
        let (received, mark) = link.map_or((i64::MAX, None), |it| (it.received, it.contact.mark));
        let intake = channel.assemble(pieces, received, mark);
        for (text, waited) in &intake.notes {
            apply(work, peer, text, *waited)?;
            // Whatever it caused leaves before what a later note causes.
            work.ship()?;
        }
        work.set_received(&peer.machine, received.saturating_add(intake.notes.len() as i64))?;
        if intake.mark != mark {
            change_contact(work, &peer.machine, |it| it.mark = intake.mark)?;
        }
        Ok((intake.repeats, intake.gap))
    })?;
    if repeats > 0 {
        refuse_frame(
            &it.peer.machine,
            &format!("it is replayed, or was sent again ({repeats} known)"),
        );
    }
    (it.gap, it.beat_at) = (it.gap || gap, it.beat_at.min(clock + ACK_DELAY));
    Ok(())
}

fn take_beat(hailer: &mut Hailer, it: &mut Exchange, beat: &Beat, clock: Duration) -> Result<()> {
    let (machine, got) = (&it.peer.machine, beat.got.clamp(0, i64::MAX / 2));
    let (was_down, renumbered) = hailer.write(|work| {
        let Some(link) = work.link(machine)? else { return Ok((false, false)) };
        // Either store may have been restored from a backup, and then the counts only move forward.
        let is_restored =
            !(work.note_floor(&link)?..=link.sent).contains(&got) || beat.floor > link.received;
        // What they have under that number may be a note that this store never held.
        let ours =
            work.notes(machine, (got - 1, got))?.pop().map(|(_, text, at)| frame::mark(&text, at));
        let renumbers =
            got > link.sent || ours.zip(beat.mark).is_some_and(|(ours, theirs)| ours != theirs);
        match renumbers {
            true => work.renumber_notes(machine, got)?,
            false => work.drop_notes(machine, got)?,
        }
        work.set_received(machine, beat.floor.min(i64::MAX / 2))?;
        change_contact(work, machine, |contact| {
            (contact.heard_at, contact.fault, contact.version) = (Some(work.now), None, None);
            (contact.beat, contact.allows) =
                (beat.every.min(Duration::from_secs(3600)), beat.allows);
            if beat.floor > link.received {
                contact.mark = Some(frame::PASSED_OVER);
            }
            if is_restored || renumbers {
                contact.forget_told();
            }
        })?;
        let was_down = link.contact.down(machine, work.now).is_some();
        if was_down {
            stir_subscriptions_with(work, machine)?;
        }
        Ok((was_down, renumbers))
    })?;
    if was_down || !it.greeted {
        it.channel.resume(clock);
    }
    it.channel.acknowledged(got, beat.gap, hailer.config.link_beat, clock);
    if renumbered {
        it.channel.rewind();
    }
    if beat.asks || !it.greeted {
        it.beat_at = clock;
    }
    (it.greeted, it.edition_there) = (true, beat.edition);
    Ok(())
}
