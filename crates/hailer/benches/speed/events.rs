//! Events from 100 agents to 20 subscriptions, one a second on a simulated clock, through the real store.

use std::time::{Duration, Instant};

use hailer_core::Timestamp;
use hailer_core::watch::event::EventKind;
use hailer_ops::watch::subscribe::Request;

use crate::subscribe_rig::Rig;

const WATCHERS: usize = 20;

pub fn run() {
    println!(
        "| Events | Told | Wakes | Of those, urgent | Seconds | ms an event | × floor | Against the first |"
    );
    println!("|---|---|---|---|---|---|---|---|");
    let (mut first, floor) = (None, crate::measure::floor());
    // An unoptimised build only shows that it runs.
    let scale = if cfg!(debug_assertions) { 25 } else { 1 };
    for events in [2500, 5000, 10_000].map(|events| events / scale) {
        let (rig, time) = replay(events);
        let heads = rig.wakes.iter().filter_map(|wake| wake.text.lines().next());
        let told: usize =
            heads.filter_map(|head| head.split(' ').find_map(|n| n.parse::<usize>().ok())).sum();
        assert_eq!(told, events * WATCHERS / 2, "each subscription covers half of the agents");
        assert!(rig.wakes.is_sorted_by_key(|wake| wake.at));
        let urgent = rig.wakes.iter().filter(|wake| wake.text.contains(": error")).count();
        let each = time.as_secs_f64() * 1000.0 / events as f64;
        println!(
            "| {events} | {told} | {} | {urgent} | {:.2} | {each:.2} | {:.2} | {:.2} |",
            rig.wakes.len(),
            time.as_secs_f64(),
            each / floor,
            each / *first.get_or_insert(each),
        );
        let woken: std::collections::HashSet<_> = rig.wakes.iter().map(|it| &it.watcher).collect();
        assert_eq!(woken.len(), WATCHERS);
    }
}

/// The time covers logging, sifting, pacing, mailing and the watchers' reading.
fn replay(events: usize) -> (Rig, Duration) {
    let (mut rng, mut now) = (fastrand::Rng::with_seed(1), Timestamp::constant(1_800_000_000, 0));
    let mut rig = Rig::new(now);
    let names: Vec<String> = (0..100).map(|n| format!("agent-{n}")).collect();
    let agents: Vec<_> = names.iter().map(|name| rig.register(name)).collect();
    for n in 0..WATCHERS {
        let request = Request {
            agents: names.iter().cycle().skip(n * 5).take(50).cloned().collect(),
            events: vec!["error".into(), "turn_end".into()],
            ..Request::default()
        };
        rig.subscribe(&format!("watcher-{n}"), &request);
    }
    rig.restart();
    let start = Instant::now();
    for n in 0..events {
        let kind = if n % 500 == 499 { EventKind::Error } else { EventKind::TurnEnd };
        rig.log(agents[rng.usize(..agents.len())], kind, "Done. All 212 tests pass.");
        now += Duration::from_secs(1);
        rig.run_until(now);
    }
    rig.run_until(now + Duration::from_secs(3600));
    (rig, start.elapsed())
}
