//! Three linked machines whose clocks disagree, on a network that drops, repeats, reorders and replays.

use std::collections::BTreeMap;
use std::time::Duration;

use hailer_core::link::wire::Packet;
use hailer_core::mail::message::Receipt;
use hailer_core::{Body, Config, Kind, MessageId};
use hailer_host::world::World;
use hailer_ops::mail::deliver::ReadOptions;
use hailer_ops::mail::send::Draft;

use crate::machine::{Machine, NAMES, agent, name, pair};

const SECOND: Duration = Duration::from_secs(1);

struct Network {
    machines: Vec<Machine>,
    random: fastrand::Rng,
    /// From, to and what: those on their way, and all that were ever sent.
    flying: Vec<(usize, usize, Packet)>,
    overheard: Vec<(usize, usize, Packet)>,
    /// By sender and recipient, the mail in the order of sending, and how much of it was read.
    sent: BTreeMap<(usize, usize), (Vec<MessageId>, usize)>,
    notices: Vec<MessageId>,
}

impl Network {
    fn new(seed: u64) -> Self {
        let mut random = fastrand::Rng::with_seed(seed);
        let config = Config { daemon_autostart: false, ..Config::default() };
        let mut machines = Vec::from(NAMES.map(|_| Machine::new(&mut random, config.clone())));
        for (host, guest) in [(0, 1), (0, 2), (1, 2)] {
            let [inviter, joiner] = machines.get_disjoint_mut([host, guest]).unwrap();
            pair((host, &mut inviter.hailer), (guest, &mut joiner.hailer));
        }
        machines.iter_mut().for_each(Machine::restart);
        let (flying, overheard, sent, notices) = Default::default();
        Self { machines, random, flying, overheard, sent, notices }
    }

    /// Lets time pass, has each daemon do what is due, and moves the packets. One in `odds` meets each fault.
    fn step(&mut self, time: Duration, odds: u32) {
        for (from, it) in self.machines.iter_mut().enumerate() {
            it.clock.0.set(it.clock.now() + time);
            it.run += time;
            it.work();
            for out in it.exchanges.outgoing.drain(..) {
                let flight =
                    (from, NAMES.iter().position(|name| *name == out.key).unwrap(), out.packet);
                self.overheard.push(flight.clone());
                self.flying.push(flight);
            }
        }
        let mut flying = std::mem::take(&mut self.flying);
        if self.random.u32(..odds) == 0 {
            self.random.shuffle(&mut flying);
        }
        if self.random.u32(..odds) == 0 {
            flying.extend(self.random.choice(&self.overheard).cloned());
        }
        for (from, to, packet) in flying {
            let is_cut = self.machines[from].is_cut_off || self.machines[to].is_cut_off;
            match self.random.u32(..odds) {
                fault if fault == 0 || is_cut => continue,
                1 => self.flying.push((from, to, packet.clone())),
                _ => {}
            }
            let it = &mut self.machines[to];
            it.hailer.take_in(&mut it.exchanges, NAMES[from], packet, it.run).unwrap();
        }
    }

    fn settle(&mut self, steps: usize) {
        (0..steps).for_each(|_| self.step(SECOND * 3, u32::MAX));
    }

    fn send(&mut self, from: usize, to: usize) {
        let recipient = format!("api@{}", NAMES[to]).parse().unwrap();
        let draft = Draft { to: vec![recipient], ..Draft::new(Body::new(b"hello").unwrap()) };
        let id = self.machines[from].hailer.send(&agent(), &draft).unwrap().id;
        self.sent.entry((from, to)).or_default().0.push(id);
    }

    /// Each message must be the next that its sender wrote, and each notice the first about its message.
    fn read(&mut self, to: usize) {
        let delivery = self.machines[to]
            .hailer
            .read(&agent(), ReadOptions::default(), &mut |_| Ok(()))
            .unwrap();
        for message in delivery.directed {
            if message.kind == Kind::Notice {
                let about = message.caused_by.unwrap();
                assert!(!self.notices.contains(&about), "told twice of {about}");
                self.notices.push(about);
                continue;
            }
            let from = (0..3).find(|&from| message.from.machine() == Some(name(from))).unwrap();
            let (sent, read) = self.sent.get_mut(&(from, to)).unwrap();
            assert_eq!(sent.get(*read), Some(&message.id), "out of order, or twice");
            *read += 1;
        }
    }

    /// The sender's receipt of each message, and whether it has truly been read.
    fn receipts(&mut self) -> Vec<(Receipt, bool)> {
        let mut all = Vec::new();
        for (&(from, _), (sent, read)) in &self.sent {
            for (place, id) in sent.iter().enumerate() {
                all.push((
                    self.machines[from].hailer.show(id).unwrap().receipts.remove(0).receipt,
                    place < *read,
                ));
            }
        }
        all
    }
}

/// Returns the causes for which mail was reported.
fn simulate(seed: u64) -> Vec<String> {
    let mut network = Network::new(seed);
    network.settle(5);
    for _ in 0..150 {
        let (one, other) = (network.random.usize(..3), network.random.usize(1..3));
        match network.random.u8(..20) {
            0..8 => network.send(one, (one + other) % 3),
            8..10 => network.read(one),
            10 => network.machines[one].restart(),
            11 => network.machines[one].is_cut_off ^= true,
            12 => network.step(SECOND * 90, 6),
            _ => {}
        }
        let time = Duration::from_millis(network.random.u64(..3000));
        network.step(time, 6);
    }
    // Silence is reported, whatever has become of the links.
    network.step(SECOND * 900, 6);
    network.step(SECOND * 10, 6);
    let mut causes = Vec::new();
    for (receipt, read) in network.receipts() {
        assert!(read || receipt.delivered_at.is_none(), "a receipt lies");
        assert!(receipt.delivered_at.or(receipt.reported_at).is_some(), "nobody was told");
        causes.extend(receipt.cause);
    }
    network.machines.iter_mut().for_each(|it| it.is_cut_off = false);
    network.settle(60);
    (0..3).for_each(|machine| network.read(machine));
    network.settle(5);
    assert!(
        network.receipts().iter().all(|(receipt, read)| *read && receipt.delivered_at.is_some())
    );
    for it in &mut network.machines {
        assert!(it.hailer.links().unwrap().links.iter().all(|link| link.up && link.queued == 0));
    }
    causes
}

#[test]
fn mail_crosses_once_and_in_order_or_is_reported() {
    let first = crate::number("HAILER_SIM_FIRST").unwrap_or(0);
    let runs = crate::number("HAILER_SIM_RUNS").unwrap_or(12).div_ceil(4);
    let causes: Vec<_> = (first..first + runs)
        .inspect(|seed| println!("link seed {seed}"))
        .flat_map(simulate)
        .collect();
    for met in ["link down", "no session holds the name"] {
        assert!(causes.iter().any(|cause| cause.contains(met)), "no seed met {met:?}");
    }
}
