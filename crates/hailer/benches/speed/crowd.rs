//! Many senders and readers at once, each command a process, with the default settings.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;
use std::time::Instant;

use serde_json::Value;

use crate::measure::{self, Samples};

const PAIRS: usize = 64;

pub fn run() {
    let world = crate::world();
    for n in 0..PAIRS {
        world.hailer(["register", &format!("sender{n}")]).ok();
        world.hailer(["register", &format!("reader{n}")]).ok();
    }
    let processes = &AtomicUsize::new(PAIRS * PAIRS);
    // Each sender writes once to each reader. Any command that fails ends the run.
    let send = |n: usize| -> Vec<_> {
        let to = |turn| format!("reader{}", (n + turn) % PAIRS);
        let send = world.hailer(["--as", &format!("sender{n}"), "send", &n.to_string(), "--to"]);
        (0..PAIRS).map(|turn| measure::run(send.command().arg(to(turn)), "").time).collect()
    };
    let read = |n: usize| {
        let wait =
            world.hailer(["--as", &format!("reader{n}"), "wait", "--json", "--timeout", "5m"]);
        let mut got: Vec<usize> = Vec::new();
        while got.len() < PAIRS {
            processes.fetch_add(1, Ordering::Relaxed);
            let mail: Value =
                serde_json::from_str(&measure::run(&mut wait.command(), "").stdout).expect("JSON");
            let texts = mail["messages"].as_array().expect("messages").iter();
            got.extend(texts.filter_map(|message| message["text"].as_str()?.parse::<usize>().ok()));
        }
        got.sort_unstable();
        assert_eq!(got, Vec::from_iter(0..PAIRS), "reader{n}");
    };
    let start = Instant::now();
    let sends = thread::scope(|scope| {
        for n in 0..PAIRS {
            scope.spawn(move || read(n));
        }
        let senders: Vec<_> = (0..PAIRS).map(|n| scope.spawn(move || send(n))).collect();
        Samples(senders.into_iter().flat_map(|sender| sender.join().expect("send")).collect())
    });
    let (time, processes, floor) = (
        start.elapsed().as_secs_f64(),
        processes.load(Ordering::Relaxed),
        measure::floor_program(),
    );
    let start = Instant::now();
    thread::scope(|scope| {
        for n in 0..2 * PAIRS {
            let mut command = world.program(&floor).command();
            scope.spawn(move || {
                (n..processes)
                    .step_by(2 * PAIRS)
                    .for_each(|_| drop(measure::run(&mut command, "{}")))
            });
        }
    });
    let empty = start.elapsed().as_secs_f64();
    println!(
        "{PAIRS} senders and {PAIRS} waiting readers exchanged {} messages in {time:.1} s ({:.0} a second), with no error and none lost or \
         repeated. That is {:.1} times as long as starting as many empty processes ({processes}). A `send` took {:.0} ms at the median and {:.0} ms at p99.",
        sends.0.len(),
        sends.0.len() as f64 / time,
        time / empty,
        sends.quantile(0.5),
        sends.quantile(0.99),
    );
}
