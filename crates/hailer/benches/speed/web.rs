//! The page for 200 agents over a short history and a long one, and what an open page costs while nothing happens.

use std::io::BufRead;
use std::time::{Duration, Instant};

use hailer_core::wake::Route;
use hailer_core::watch::timeline::{Doing, StateChange};
use hailer_core::{Kind, MessageId, Priority, Timestamp};
use hailer_store::{NewMessage, Options, Store};
use hailer_testkit::{Sealed, StandIn};

use crate::measure::Samples;
use crate::web_client::Served;

const AGENTS: usize = 200;
const PAGES: [&str; 5] =
    ["/", "/rooms/project", "/rooms/project?before=500", "/agents", "/timeline"];

/// One message every 10 s up to now. Every other one is directed, and starts a turn. Nobody has read a post.
fn team(messages: usize) -> (Sealed, Served) {
    let world = crate::world();
    for n in 0..AGENTS {
        world.hailer(["register", &format!("agent-{n}")]).ok();
    }
    let options = Options { sync: false, lock_wait: Duration::from_secs(10) };
    let mut store = Store::open(&world.hailer_home().join("mail/store.db"), options).unwrap();
    let (tx, now, mut rng) =
        (store.write().unwrap(), Timestamp::now(), fastrand::Rng::with_seed(1));
    let agents = tx.agents().unwrap();
    for n in 0..messages {
        let at = now - Duration::from_secs(10 * (messages - n) as u64);
        let (from, to) = (&agents[rng.usize(..AGENTS)], agents[rng.usize(..AGENTS)].id);
        let message = NewMessage {
            room: &from.project,
            from: &from.name,
            post: n % 2 == 0,
            kind: Kind::Chat,
            priority: Priority::Normal,
            text: "The `orders` endpoint is **ready**, and all 212 tests pass. Please review it.",
            reply_to: None,
            caused_by: None,
        };
        let seq = tx.append(&MessageId::from_random(rng.u64(..)), &message, at).unwrap().unwrap();
        if !message.post {
            tx.queue(seq, to, Some(at + Duration::from_secs(120)), at).unwrap();
            tx.add_wake(to, Some(Route::Inbox), at).unwrap();
            tx.mark_delivered(seq, to, "hook", None, at + Duration::from_millis(300)).unwrap();
            tx.add_state_change(to, StateChange { doing: Doing::Busy, at }).unwrap();
            tx.add_state_change(
                to,
                StateChange { doing: Doing::Idle, at: at + Duration::from_secs(9) },
            )
            .unwrap();
        }
    }
    tx.commit().unwrap();
    store.trim_log(|| false).unwrap();
    let page = Served::start(world.hailer(["web", "0"]));
    (world, page)
}

pub fn run() {
    // An unoptimised build only shows that it runs.
    let (long, rounds) = if cfg!(debug_assertions) { (50_000, 5) } else { (1_000_000, 100) };
    let (teams, floor) = ([team(1000), team(long)], crate::measure::floor());
    println!(
        "| Page, {AGENTS} agents | 1000 messages, ms | {long} messages, ms | Ratio | × floor |\n|---|---|---|---|---|"
    );
    for path in PAGES {
        let mut samples = [Samples::default(), Samples::default()];
        for _ in 0..rounds {
            for ((_, page), samples) in teams.iter().zip(&mut samples) {
                let start = Instant::now();
                let answer = page.get(path);
                samples.0.push(start.elapsed());
                assert!(answer.status == 200 && answer.body.contains("agent-199"), "{path}");
            }
        }
        let [short, long] = samples.map(|samples| samples.quantile(0.5));
        println!(
            "| `{path}` | {short:.1} | {long:.1} | {:.2} | {:.0} |",
            long / short,
            long / floor
        );
    }
    idle();
}

/// The daemon makes its rounds meanwhile, for a roster and a subscription.
fn idle() {
    const WATCHED: Duration = Duration::from_secs(20);
    let world = crate::world();
    world.config("approve.subscribe = true");
    let [lead, api] = ["lead", "api"].map(|name| StandIn::named(&world, name));
    lead.hailer(["subscribe", "api"]).ok();
    api.hailer(["roster", "enrol"]).ok();
    let page = Served::start(world.hailer(["web", "0"]));
    let mut stream = page.stream("/");
    stream.until("Needs you");
    // Long enough for the look that follows a change, and for the thread that made it to leave.
    stream.0.get_ref().set_read_timeout(Some(WATCHED)).unwrap();
    let mut updates = || {
        (&mut stream.0).lines().map_while(Result::ok).filter(|it| it.starts_with("data:")).count()
    };
    updates();
    let (before, updates) = (wake_ups(page.process.pid()), updates());
    let woke = before.zip(wake_ups(page.process.pid())).map(|(before, after)| after - before);
    let woke = woke.map_or("not known here".to_owned(), |woke| woke.to_string());
    println!(
        "\nAn open page, idle for {WATCHED:?}: {updates} updates; wake-ups of the server's threads: {woke}."
    );
}

/// How often the process's threads have been run, as Linux counts it.
fn wake_ups(pid: u32) -> Option<i64> {
    let threads = std::fs::read_dir(format!("/proc/{pid}/task")).ok()?.flatten();
    let statuses: String =
        threads.filter_map(|it| std::fs::read_to_string(it.path().join("status")).ok()).collect();
    let switches = statuses.lines().filter_map(|line| line.split_once("ctxt_switches:"));
    switches.map(|(_, count)| count.trim().parse::<i64>().ok()).sum()
}
