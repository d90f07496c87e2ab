//! Many senders and many hooks at once, each a process of its own.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::process::Stdio;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::Duration;

use hailer_testkit::Sealed;
use serde_json::{Value, json};

use crate::scene::{agents, script_name};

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
    const EACH: usize = 500;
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
    let run_hook = || {
        let output = File::options().append(true).open(&answers).unwrap();
        let mut command = hook.command();
        command.stdin(File::open(&input).unwrap()).stdout(output).stderr(Stdio::inherit());
        assert!(command.status().unwrap().success());
    };
    let sending = AtomicBool::new(true);
    thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| {
                while sending.load(Ordering::SeqCst) {
                    run_hook();
                    // The length of a tool call; without it the hooks take half of the processor.
                    thread::sleep(Duration::from_millis(100));
                }
            });
        }
        let senders = scope.spawn(|| send_from_many(&world, &names, EACH, &["--to", "reader"]));
        let sent = senders.join();
        sending.store(false, Ordering::SeqCst);
        sent.unwrap();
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
    for (name, numbers) in arrived {
        assert_eq!(numbers, Vec::from_iter(0..EACH), "from {name}");
    }
}
