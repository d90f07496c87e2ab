//! The hook and `send` as whole processes. The cases take turns, so that noise falls on all alike.

use std::path::Path;
use std::process::Command;

use hailer_testkit::{Run, StandIn};
use serde_json::json;

use crate::measure::{self, Samples};

const ROUNDS: usize = 1000;

struct Case {
    title: &'static str,
    /// Run before each round, untimed.
    prepare: Option<Command>,
    command: Command,
    input: String,
    /// What its output holds; empty if it prints nothing.
    expect: &'static str,
}

fn case(title: &'static str, run: &Run, input: &str, expect: &'static str) -> Case {
    Case { title, prepare: None, command: run.command(), input: input.to_owned(), expect }
}

fn hook(title: &'static str, session: &StandIn, expect: &'static str) -> Case {
    let input = session.hook_input("PostToolUse", json!({})).to_string();
    case(title, &session.hook_command("PostToolUse", json!({})), &input, expect)
}

pub fn run() {
    let (world, alone) = (crate::world(), crate::world());
    let named = |name: &str| StandIn::builder(&world).name(name).cwd(world.folder(name)).start();
    let (quiet, reader, poster, nameless) =
        (named("quiet"), named("reader"), named("poster"), StandIn::start(&world));
    for session in [&quiet, &reader] {
        session.prompt("work");
    }
    alone.hailer(["register", "poster"]).ok();
    let floor = Path::new(env!("CARGO_BIN_EXE_hailer")).with_file_name("examples/floor");
    let input = quiet.hook_input("PostToolUse", json!({})).to_string();
    let mut cases = [
        case("floor: reads stdin and exits", &quiet.program(floor), &input, ""),
        hook("hook, session with no name", &nameless, ""),
        hook("hook, nothing to do", &quiet, ""),
        Case {
            prepare: Some(poster.hailer(["send", "--quiet", "--to", "reader", "hello"]).command()),
            ..hook("hook, one message", &reader, "hello")
        },
        case("passive `send`", &poster.hailer(["send", "tests pass"]), "", "Posted"),
        case(
            "passive `send`, no daemon holding the store open",
            &alone.hailer(["send", "--as", "poster", "tests pass"]),
            "",
            "Posted",
        ),
    ];
    let mut results: Vec<(Samples, i64)> = cases.iter().map(|_| Default::default()).collect();
    for _ in 0..ROUNDS {
        for (case, (samples, peak)) in cases.iter_mut().zip(&mut results) {
            if let Some(prepare) = &mut case.prepare {
                measure::run(prepare, "");
            }
            let finished = measure::run(&mut case.command, &case.input);
            let as_expected = finished.stdout.contains(case.expect)
                && finished.stdout.is_empty() == case.expect.is_empty();
            assert!(as_expected, "{}: {:?}", case.title, finished.stdout);
            samples.0.push(finished.time);
            *peak = finished.peak_kib.max(*peak);
        }
    }
    println!("| Process | Median ms | p99 ms | × floor | Peak MiB |\n|---|---|---|---|---|");
    let floor = results[0].0.quantile(0.5);
    for (case, (samples, peak)) in cases.iter().zip(&results) {
        let (median, p99) = (samples.quantile(0.5), samples.quantile(0.99));
        println!(
            "| {} | {median:.2} | {p99:.2} | {:.2} | {:.1} |",
            case.title,
            median / floor,
            *peak as f64 / 1024.0
        );
    }
}
