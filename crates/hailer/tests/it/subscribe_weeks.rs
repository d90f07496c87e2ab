//! Seeded weeks of events through the real operations and store, across both clock changes and restarts.

use std::collections::BTreeMap;
use std::time::Duration;

use hailer_core::Timestamp;
use hailer_core::time::between;
use hailer_core::watch::event::EventKind;
use hailer_ops::watch::subscribe::Request;
use jiff::tz::TimeZone;

use crate::subscribe_rig::{Rig, Wake};

const fn mins(n: u64) -> Duration {
    Duration::from_secs(n * 60)
}

/// When each event happened, and whether it is urgent. Its place in the list is its detail.
type Log = Vec<(Timestamp, bool)>;

fn live(seed: u64, start: &str) -> (Log, Vec<Wake>) {
    let (mut rng, mut now) = (fastrand::Rng::with_seed(seed), start.parse().unwrap());
    let mut rig = Rig::new(now);
    let agents = ["a", "b", "c"].map(|name| rig.register(name));
    let plain = Request {
        agents: ["a", "b", "c"].map(Into::into).into(),
        events: ["question_asked", "error", "turn_end"].map(Into::into).into(),
        ..Request::default()
    };
    let digest = Request { digest: Some("45m".into()), ..plain.clone() };
    let (quiet_hours, tz) = (Some("22:00-07:00".into()), Some("Europe/Berlin".into()));
    rig.subscribe("digest", &digest);
    rig.subscribe("quiet", &Request { quiet_hours, tz, ..plain.clone() });
    // Two that overlap must tell each event once.
    rig.subscribe("plain", &plain);
    rig.subscribe("plain", &digest);
    let (mut log, end) = (Log::new(), now + mins(14 * 24 * 60));
    while now < end {
        let storm = if rng.u8(..6) == 0 { 80 } else { rng.usize(1..6) };
        for _ in 0..storm {
            now += Duration::from_millis(rng.u64(1..90_000));
            rig.run_until(now);
            let kinds = [EventKind::QuestionAsked, EventKind::Error];
            let kind = kinds.get(rng.usize(..20)).copied().unwrap_or(EventKind::TurnEnd);
            rig.log(agents[rng.usize(..3)], kind, &log.len().to_string());
            log.push((now, kind != EventKind::TurnEnd));
            if rng.u8(..30) == 0 {
                rig.restart();
            }
        }
        now += mins(rng.u64(..20 * 60));
    }
    rig.run_until(now + mins(24 * 60));
    (log, rig.wakes)
}

fn check(seed: u64, start: &str) {
    let (log, wakes) = live(seed, start);
    let berlin = TimeZone::get("Europe/Berlin").unwrap();
    let mut capped = 0;
    for (watcher, longest) in [("plain", mins(11)), ("digest", mins(45)), ("quiet", mins(611))] {
        let wakes: Vec<_> = wakes.iter().filter(|wake| wake.watcher == watcher).collect();
        let mut told = BTreeMap::new();
        for (n, wake) in wakes.iter().enumerate() {
            let case = format!("seed {seed}, {watcher} at {}: {}", wake.at, wake.text);
            let number = |line: &str| line.split('"').nth(1)?.parse::<usize>().ok();
            let events: Vec<usize> = wake.text.lines().filter_map(number).collect();
            for &event in &events {
                let (at, urgent) = log[event];
                assert_eq!(told.insert(event, wake.at), None, "doubled: {case}");
                let limit = if urgent { Duration::ZERO } else { longest };
                assert!(between(at, wake.at) <= limit, "held too long: {case}");
                let hour = berlin.to_datetime(wake.at).hour();
                assert!(urgent || watcher != "quiet" || (7..22).contains(&hour), "{case}");
            }
            if events.iter().any(|&event| log[event].1) {
                continue;
            }
            let least = if watcher == "digest" { mins(45) } else { Duration::from_secs(30) };
            assert!(between(log[events[0]].0, wake.at) >= least, "too early: {case}");
            if wakes[..n].iter().filter(|past| past.at + mins(60) > wake.at).count() >= 20 {
                assert!(between(wakes[n - 1].at, wake.at) >= mins(10), "past the cap: {case}");
                assert!(wake.text.starts_with("Digest") || watcher == "quiet", "{case}");
                capped += 1;
            }
        }
        assert_eq!(told.len(), log.len(), "seed {seed}: {watcher} lost events");
    }
    assert!(capped > 0, "seed {seed} never met the cap");
    assert!(wakes.iter().any(|wake| wake.text.starts_with("After quiet hours")));
}

#[test]
fn over_weeks_in_spring_no_event_is_lost_doubled_or_mistimed() {
    (1..=2).for_each(|seed| check(seed, "2027-03-20T00:00:00Z"));
}

#[test]
fn over_weeks_in_autumn_no_event_is_lost_doubled_or_mistimed() {
    (3..=4).for_each(|seed| check(seed, "2027-10-23T00:00:00Z"));
}
