//! What the daemon costs while a hundred live agents do nothing.

use std::time::Duration;

use hailer_testkit::{StandIn, eventually};

use crate::measure::time_on_core;

const AGENTS: usize = 100;
/// Two of the daemon's rounds.
const IDLE: Duration = Duration::from_secs(120);

pub fn run() {
    let world = crate::world();
    let _agents: Vec<_> =
        (0..AGENTS).map(|n| StandIn::named(&world, &format!("agent{n}"))).collect();
    let pid =
        eventually("the daemon", || world.hailer(["daemon", "status"]).json()["pid"].as_u64());
    std::thread::sleep(Duration::from_secs(5));
    let Some(before) = time_on_core(pid) else {
        return println!("The cost of an idle daemon cannot be measured on this system.");
    };
    std::thread::sleep(IDLE);
    let used = time_on_core(pid).expect("the daemon left") - before;
    let status = std::fs::read_to_string(format!("/proc/{pid}/status")).expect("status");
    let peak =
        status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.trim().strip_suffix(" kB"));
    println!(
        "With {AGENTS} idle agents, the daemon used {:.3}% of a core over {} s, and {:.1} MiB at its peak.",
        used.div_duration_f64(IDLE) * 100.0,
        IDLE.as_secs(),
        peak.and_then(|kib| kib.parse::<f64>().ok()).expect("peak memory") / 1024.0,
    );
}
