//! The link's work, with no network and no keys: packets come in, and packets are left to go out.
//!
//! `clock` is the time since this run of the link began.

use std::time::Duration;

use hailer_core::link::wire::{self as frame, Beat, Content, Denial, Packet, Piece, Pulse, Say};
use hailer_core::link::{Book, Channel, Heard, Level, Pairing};
use hailer_core::time::between;
use hailer_core::{MachineName, Refusal};
use hailer_host::home::signal::Topic;
use hailer_store::{AgentId, Link, Room};

use super::wire::{self, Call};
use super::{Asked, Peer, calls, outgoing};
use crate::notice::Notice;
use crate::{Hailer, Result};

/// How long an acknowledgement waits, so that one covers many notes.
const ACK_DELAY: Duration = Duration::from_millis(100);

/// A packet to seal for the holder of `key`, and to hand to that broker.
pub struct Outgoing {
    pub key: String,
    pub broker: String,
    pub packet: Packet,
}

/// What one run of the link remembers. Losing it loses nothing.
#[derive(Default)]
pub struct Exchanges {
    book: Book,
    each: Vec<Exchange>,
    /// The brokers that are connected.
    connected: Vec<String>,
    /// This machine's directory, and its edition.
    directory: (String, u64),
    pub outgoing: Vec<Outgoing>,
    pub asked: Vec<Asked>,
}

struct Exchange {
    pairing: Pairing,
    peer: Peer,
    channel: Channel,
    beat_at: Duration,
    /// It has been heard in this run, since the broker was connected.
    greeted: bool,
    gap: bool,
    /// The edition of its directory that is here, and of this machine's that is there or on its way.
    edition_here: u64,
    edition_there: u64,
}

impl Exchange {
    fn out(&self, content: Content) -> Outgoing {
        let Pairing { id, key, broker, .. } = self.pairing.clone();
        Outgoing { key, broker, packet: Packet { pairing: id, content } }
    }

    fn say(&mut self, say: Say, answers: Option<Pulse>, clock: Duration) -> Outgoing {
        let content = self.channel.live(say, answers, clock);
        self.out(content)
    }
}

impl Exchanges {
    pub fn book(&self) -> &Book {
        &self.book
    }

    /// True if a machine would get a new directory.
    pub fn has_listener(&self) -> bool {
        self.each.iter().any(|it| it.greeted)
    }
}

impl Hailer {
    /// Takes up the pairings as they are now.
    pub fn open_exchanges(&mut self, all: &mut Exchanges, clock: Duration) -> Result<()> {
        if self.home.book()? == all.book {
            return Ok(());
        }
        let (book, mut earlier) =
            (self.write(|work| work.follow_book())?, std::mem::take(&mut all.each));
        for (pairing, own) in book.pairings.iter().filter_map(|it| Some((it, book.name.as_ref()?)))
        {
            let peer =
                Peer { machine: pairing.machine.clone(), own: own.clone(), allows: pairing.allows };
            let known = earlier.iter().position(|it| it.pairing.id == pairing.id);
            all.each.push(match known.map(|place| earlier.swap_remove(place)) {
                Some(it) if it.pairing == *pairing => it,
                Some(it) => Exchange { pairing: pairing.clone(), peer, beat_at: clock, ..it },
                None => Exchange {
                    pairing: pairing.clone(),
                    peer,
                    channel: Channel::new(self.world.random()),
                    beat_at: clock,
                    greeted: false,
                    gap: false,
                    edition_here: 0,
                    edition_there: 0,
                },
            });
        }
        all.book = book;
        Ok(())
    }

    /// Takes in that a broker has been connected, or why it is not.
    pub fn broker_changed(
        &mut self,
        all: &mut Exchanges,
        broker: &str,
        fault: Option<&str>,
    ) -> Result<()> {
        all.connected.retain(|other| other != broker);
        all.connected.extend(fault.is_none().then(|| broker.to_owned()));
        self.write(|work| {
            for it in all.each.iter_mut().filter(|it| it.pairing.broker == broker) {
                (it.greeted, it.beat_at) = (false, Duration::ZERO);
                it.channel.rewind();
                work.change_contact(&it.peer.machine, |it| it.fault = fault.map(Into::into))?;
            }
            Ok(())
        })
    }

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
            let content = self.welcome(all, &pairing, &secret, (&name, key, allows), clock)?;
            return Ok(Some(Packet { pairing, content }));
        }
        let is_gone = content == Content::Gone;
        let Some(it) =
            all.each.iter_mut().find(|it| it.pairing.key == key && it.pairing.id == pairing)
        else {
            if !is_gone {
                self.home.log("link", &"refused a frame from a machine that is not paired");
            }
            return Ok(None);
        };
        let machine = it.peer.machine.clone();
        match content {
            _ if it.pairing.removed_at.is_some() && is_gone => {}
            _ if it.pairing.removed_at.is_some() => {
                self.refuse_frame(&machine, "it was removed");
                all.outgoing.push(it.out(Content::Gone));
            }
            Content::Gone => {
                self.home.change_book(|book| {
                    book.pairings.retain(|it| it.id != pairing);
                    Ok(())
                })?;
                self.open_exchanges(all, clock)?;
                self.tell_human(&format!("{machine} has removed its link to this machine."))?;
            }
            Content::Pieces(pieces) => self.take_pieces(it, pieces, clock)?,
            Content::Live { pulse, echo, say } => {
                let within = self
                    .config
                    .link_lost_after
                    .max(self.config.link_beat * 4 + self.config.link_call);
                match (it.channel.hear(pulse, echo, within, clock), say) {
                    (Heard::Replayed, _) => self.refuse_frame(&machine, "it is replayed"),
                    (Heard::Stale, say) => {
                        if matches!(say, Say::Call { .. }) {
                            self.refuse_frame(&machine, "it is stale or replayed");
                        }
                        all.outgoing.extend(self.beat_for(it, Some(pulse), clock)?);
                    }
                    (Heard::Fresh, Say::Beat(beat)) => self.take_beat(it, &beat, clock)?,
                    (Heard::Fresh, Say::Call { id, text }) => {
                        all.asked.push(Asked { peer: it.peer.clone(), id, text });
                    }
                    (Heard::Fresh, Say::Directory { edition, text }) => {
                        it.edition_here = edition;
                        self.write(|work| work.take_directory(&machine, &text))?;
                    }
                    (Heard::Fresh, Say::Answer { id, result }) => self.write(|work| {
                        work.unseen.set(true);
                        work.signal(Topic::Linked);
                        Ok(work.answer_call(id, &machine, &wire::write(&result)?)?)
                    })?,
                }
            }
            Content::Join { .. } | Content::Welcome { .. } | Content::Refused(_) => {
                self.refuse_frame(&machine, "nothing asked for it");
            }
        }
        Ok(None)
    }

    /// Takes in that the holder of `key` speaks another version. Each machine tells its own human, once.
    pub fn take_version(&mut self, all: &Exchanges, key: &str, version: u16) -> Result<()> {
        let Some(machine) = all.book.paired().find(|it| it.key == key).map(|it| &it.machine) else {
            self.home.log(
                "link",
                &format_args!("refused a frame: {}", frame::mismatch(&"its machine", version)),
            );
            return Ok(());
        };
        if self
            .store
            .read()?
            .link(machine)?
            .is_some_and(|link| link.contact.version != Some(version))
        {
            let why = frame::mismatch(machine, version);
            self.refuse_frame(machine, &why.message);
            self.write(|work| work.change_contact(machine, |it| it.version = Some(version)))?;
            self.tell_human(&format!("Link down: {why}. Mail is kept until then."))?;
        }
        Ok(())
    }

    fn refuse_frame(&self, machine: &MachineName, why: &str) {
        self.home.log("link", &format_args!("refused a frame from {machine}: {why}"));
    }

    fn tell_human(&mut self, text: &str) -> Result<()> {
        self.write(|work| {
            work.notice(&Notice::new(&Room::general(), text), [AgentId::HUMAN]).map(drop)
        })
    }

    fn welcome(
        &mut self,
        all: &mut Exchanges,
        id: &str,
        secret: &str,
        (machine, key, may_there): (&MachineName, &str, Level),
        clock: Duration,
    ) -> Result<Content> {
        let (now, is_known) = (self.now(), all.book.paired().any(|it| it.id == id));
        let allows = match self.home.change_book(|book| book.redeem(id, secret, machine, key, now))
        {
            Ok(allows) => allows,
            Err(refusal) => {
                self.home.log("link", &format_args!("refused to pair with {machine}: {refusal}"));
                return Ok(Content::Refused(refusal.into()));
            }
        };
        if !is_known {
            // It beats first, once it has stored the pairing.
            self.open_exchanges(all, clock + self.config.link_beat)?;
            self.write(|work| work.change_contact(machine, |it| it.allows = may_there))?;
        }
        Ok(Content::Welcome { allows })
    }

    fn take_pieces(
        &mut self,
        it: &mut Exchange,
        pieces: Vec<Piece>,
        clock: Duration,
    ) -> Result<()> {
        let (peer, channel) = (&it.peer, &mut it.channel);
        let (repeats, gap) = self.write(|work| {
            let received = work.link(&peer.machine)?.map_or(i64::MAX, |link| link.received);
            let intake = channel.assemble(pieces, received);
            for (text, waited) in &intake.notes {
                work.apply(peer, text, *waited)?;
                // Whatever it caused leaves before what a later note causes.
                work.ship()?;
            }
            work.set_received(&peer.machine, received.saturating_add(intake.notes.len() as i64))?;
            Ok((intake.repeats, intake.gap))
        })?;
        if repeats > 0 {
            self.refuse_frame(
                &it.peer.machine,
                &format!("it is replayed, or was sent again ({repeats} known)"),
            );
        }
        (it.gap, it.beat_at) = (it.gap || gap, it.beat_at.min(clock + ACK_DELAY));
        Ok(())
    }

    fn take_beat(&mut self, it: &mut Exchange, beat: &Beat, clock: Duration) -> Result<()> {
        let (machine, got) = (&it.peer.machine, beat.got.clamp(0, i64::MAX / 2));
        let (was_down, renumbered) = self.write(|work| {
            let Some(link) = work.link(machine)? else { return Ok((false, false)) };
            // Either store may have been restored from a backup, and then the counts only move forward.
            match got > link.sent {
                true => work.renumber_notes(machine, got)?,
                false => work.drop_notes(machine, got)?,
            }
            work.set_received(machine, beat.floor.min(i64::MAX / 2))?;
            work.change_contact(machine, |contact| {
                (contact.heard_at, contact.fault, contact.version) = (Some(work.now), None, None);
                (contact.beat, contact.allows) =
                    (beat.every.min(Duration::from_secs(3600)), beat.allows);
            })?;
            let was_down = link.contact.down(machine, work.now).is_some();
            if was_down {
                work.stir_subscriptions_with(machine)?;
            }
            Ok((was_down, got > link.sent))
        })?;
        if was_down || !it.greeted {
            it.channel.resume(clock);
        }
        it.channel.acknowledged(got, beat.gap, self.config.link_beat, clock);
        if renumbered {
            it.channel.rewind();
        }
        if beat.asks || !it.greeted {
            it.beat_at = clock;
        }
        (it.greeted, it.edition_there) = (true, beat.edition);
        Ok(())
    }

    fn beat_for(
        &mut self,
        it: &mut Exchange,
        answers: Option<Pulse>,
        clock: Duration,
    ) -> Result<Option<Outgoing>> {
        let (now, tx) = (self.world.now(), self.store.read()?);
        let Some(link) = tx.link(&it.peer.machine)? else {
            return Ok(None);
        };
        let beat = Beat {
            got: link.received,
            gap: std::mem::take(&mut it.gap),
            floor: tx.note_floor(&link)?,
            asks: answers.is_some()
                || !it.greeted
                || link.contact.down(&link.machine, now).is_some(),
            every: self.config.link_beat,
            allows: it.peer.allows,
            edition: it.edition_here,
        };
        Ok(Some(it.say(Say::Beat(beat), answers, clock)))
    }

    /// Leaves what is due in `all.outgoing`, and returns when to be called again at the latest.
    pub fn give_out(&mut self, all: &mut Exchanges, clock: Duration) -> Result<Duration> {
        let (now, tx) = (self.world.now(), self.store.read()?);
        let (links, called) = (tx.links()?, tx.called_machines(now - self.config.link_call)?);
        drop(tx);
        if links.len() != all.book.paired().count() {
            // The store has been replaced, or has yet to follow the book.
            self.write(|work| work.follow_book())?;
        }
        let mut next = clock + self.config.link_beat;
        for it in all.each.iter_mut().filter(|it| all.connected.contains(&it.pairing.broker)) {
            let link = links.iter().find(|link| link.pairing == it.pairing.id);
            let Some(link) = link.filter(|_| it.pairing.removed_at.is_none()) else {
                if it.pairing.removed_at.is_some() && it.beat_at <= clock {
                    it.beat_at = Duration::MAX;
                    all.outgoing.push(it.out(Content::Gone));
                }
                continue;
            };
            self.publish(it, link, &mut all.outgoing, clock)?;
            if it.beat_at <= clock {
                it.beat_at = clock + self.config.link_beat;
                all.outgoing.extend(self.beat_for(it, None, clock)?);
            }
            if it.greeted && link.contact.down(&link.machine, now).is_none() {
                if it.edition_there != all.directory.1 && all.directory.1 != 0 {
                    all.outgoing.push(self.directory_for(it, &all.directory, clock)?);
                }
                if called.contains(&link.machine) {
                    self.send_calls(it, &mut all.outgoing, clock)?;
                }
            }
            next = next.min(it.beat_at);
        }
        Ok(next)
    }

    fn publish(
        &mut self,
        it: &mut Exchange,
        link: &Link,
        out: &mut Vec<Outgoing>,
        clock: Duration,
    ) -> Result<()> {
        if link.sent > it.channel.wanted().0 {
            let (now, tx) = (self.world.now(), self.store.read()?);
            it.channel.forgo(tx.note_floor(link)?);
            let mut notes = Vec::new();
            for (n, text, at) in tx.notes(&link.machine, it.channel.wanted())? {
                notes.push((n, outgoing::vetted(&tx, &self.home, text)?, between(at, now)));
            }
            let frames = it.channel.publish(&notes, clock);
            out.extend(frames.into_iter().map(|content| it.out(content)));
        }
        Ok(())
    }

    fn directory_for(
        &self,
        it: &mut Exchange,
        (agents, edition): &(String, u64),
        clock: Duration,
    ) -> Result<Outgoing> {
        it.edition_there = *edition;
        let text = format!("[{},{agents}]", wire::write(&self.now())?);
        Ok(it.say(Say::Directory { edition: *edition, text }, None, clock))
    }

    fn send_calls(
        &mut self,
        it: &mut Exchange,
        out: &mut Vec<Outgoing>,
        clock: Duration,
    ) -> Result<()> {
        let machine = it.peer.machine.clone();
        let waiting = self.write(|work| {
            work.unseen.set(true);
            Ok(work.take_calls(&machine, work.now - work.config.link_call)?)
        })?;
        for (id, text) in waiting {
            let is_proven = || self.home.spend_grant(&calls::proof(id, &machine, &text));
            if wire::read(&text, "a call")
                .is_ok_and(|call: Call| !call.needs_proof() || is_proven())
            {
                out.push(it.say(Say::Call { id, text }, None, clock));
            } else {
                self.home.log(
                    "link",
                    &format_args!("refused to send {machine} a call that has no proof"),
                );
            }
        }
        Ok(())
    }

    /// Takes up what [`survey`](Self::survey) found.
    pub fn set_directory(&self, all: &mut Exchanges, agents: String) {
        if all.directory.0 != agents {
            all.directory = (agents, self.world.random().max(1));
        }
    }

    /// Leaves the answer to a call to go out, after the directory if the caller's machine lacks that.
    pub fn give_answer(
        &self,
        all: &mut Exchanges,
        asked: &Asked,
        result: std::result::Result<String, Refusal>,
        clock: Duration,
    ) -> Result<()> {
        let is_theirs = |it: &&mut Exchange| {
            it.peer.machine == asked.peer.machine && it.pairing.removed_at.is_none()
        };
        if let Some(it) = all.each.iter_mut().find(is_theirs) {
            if it.edition_there != all.directory.1 && all.directory.1 != 0 {
                all.outgoing.push(self.directory_for(it, &all.directory, clock)?);
            }
            let answer = Say::Answer { id: asked.id, result: result.map_err(Denial::from) };
            all.outgoing.push(it.say(answer, None, clock));
        }
        Ok(())
    }
}
