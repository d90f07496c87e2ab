//! A second machine, linked over a bad network to the one where all else happens. It has one name, a script's.

use std::time::Duration;

use hailer_core::link::Sharing;
use hailer_core::link::wire::Packet;
use hailer_core::{AgentName, Body, Config, Kind, MessageId, RoomName};
use hailer_ops::Hailer;
use hailer_ops::link::Exchanges;
use hailer_ops::mail::deliver::ReadOptions;
use hailer_ops::mail::send::Draft;
use hailer_ops::watch::subscribe::Request;
use hailer_store::Job;

use crate::actions::any_sender;
use crate::audits::Books;
use crate::machine::{self, Machine, NAMES, agent};
use crate::sim::{Sim, Tick, secs};

const HERE: usize = 0;
const THERE: usize = 1;

pub struct Far {
    machine: Machine,
    /// How far its clock is ahead of true time.
    skew: hailer_core::Timestamp,
    /// This machine's side of the link, which goes with its daemon, and when that began.
    link: Option<(Exchanges, Tick)>,
    /// When each packet arrives, and where.
    flying: Vec<(Tick, usize, Packet)>,
    next_turn: Tick,
    /// How many notes this machine had queued at its last turn.
    notes_seen: i64,
    sent: Vec<(MessageId, AgentName)>,
}

/// The far machine's one name, as this machine knows it.
pub fn name() -> AgentName {
    format!("api@{}", NAMES[THERE]).parse().unwrap()
}

/// Does something there, unless a turn of the link is under way further up the stack.
fn there<T>(sim: &Sim, deed: impl FnOnce(&mut Far) -> Option<T>) -> Option<T> {
    let mut far = sim.far.take()?;
    far.machine.clock.0.set(far.skew + sim.tick());
    let done = deed(&mut far);
    far.next_turn = sim.tick();
    sim.far.replace(Some(far));
    done
}

pub fn link(sim: &Sim) {
    let config =
        Config { approve_subscribe_all: true, daemon_autostart: false, ..sim.config.clone() };
    let mut machine = Machine::new(&mut sim.rng.borrow_mut(), config);
    sim.call(&[], |hailer| {
        machine::pair((HERE, hailer), (THERE, &mut machine.hailer));
        Ok(())
    });
    machine.restart();
    // As `link share` does once the other machine has agreed.
    let sharing = Sharing { owner: None, machines: vec![machine::name(THERE)] };
    sim.amend(|tx| {
        tx.set_sharing(tx.room_named(&RoomName::general())?.unwrap().id, Some(&sharing))
    });
    sim.call(&[], Hailer::gather);
    let (skew, flying, sent) = (machine.clock.0.get(), Vec::new(), Vec::new());
    sim.ledger.borrow_mut().is_linked = true;
    let (next_turn, notes_seen) = (sim.tick(), 0);
    sim.far.replace(Some(Far { machine, skew, link: None, flying, next_turn, notes_seen, sent }));
}

pub fn write_to(sim: &Sim) -> Option<()> {
    sim.far.borrow().as_ref()?;
    sim.send(&any_sender(sim), |draft| draft.to = vec![name()]).map(drop)
}

pub fn write_from(sim: &Sim) -> Option<()> {
    let to = sim.any_name();
    there(sim, |far| {
        let body = Body::new(format!("f{}.", far.sent.len()).as_bytes()).unwrap();
        let draft = Draft { to: vec![to.on(&machine::name(HERE))], ..Draft::new(body) };
        let id = far.machine.hailer.send(&agent(), &draft).ok()?.id;
        sim.note(format_args!("{} sends {id} to {to}", name()));
        far.sent.push((id, to));
        Some(())
    })
}

pub fn watch(sim: &Sim) -> Option<()> {
    let request = Request { all: true, machine: Some(NAMES[HERE].into()), ..Request::default() };
    there(sim, |far| far.machine.hailer.subscribe(&agent(), &request).map(drop).ok())
}

pub fn cut_off(sim: &Sim, is_cut_off: bool) -> Option<()> {
    there(sim, |far| {
        (std::mem::replace(&mut far.machine.is_cut_off, is_cut_off) != is_cut_off).then_some(())
    })
}

pub fn read(sim: &Sim) -> Option<()> {
    there(sim, |far| {
        let delivery = far.machine.hailer.read(&agent(), ReadOptions::default(), &mut |_| Ok(()));
        for theirs in delivery.unwrap().messages() {
            let number = match theirs.kind {
                Kind::Event => {
                    let number = sim.ledger.borrow_mut().add_handover(&name(), &theirs.id, false);
                    crate::watching::events_are_proper(sim, &name(), theirs, number);
                    number
                }
                _ if theirs.from.is_hailer() || theirs.kind == Kind::Charter => continue,
                _ => {
                    sim.met(if theirs.post { "post crossed" } else { "mail crossed" });
                    sim.enter_handover(&name(), &sim.message(&theirs.id))
                }
            };
            sim.ledger.borrow_mut().handovers[number].heard = true;
        }
        Some(())
    })
}

impl Sim {
    fn notes_queued(&self) -> i64 {
        self.inspect(|tx| tx.links()).iter().map(|link| link.sent).sum()
    }

    /// When the link next has something to do, and whether that is more than to beat.
    pub fn link_due(&self) -> Option<(Tick, bool)> {
        let mut far = self.far.borrow_mut();
        let far = far.as_mut()?;
        let is_up = self.daemon.borrow().is_some();
        let has_news = is_up
            && (self.notes_queued() != far.notes_seen
                || !self.inspect(|tx| tx.untold_receipts()).is_empty());
        let arrivals = far.flying.iter().map(|(at, ..)| *at);
        let due = arrivals.chain(has_news.then(|| self.tick())).fold(far.next_turn, Tick::min);
        let here = self.inspect(|tx| {
            tx.links()?.iter().try_fold(false, |open, it| Ok(open || tx.note_floor(it)? < it.sent))
        });
        Some((due, has_news || here || far.machine.is_busy()))
    }

    /// A turn of the link on each machine.
    pub fn turn_link(&self) {
        let Some(mut far) = self.far.take() else { return };
        let now = self.tick();
        let arrived: Vec<_> = far.flying.extract_if(.., |(at, ..)| *at <= now).collect();
        let packets = |place| arrived.iter().filter(move |it| it.1 == place).map(|it| it.2.clone());
        far.next_turn = now + self.config.link_beat;

        let mut link = far.link.take().filter(|_| self.daemon.borrow().is_some());
        if self.daemon.borrow().is_some() {
            let turn = |hailer: &mut Hailer| self.turn_here(hailer, link.take(), packets(HERE));
            far.link = self.call(&[], turn);
            far.notes_seen = self.notes_queued();
        }
        let it = &mut far.machine;
        it.clock.0.set(far.skew + now);
        it.run = now;
        for packet in packets(THERE) {
            it.hailer.take_in(&mut it.exchanges, NAMES[HERE], packet, it.run).unwrap();
        }
        it.work();

        let ours =
            far.link.iter_mut().flat_map(|link| link.0.outgoing.drain(..)).map(|it| (THERE, it));
        let theirs = far.machine.exchanges.outgoing.drain(..).map(|it| (HERE, it));
        for (place, out) in ours.chain(theirs).filter(|_| !far.machine.is_cut_off) {
            for _ in 0..if self.fault(8) { self.pick([0, 2]).unwrap() } else { 1 } {
                let delay = if self.fault(8) { self.millis(0..8000) } else { Duration::ZERO };
                far.flying.push((now + secs(1) / 20 + delay, place, out.packet.clone()));
            }
        }
        self.far.replace(Some(far));
        if !self.stormy.get() && self.far.borrow_mut().as_mut().unwrap().machine.has_unread() {
            read(self);
        }
    }

    fn turn_here(
        &self,
        hailer: &mut Hailer,
        link: Option<(Exchanges, Tick)>,
        packets: impl Iterator<Item = Packet>,
    ) -> hailer_ops::Result<(Exchanges, Tick)> {
        let (mut all, began) = match link {
            Some(link) => link,
            None => (machine::start_link(hailer)?, self.tick()),
        };
        for packet in packets {
            hailer.take_in(&mut all, NAMES[THERE], packet, self.tick() - began)?;
        }
        hailer.gather()?;
        hailer.give_out(&mut all, self.tick() - began)?;
        Ok((all, began))
    }
}

impl Machine {
    fn has_unread(&mut self) -> bool {
        !self.inspect(|tx| tx.unread_mail(tx.agent_named(&name().local())?.unwrap().id)).is_empty()
    }

    /// True while it has notes or events to pass on, or a deadline to keep.
    fn is_busy(&mut self) -> bool {
        let now = self.clock.0.get();
        self.inspect(|tx| {
            let mut busy = tx.timers(now)?.iter().any(|timer| timer.job == Job::Wake);
            for link in tx.links()? {
                busy |= tx.note_floor(&link)? < link.sent;
            }
            for it in tx.subscriptions()? {
                busy |= tx.count_held(&it.id)? > 0 || it.subscription_state.relay.lost;
            }
            Ok(busy || !tx.untold_receipts()?.is_empty())
        })
    }
}

/// The far machine's receipts never lie, and its sender too is told of what went unheard.
pub fn far_mail_is_heard_or_reported(books: &Books) {
    let mut far = books.sim.far.borrow_mut();
    let Some(far) = far.as_mut() else { return };
    for (id, to) in &far.sent {
        let receipt = far.machine.hailer.show(id).unwrap().receipts.remove(0).receipt;
        let is_true = receipt.delivered_at.is_none() || books.ledger.was_handed(to, id);
        assert!(is_true, "{id} is marked delivered afar, and {to} was never handed it");
        let is_heard = books.ledger.was_heard(to, id);
        assert!(
            is_heard || receipt.reported_at.is_some(),
            "{id} is unheard and untold: {receipt:?}"
        );
        books.sim.met(if is_heard { "far mail heard" } else { "far mail reported" });
    }
}
