//! `who` and bare `hailer` over many sessions, all alive and then half of them crashed.

use std::process::{Child, Stdio};

use hailer_host::os::process::Process;
use hailer_testkit::Sealed;
use serde_json::json;

use crate::measure::{self, Samples};

/// A process that ends with this one, and a record that makes it a Claude Code session. A stand-in would cost a thread.
fn session(world: &Sealed, name: &str) -> Child {
    let child = world.program("cat").command().stdin(Stdio::piped()).spawn().expect("start cat");
    let Process { pid, start, .. } = Process::find(child.id()).expect("a process");
    let record = json!({"pid": pid, "procStart": start, "sessionId": name, "status": "idle"});
    world.write(world.home().join(format!(".claude/sessions/{pid}.json")), record.to_string());
    let register = world.hailer(["register", name]).env("CLAUDE_CODE_SESSION_ID", name);
    measure::run(&mut register.env("CLAUDE_PID", pid.to_string()).command(), "");
    child
}

fn end(child: &mut Child) {
    drop(child.stdin.take());
    child.wait().expect("wait for cat");
}

fn times(world: &Sealed) -> [f64; 2] {
    [&["who"][..], &[]].map(|words| {
        let mut command = world.hailer(words).command();
        Samples((0..5).map(|_| measure::run_to_file(&mut command)).collect()).quantile(0.5)
    })
}

pub fn run() {
    rustix::process::setrlimit(rustix::process::Resource::Nofile, most_files())
        .expect("allow many open files");
    println!(
        "| Sessions | `who`, ms | Half crashed | Bare `hailer`, ms | Half crashed | `who`, ms for each |"
    );
    println!("|---|---|---|---|---|---|");
    for size in if cfg!(debug_assertions) { [4, 8] } else { [300, 3000] } {
        let world = crate::world();
        world.config("daemon.autostart = false");
        let mut agents: Vec<_> =
            (0..size).map(|n| session(&world, &format!("agent-{n}"))).collect();
        let [who, bare] = times(&world);
        agents.iter_mut().step_by(2).for_each(end);
        let [who_after, bare_after] = times(&world);
        agents.iter_mut().for_each(end);
        println!(
            "| {size} | {who:.0} | {who_after:.0} | {bare:.0} | {bare_after:.0} | {:.2} |",
            who / f64::from(size)
        );
    }
}

fn most_files() -> rustix::process::Rlimit {
    let limit = rustix::process::getrlimit(rustix::process::Resource::Nofile);
    rustix::process::Rlimit { current: limit.maximum, ..limit }
}
