//! Mail to another machine beside a bare JetStream and the local path, and what a fleet costs its broker.

use std::io::{BufRead, BufReader};
use std::process::Stdio;
use std::time::{Duration, Instant};

use async_nats::jetstream::consumer::pull;
use async_nats::jetstream::{self, stream};
use futures_util::StreamExt;
use hailer_link::dial;
use hailer_testkit::Sealed;

use crate::link_rig::{bare, child, daemon, link, machine, pair, two, until_link};
use crate::measure::{self, Samples};

const SMALL: bool = cfg!(debug_assertions);
const ROUNDS: usize = if SMALL { 10 } else { 300 };
const HOMES: usize = if SMALL { 3 } else { 20 };
const AGENTS: usize = if SMALL { 3 } else { 50 };
const IDLE: Duration = Duration::from_secs(if SMALL { 5 } else { 30 });
/// What the estimate assumes: a cluster's cores, how busy they may be, and what each machine does.
const CLUSTER_CORES: f64 = 3.0 * 4.0 / 2.0;
const REPLICAS: f64 = 3.0;
const MESSAGES_A_SECOND: f64 = 50.0 / 60.0;

/// From the start of `send` to the output of a blocked `wait`.
fn to_waiter(from: &Sealed, to: &Sealed, name: &str) -> Samples {
    let mut samples = Samples::default();
    for _ in 0..ROUNDS {
        let mut wait = to.hailer(["wait", "--json", "--as", "api"]).command();
        let mut waiter = wait.stdin(Stdio::null()).stdout(Stdio::piped()).spawn().expect("spawn");
        // Long enough for it to have blocked, and for the last receipt to have gone back.
        std::thread::sleep(Duration::from_millis(30));
        let start = Instant::now();
        let mut sender = from
            .hailer(["send", "--to", name, "hello"])
            .command()
            .stdout(Stdio::null())
            .spawn()
            .expect("spawn");
        BufReader::new(waiter.stdout.take().expect("stdout"))
            .read_line(&mut String::new())
            .expect("read");
        samples.0.push(start.elapsed());
        assert!(sender.wait().expect("wait").success() && waiter.wait().expect("wait").success());
    }
    samples
}

/// One client publishes to the same broker and another consumes, at the same pace and with a frame's size.
fn bare_jetstream(hub: &Sealed) -> Samples {
    let timed = dial::block_on(async {
        let connect = async || crate::link_rig::log_in(hub).await.expect("a connection");
        let (publisher, reader) =
            (jetstream::new(connect().await), jetstream::new(connect().await));
        let retention = stream::RetentionPolicy::WorkQueue;
        let config = stream::Config { name: "bare".into(), retention, ..Default::default() };
        let stream = reader.create_stream(config).await.expect("a stream");
        let config = pull::Config { durable_name: Some("bare".into()), ..Default::default() };
        let consumer = stream.create_consumer(config).await.expect("a consumer");
        let (mut messages, mut samples) =
            (consumer.messages().await.expect("messages"), Samples::default());
        for _ in 0..=ROUNDS {
            let start = Instant::now();
            let stored = publisher.publish("bare", vec![0; 700].into()).await.expect("publish");
            let message = messages.next().await.expect("more").expect("a message");
            samples.0.push(start.elapsed());
            stored.await.expect("stored");
            message.ack().await.expect("acknowledge");
            tokio::time::sleep(Duration::from_millis(30)).await;
        }
        // The first waited for the consumer to start.
        samples.0.remove(0);
        Ok(samples)
    });
    timed.expect("the broker")
}

/// Seconds on a core so far, to a hundredth, of all the threads that it has had.
fn on_core(pid: u64) -> f64 {
    let stat = std::fs::read_to_string(format!("/proc/{pid}/stat")).expect("a process");
    let fields = stat.rsplit(')').next().expect("its fields").split_whitespace();
    fields.skip(11).take(2).map(|ticks| ticks.parse::<f64>().expect("ticks")).sum::<f64>() / 100.0
}

fn resident_mib(pid: u64) -> f64 {
    let status = std::fs::read_to_string(format!("/proc/{pid}/status")).expect("a process");
    let kib = status.lines().find_map(|line| {
        line.strip_prefix("VmRSS:")?.split_whitespace().next()?.parse::<f64>().ok()
    });
    kib.expect("its size") / 1024.0
}

pub fn run() {
    let Some((hub, other)) = two("prompt", "") else { return };
    other.hailer(["register", "api"]).ok();
    let (jetstream, local) = (bare_jetstream(&hub), to_waiter(&other, &other, "api"));
    let remote = to_waiter(&hub, &other, "api@box");
    println!("| Path | Median ms | p99 ms |\n|---|---|---|");
    for (title, samples) in [
        ("bare JetStream, publish to consume", &jetstream),
        ("`send` to a blocked `wait`, one machine", &local),
        ("`send` to a blocked `wait`, linked machines", &remote),
    ] {
        println!("| {title} | {:.2} | {:.2} |", samples.quantile(0.5), samples.quantile(0.99));
    }
    let ratio = remote.quantile(0.5) / (jetstream.quantile(0.5) + local.quantile(0.5));
    println!(
        "\nThe linked path takes {ratio:.2} times the other two together; the target is 3 at most.\n"
    );
    hub.hailer(["link", "remove", "box"]).ok();
    drop(other);
    if cfg!(target_os = "linux") {
        fleet(&hub);
    }
}

/// Each home is paired with the broker's machine and with the next home, to whose agents it writes.
fn fleet(hub: &Sealed) {
    let homes: Vec<_> = (0..HOMES).map(|_| machine("")).collect();
    let name = |home: usize| format!("m{}", home % HOMES);
    for (n, home) in homes.iter().enumerate() {
        for agent in 0..AGENTS {
            measure::run(&mut home.hailer(["register", &format!("a{agent}")]).command(), "");
        }
        pair(bare(hub), bare(home), &name(n), "prompt");
    }
    for n in 0..HOMES {
        pair(bare(&homes[(n + 1) % HOMES]), bare(&homes[n]), &name(n), "prompt");
    }
    let mut who = Samples::default();
    for _ in 0..5 {
        let start = Instant::now();
        assert!(
            hub.hailer(["who"]).command().stdout(Stdio::null()).status().expect("run").success()
        );
        who.0.push(start.elapsed());
    }
    assert_eq!(link(bare(hub), "m1")["agents"].as_array().expect("agents").len(), AGENTS);

    let (server, one) = (child(child(daemon(bare(hub)))), daemon(bare(&homes[0])));
    let before = (on_core(server), on_core(one));
    std::thread::sleep(IDLE);
    let idle = |pid, before| (on_core(pid) - before) / IDLE.as_secs_f64();
    let (server_idle, daemon_idle) = (idle(server, before.0), idle(one, before.1));

    let (start, before) = (Instant::now(), on_core(server));
    for agent in 0..AGENTS {
        for (n, home) in homes.iter().enumerate() {
            let (from, to) = (format!("a{agent}"), format!("a{agent}@{}", name(n + 1)));
            measure::run(
                &mut home.hailer(["send", "hello", "--as", &from, "--to", &to]).command(),
                "",
            );
            measure::run(&mut homes[(n + 1) % HOMES].hailer(["wait", "--as", &from]).command(), "");
        }
    }
    (0..HOMES).for_each(|n| until_link(bare(&homes[n]), &name(n + 1), "queued", 0));
    let (messages, took) = ((HOMES * AGENTS) as f64, start.elapsed().as_secs_f64());
    let each = (on_core(server) - before - server_idle * took).max(0.0) / messages;

    println!("| {HOMES} homes with {AGENTS} agents each, {} pairings | |\n|---|---|", HOMES * 2);
    println!("| `who` over all of them, median | {:.0} ms |", who.quantile(0.5));
    println!("| Messages sent and taken, one at a time | {:.0} a second |", messages / took);
    println!(
        "| Broker's time on a core for a message with its receipt | {:.2} ms |",
        each * 1000.0
    );
    println!("| Broker, idle | {:.2}% of a core |", server_idle * 100.0);
    println!("| Broker, memory | {:.0} MiB |", resident_mib(server));
    println!(
        "| One home's daemon, idle | {:.2}% of a core, {:.0} MiB |",
        daemon_idle * 100.0,
        resident_mib(one)
    );
    let machine = (server_idle / HOMES as f64 + each * MESSAGES_A_SECOND) * REPLICAS;
    println!(
        "\nEstimate: one such machine takes {:.3}% of a core, so the cluster's cores would carry about {:.0} machines.",
        machine * 100.0,
        (CLUSTER_CORES / machine / 100.0).floor() * 100.0
    );
}
