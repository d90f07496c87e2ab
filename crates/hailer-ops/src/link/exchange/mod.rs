//! The link's work, with no network and no keys: packets come in, and packets are left to go out.
//!
//! `clock` is the time since this run of the link began.

mod give;
mod take;

use std::time::Duration;

use hailer_core::link::wire::{Content, Packet, Pulse, Say};
use hailer_core::link::{Channel, LinkConfig, Pairing};

use super::Peer;
use super::answer::Asked;
use super::pairing::{change_contact, follow_link_config};
use crate::{Hailer, Result};

/// A packet to seal for the holder of `key`, and to hand to that broker.
pub struct Outgoing {
    pub key: String,
    pub broker: String,
    pub packet: Packet,
}

/// What one run of the link remembers. Losing it loses nothing.
#[derive(Default)]
pub struct Exchanges {
    link_config: LinkConfig,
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
    /// When word of its removal was last handed to the broker.
    gone_at: Duration,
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
    pub fn link_config(&self) -> &LinkConfig {
        &self.link_config
    }

    /// Repeats the first beat and notes of a link, which a broker drops until it has learnt of the pairing.
    pub fn greet_again(&mut self) {
        for it in self.each.iter_mut().filter(|it| it.pairing.removed_at.is_none()) {
            if !it.greeted {
                it.beat_at = Duration::ZERO;
            }
            if it.channel.is_new() {
                it.channel.rewind();
            }
        }
    }

    /// True if a machine would get a new directory.
    pub fn has_listener(&self) -> bool {
        self.each.iter().any(|it| it.greeted)
    }
}

impl Hailer {
    /// Takes up the pairings as they are now.
    pub fn open_exchanges(&mut self, all: &mut Exchanges, clock: Duration) -> Result<()> {
        if self.home.link_config()? == all.link_config {
            return Ok(());
        }
        let (link_config, mut earlier) =
            (self.write(follow_link_config)?, std::mem::take(&mut all.each));
        for (pairing, own) in
            link_config.pairings.iter().filter_map(|it| Some((it, link_config.name.as_ref()?)))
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
                    gone_at: clock,
                    greeted: false,
                    gap: false,
                    edition_here: 0,
                    edition_there: 0,
                },
            });
        }
        all.link_config = link_config;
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
                change_contact(work, &it.peer.machine, |it| it.fault = fault.map(Into::into))?;
            }
            Ok(())
        })
    }
}
