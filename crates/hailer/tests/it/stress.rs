//! Many senders and many hooks at once, each a process of its own.

use std::collections::{BTreeMap, HashSet};
use std::fs::{self, File};
use std::io::Read;
use std::process::Stdio;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use hailer_testkit::Sealed;
use serde_json::{Value, json};

use crate::scene::{agents, script_name};

/// How long a hook waits for the store to record a delivery. If it gives up, the mail comes again.
const CONFIRM_WAIT: Duration = Duration::from_secs(6);
/// Without a pause for each tool call, the hooks would take half of the processor.
const TOOL_CALL: Duration = Duration::from_millis(250);

/// All senders at once, each with the texts `NAME 0`, `NAME 1` and so on, one process a message.
pub fn send_from_many(world: &Sealed, senders: &[&str], each: usize, options: &[&str]) {
    thread::scope(|scope| {
        for name in senders {
            let send = world.hailer(["--as", name, "send"]).args(options);
            scope.spawn(move || {
                for n in 0..each {
                    let sent = send.command().arg(format!("{name} {n}")).output().unwrap();
                    assert!(sent.status.success(), "{}", String::from_utf8_lossy(&sent.stderr));
                }
            });
        }
    });
}

#[test]
fn mail_from_16_senders_arrives_once_and_in_order_through_parallel_hooks() {
    // The full 8,000 processes keep two cores busy for a minute.
    let each = if hailer_testkit::in_ci() { 500 } else { 50 };
    let world = crate::world();
    world.config("mail.deadline = '1h'\nstore.lock_wait = '5m'");
    let names: Vec<_> = (0..16).map(|n| format!("sender{n}")).collect();
    let names: Vec<_> = names.iter().map(String::as_str).collect();
    names.iter().for_each(|name| script_name(&world, name));
    let [reader] = agents(&world, ["reader"]);
    reader.prompt("work");

    // Hooks append to one file, which so has their answers in the order of their writing.
    let answers = world.write("answers", "");
    let input = world.write("input", reader.hook_input("PostToolUse", json!({})).to_string());
    let hook = reader.hook_command("PostToolUse", json!({}));
    let starved = AtomicBool::new(false);
    let run_hook = || {
        let output = File::options().append(true).open(&answers).unwrap();
        let mut command = hook.command();
        command.stdin(File::open(&input).unwrap()).stdout(output).stderr(Stdio::inherit());
        let start = Instant::now();
        assert!(command.status().unwrap().success());
        starved.fetch_or(start.elapsed() >= CONFIRM_WAIT, Ordering::SeqCst);
    };
    let sending = AtomicBool::new(true);
    thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| {
                while sending.load(Ordering::SeqCst) {
                    run_hook();
                    thread::sleep(TOOL_CALL);
                }
            });
        }
        let senders = scope.spawn(|| send_from_many(&world, &names, each, &["--to", "reader"]));
        let mut given = File::open(&answers).unwrap();
        while !senders.is_finished() {
            // The model takes a step with what the hooks gave it.
            let mut text = String::new();
            given.read_to_string(&mut text).unwrap();
            reader.transcript().append(json!({"type": "attachment", "content": text}));
            reader.transcript().assistant_step();
            thread::sleep(TOOL_CALL);
        }
        sending.store(false, Ordering::SeqCst);
    });
    let size = || fs::metadata(&answers).unwrap().len();
    let mut seen = size();
    assert!(seen > 0, "no hook delivered while the senders ran");
    loop {
        run_hook();
        if std::mem::replace(&mut seen, size()) == seen {
            break;
        }
    }

    let mut arrived: BTreeMap<String, Vec<usize>> = BTreeMap::new();
    for answer in serde_json::Deserializer::from_slice(&fs::read(&answers).unwrap()).into_iter() {
        let answer: Value = answer.unwrap();
        let text = answer["hookSpecificOutput"]["additionalContext"].as_str().unwrap();
        assert!(text.len() <= 10_000);
        for (name, n) in text.lines().filter_map(|line| line.strip_prefix("> ")?.split_once(' ')) {
            arrived.entry(name.into()).or_default().push(n.parse().unwrap());
        }
    }
    assert_eq!(arrived.len(), names.len());
    let starved = starved.into_inner();
    for (name, mut numbers) in arrived {
        if starved {
            eprintln!("a hook was starved of the store, so repeats from {name} are allowed");
            let mut seen = HashSet::new();
            numbers.retain(|n| seen.insert(*n));
        }
        assert_eq!(numbers, Vec::from_iter(0..each), "from {name}");
    }
}
