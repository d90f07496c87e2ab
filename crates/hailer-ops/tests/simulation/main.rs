//! A seeded simulation: the real operations, rules, markers and store, in a made-up world full of faults.
//!
//! To extend it, add a row to `actions::ACTIONS` for something that can happen, a row to a table in
//! `audits` for something that must hold, and a word to `CASES` for what a run must have met.

mod actions;
mod audits;
mod calls;
mod client;
mod far;
mod hooks;
mod human;
mod injections;
mod invariants;
mod ledger;
mod links;
mod machine;
mod mail;
mod needs;
mod page;
mod run;
mod runs;
mod scenes;
mod sim;
mod supervision;
mod teams;
mod turns;
mod upkeep;
mod watching;
mod workers;
mod world;

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};

use sim::{Sim, Trace};

/// What the seeds must meet between them, besides every action. Without these a pass would prove little.
const CASES: &[&str] = &[
    "crash under the write lock",
    "crash outside the write lock",
    "crash before the text",
    "crash after the text",
    "broken pipe",
    "interleaved",
    "nothing new",
    "ring works",
    "ring refused",
    "ring lies",
    "ring late",
    "doorbell dropped",
    "stop blocked",
    "dialog",
    "need",
    "turn failed",
    "prompt taken back",
    "answered",
    "relayed",
    "post handed over",
    "repeat",
    "withdrawn",
    "notice",
    "notice passed to the human",
    "push",
    "push of several",
    "push failed",
    "call rung",
    "answer from the phone",
    "watchdog paged",
    "hold",
    "hold until lifted",
    "reminder",
    "stall",
    "run resumes",
    "run starts afresh",
    "run retried",
    "run interrupted",
    "run ended",
    "absence",
    "probe heard",
    "typed",
    "injection taken",
    "event told",
    "event told afar",
    "restart",
    "agent calls",
    "ladder calls",
    "words mailed",
    "mail crossed",
    "post crossed",
    "far mail heard",
    "far mail reported",
];

/// The run's trace, and whether every invariant held.
fn simulate(seed: u64, echo: bool) -> (Trace, bool) {
    let sim = Sim::new(seed, echo);
    let passed = catch_unwind(AssertUnwindSafe(|| sim.run())).is_ok();
    (sim.trace.take(), passed)
}

fn number(variable: &str) -> Option<u64> {
    let text = std::env::var(variable).ok()?;
    Some(text.parse().unwrap_or_else(|_| panic!("{variable} must be a number, not {text:?}")))
}

#[test]
fn promises_hold_through_faults() {
    if let Some(seed) = number("HAILER_SIM_REPLAY") {
        return assert!(simulate(seed, true).1, "seed {seed} fails");
    }
    let first = number("HAILER_SIM_FIRST").unwrap_or(0);
    let runs = number("HAILER_SIM_RUNS").unwrap_or(16);
    let (mut counts, mut failures) = (BTreeMap::<&str, usize>::new(), Vec::new());
    for seed in first..first + runs {
        println!("seed {seed}, {} of {runs}", seed - first + 1);
        let (trace, passed) = simulate(seed, false);
        if !passed {
            let last = &trace.lines[trace.lines.len().saturating_sub(15)..];
            eprintln!("{}\nreplay with: scripts/simulate {seed}", last.join("\n"));
            failures.push(format!("scripts/simulate {seed}"));
        }
        for (case, count) in trace.counts {
            *counts.entry(case).or_default() += count;
        }
    }
    println!("{runs} seeds from {first}: {counts:#?}");
    assert!(failures.is_empty(), "replay with:\n{}", failures.join("\n"));
    let cases = CASES.iter().copied().chain(actions::ACTIONS.iter().map(|action| action.name));
    let missed: Vec<_> = cases.filter(|case| !counts.contains_key(case)).collect();
    assert!(missed.is_empty(), "no seed met {missed:?}; run more seeds, or make them likelier");
}

#[test]
fn the_same_seed_gives_the_same_run() {
    let [first, again, other] = [1, 1, 2].map(|seed| simulate(seed, false).0.lines);
    assert_eq!(first.iter().zip(&again).find(|(first, again)| first != again), None);
    assert_eq!(first.len(), again.len());
    assert_ne!(first, other);
}
