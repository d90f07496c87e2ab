//! A subscription to another machine's agent, through hours and days on a clock that the test moves.

use std::time::Duration;

use hailer_core::link::wire::{Content, Packet};
use hailer_core::link::{Broker, Level, Pairing};
use hailer_core::time::between;
use hailer_core::watch::event::EventKind::{self, Error, TurnEnd};
use hailer_core::{Config, MachineName, Timestamp};
use hailer_host::identity::Caller;
use hailer_ops::link::Exchanges;
use hailer_ops::watch::subscribe::Request;
use hailer_store::AgentId;

use crate::subscribe_rig::Rig;

const NAMES: [&str; 2] = ["hub", "box"];
const BROKER: &str = "nats://made-up";
/// Slow, so that a night takes few steps.
const BEAT: Duration = Duration::from_secs(600);

fn at(time: &str) -> Timestamp {
    format!("2027-01-{time}:00Z").parse().unwrap()
}

/// `lead` on `hub` watches `api` on `box`.
struct Pair {
    machines: [(Rig, Exchanges); 2],
    api: AgentId,
    start: Timestamp,
    now: Timestamp,
    is_connected: bool,
}

impl Pair {
    fn subscribed(start: Timestamp, request: Request) -> Self {
        // No packet moves while `subscribe` waits for the other machine, so it must not wait.
        let link_call = Duration::ZERO;
        let config =
            Config { link_beat: BEAT, link_lost_after: 6 * BEAT, link_call, ..Config::default() };
        let mut machines =
            NAMES.map(|_| (Rig::configured(start, config.clone()), Exchanges::default()));
        let api = machines[1].0.register("api");
        pair(&mut machines);
        let mut it = Self { machines, api, start, now: start, is_connected: true };
        it.run_until(start + BEAT);
        let events = ["turn_end", "error"].map(Into::into).into();
        let request = Request { agents: vec!["api@box".into()], events, ..request };
        it.machines[0].0.subscribe("lead", &request);
        it.exchange();
        assert_eq!(it.halves(), [1, 1]);
        it
    }

    /// Has both daemons do what is due, and carries packets until there are none.
    fn exchange(&mut self) {
        let run = between(self.start, self.now);
        loop {
            let mut flying = Vec::new();
            for (from, (rig, exchanges)) in self.machines.iter_mut().enumerate() {
                rig.run_until(self.now);
                rig.hailer.gather().unwrap();
                rig.hailer.give_out(exchanges, run).unwrap();
                flying.extend(exchanges.outgoing.drain(..).map(|out| (from, out.packet)));
            }
            if flying.is_empty() || !self.is_connected {
                return;
            }
            for (from, packet) in flying {
                let (rig, exchanges) = &mut self.machines[1 - from];
                rig.hailer.take_in(exchanges, NAMES[from], packet, run).unwrap();
            }
        }
    }

    fn run_until(&mut self, end: Timestamp) {
        while self.now < end {
            self.now = if self.is_connected { end.min(self.now + BEAT) } else { end };
            self.exchange();
        }
    }

    fn log(&mut self, time: &str, kind: EventKind, detail: &str) {
        self.run_until(at(time));
        self.machines[1].0.log(self.api, kind, detail);
        self.exchange();
    }

    /// The mail that `lead` has had since the last look, each after its day and time.
    fn mail(&mut self) -> Vec<String> {
        let wakes = self.machines[0].0.wakes.drain(..);
        wakes.map(|wake| format!("{} {}", wake.at.strftime("%dT%H:%M"), wake.text)).collect()
    }

    /// How many subscriptions each machine keeps.
    fn halves(&mut self) -> [usize; 2] {
        let count =
            |rig: &mut Rig| rig.hailer.subscriptions(&Caller::default(), true).unwrap().len();
        self.machines.each_mut().map(|(rig, _)| count(rig))
    }

    /// The link goes down, and `api` ends a turn.
    fn parted() -> Self {
        let mut pair = Self::subscribed(at("01T11:00"), Request::default());
        pair.run_until(at("01T12:00"));
        pair.is_connected = false;
        pair.log("02T12:00", TurnEnd, "meanwhile");
        let lost =
            "01T13:00 1 event:\nlink_lost (box has been silent for 1h; box keeps its events)";
        assert_eq!(pair.mail(), [lost]);
        pair
    }
}

fn pair(machines: &mut [(Rig, Exchanges); 2]) {
    let [(host, exchanges), (guest, _)] = machines;
    let [hub, name]: [MachineName; 2] = NAMES.map(|name| name.parse().unwrap());
    let (human, allows) = (Caller { is_person: true, ..Caller::default() }, Level::Read);
    let broker = Broker { urls: vec![BROKER.into()], ..Broker::default() };
    host.hailer.use_broker(&human, &hub, broker.clone(), true).unwrap();
    let invited = host.hailer.invite(&human, allows, None, None).unwrap();
    let content = Content::Join { secret: invited.secret, name: name.clone(), allows };
    let (id, key) = (invited.invitation.id, NAMES[0].to_owned());
    let join = Packet { pairing: id.clone(), content };
    host.hailer.take_in(exchanges, NAMES[1], join, Duration::ZERO).unwrap();
    let pairing = Pairing { id, machine: hub, key, allows, broker: broker.id(), removed_at: None };
    guest.hailer.joined(&human, &name, broker, pairing, allows).unwrap();
    for (Rig { hailer, .. }, exchanges) in machines {
        hailer.open_exchanges(exchanges, Duration::ZERO).unwrap();
        hailer.broker_changed(exchanges, BROKER, None).unwrap();
        let agents = hailer.survey().unwrap();
        hailer.set_directory(exchanges, agents);
    }
}

#[test]
fn a_digest_gathers_events_from_afar_and_an_error_does_not_wait() {
    let request = Request { digest: Some("45m".into()), ..Request::default() };
    let mut pair = Pair::subscribed(at("01T11:00"), request);
    pair.log("01T12:00", TurnEnd, "one");
    pair.log("01T12:20", Error, "broken");
    pair.log("01T12:40", TurnEnd, "two");
    pair.run_until(at("01T14:00"));
    assert_eq!(
        pair.mail(),
        [
            "01T12:20 1 event:\napi@box: error \"broken\"",
            "01T12:45 Digest, 2 events:\napi@box: turn_end \"one\"\napi@box: turn_end \"two\"",
        ]
    );
}

#[test]
fn the_watchers_quiet_hours_hold_events_from_afar_and_their_replay() {
    // Tokyo's night is from 13:00 to 22:00 in UTC.
    let (quiet_hours, tz) = (Some("22:00-07:00".into()), Some("Asia/Tokyo".into()));
    let request = Request { quiet_hours, tz, ..Request::default() };
    let mut pair = Pair::subscribed(at("01T12:00"), request);
    pair.log("01T12:50", TurnEnd, "evening");
    pair.log("01T13:10", TurnEnd, "night");
    pair.is_connected = false;
    pair.log("01T16:00", TurnEnd, "unlinked");
    pair.log("01T17:00", Error, "broken");
    pair.is_connected = true;
    assert_eq!(pair.mail(), ["01T12:50 1 event:\napi@box: turn_end \"evening\""]);

    pair.run_until(at("01T21:59"));
    let replay = "Replayed, 2 events:\napi@box: error \"broken\"\n\
                  link_restored (box; replayed 2 events, of which 1 come later; 0 dropped)";
    let mail = pair.mail();
    assert!(matches!(&mail[..], [only] if only.ends_with(replay)), "{mail:?}");

    pair.run_until(at("01T22:30"));
    let morning = pair.mail().concat();
    assert!(morning.starts_with("01T22:00 After quiet hours"), "{morning}");
    let events: Vec<_> = morning.lines().filter_map(|it| it.strip_prefix("api@box: ")).collect();
    assert_eq!(events, ["turn_end \"night\"", "turn_end \"unlinked\""]);
    assert!(!morning.contains("link_lost"), "{morning}");
}

#[test]
fn a_link_that_is_back_within_seven_days_has_lost_nothing() {
    let mut pair = Pair::parted();
    pair.run_until(at("08T11:00"));
    pair.is_connected = true;
    pair.run_until(at("08T13:00"));
    let replay = "Replayed, 2 events:\napi@box: turn_end \"meanwhile\"\n\
                  link_restored (box; replayed 1 event; 0 dropped)";
    let mail = pair.mail();
    assert!(matches!(&mail[..], [only] if only.ends_with(replay)), "{mail:?}");
    assert_eq!(pair.halves(), [1, 1]);
}

#[test]
fn seven_days_of_silence_end_both_halves_and_the_watcher_is_told() {
    let mut pair = Pair::parted();
    pair.run_until(at("08T11:59"));
    assert_eq!((pair.halves(), pair.mail()), ([1, 1], vec![]));
    pair.run_until(at("08T12:30"));
    let told = pair.mail().concat();
    assert!(told.starts_with("08T12:00 1 event:\nsubscription "), "{told}");
    assert!(told.ends_with("has ended: box has been silent for 7d"), "{told}");
    assert_eq!(pair.halves(), [0, 0]);

    pair.is_connected = true;
    pair.log("08T13:30", TurnEnd, "too late");
    pair.run_until(at("08T14:00"));
    assert_eq!((pair.halves(), pair.mail()), ([0, 0], vec![]));
}
