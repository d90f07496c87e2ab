//! How soon a blocked `wait` returns, beside a poll, and what idle waiters cost.

use std::io::{BufRead, BufReader};
use std::process::{Child, Stdio};
use std::time::{Duration, Instant};

use hailer_testkit::{Sealed, until};
use jiff::Timestamp;
use serde_json::Value;

use crate::measure::{self, Samples};

const ROUNDS: usize = 1000;
const POLL: Duration = Duration::from_millis(600);
const POLL_ROUNDS: u32 = 30;
const WAITERS: usize = 200;
const IDLE: Duration = Duration::from_secs(60);

fn start_wait(world: &Sealed, name: &str) -> Child {
    let mut command = world.hailer(["wait", "--json", "--as", name]).command();
    command.stdin(Stdio::null()).stdout(Stdio::piped()).spawn().expect("spawn")
}

/// From the start of the sender's transaction, just before its commit, until now.
fn age(mail: &str) -> Option<Duration> {
    let (now, mail) = (Timestamp::now(), serde_json::from_str::<Value>(mail).ok()?);
    let sent_at: Timestamp = mail["messages"][0]["sent_at"].as_str()?.parse().ok()?;
    now.duration_since(sent_at).try_into().ok()
}

pub fn run() {
    let world = crate::world();
    let names: Vec<String> = (0..WAITERS).map(|n| format!("agent{n}")).collect();
    for name in &names {
        world.hailer(["register", name]).ok();
    }
    let _daemon = world.hailer(["daemon", "run"]).spawn();
    let send = || world.hailer(["send", "--to", "agent0", "hello"]).command();

    let mut woken = Samples::default();
    for _ in 0..ROUNDS {
        let mut waiter = start_wait(&world, "agent0");
        // Long enough for it to have blocked.
        std::thread::sleep(Duration::from_millis(20));
        let mut sender = send().stdout(Stdio::null()).spawn().expect("spawn");
        let mut line = String::new();
        BufReader::new(waiter.stdout.take().expect("stdout")).read_line(&mut line).expect("read");
        woken.0.push(age(&line).expect("mail"));
        assert!(sender.wait().expect("wait").success() && waiter.wait().expect("wait").success());
    }

    // One message lands at each of evenly spread moments between two polls.
    let mut polled = Samples::default();
    for round in 0..POLL_ROUNDS {
        let next_poll = Instant::now() + POLL - POLL * round / POLL_ROUNDS;
        measure::run(&mut send(), "");
        std::thread::sleep(next_poll.saturating_duration_since(Instant::now()));
        let read =
            measure::run(&mut world.hailer(["read", "--json", "--as", "agent0"]).command(), "");
        polled.0.push(age(&read.stdout).expect("mail"));
    }
    println!("| From commit to the reader's output | Median ms | p99 ms |\n|---|---|---|");
    for (title, samples) in [("a blocked `wait`", &woken), ("`read` every 600 ms", &polled)] {
        println!("| {title} | {:.2} | {:.2} |", samples.quantile(0.5), samples.quantile(0.99));
    }
    idle_cost(&world, &names);
}

fn idle_cost(world: &Sealed, names: &[String]) {
    let mut waiters: Vec<Child> = names.iter().map(|name| start_wait(world, name)).collect();
    let listeners = world.hailer_home().join("mail/listeners");
    until("every wait to block", || listeners.read_dir().expect("listeners").count() > WAITERS);
    std::thread::sleep(Duration::from_secs(1));
    let total =
        || waiters.iter().map(|it| measure::time_on_core(it.id())).sum::<Option<Duration>>();
    let before = total();
    std::thread::sleep(IDLE);
    match before.zip(total()) {
        Some((before, after)) => {
            let share = (after - before).div_duration_f64(IDLE);
            println!(
                "\n{WAITERS} idle waiters together used {:.2}% of a core over {} s.",
                share * 100.0,
                IDLE.as_secs()
            );
        }
        None => println!("\nThe cost of idle waiters cannot be measured on this system."),
    }
    for waiter in &mut waiters {
        assert!(waiter.try_wait().expect("wait").is_none(), "a waiter left early");
        waiter.kill().and_then(|()| waiter.wait()).expect("kill");
    }
}
