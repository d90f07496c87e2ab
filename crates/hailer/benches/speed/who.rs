//! `who` and bare `hailer` over many sessions, all alive and then half of them crashed.

use hailer_testkit::{Sealed, StandIn};

use crate::measure::{self, Samples};

fn times(world: &Sealed) -> [f64; 2] {
    [&["who"][..], &[]].map(|words| {
        let mut command = world.hailer(words).command();
        Samples((0..7).map(|_| measure::run_to_file(&mut command)).collect()).quantile(0.5)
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
        let agents: Vec<_> =
            (0..size).map(|n| StandIn::named(&world, &format!("agent-{n}"))).collect();
        let [who, bare] = times(&world);
        agents.iter().step_by(2).for_each(StandIn::kill);
        let [who_after, bare_after] = times(&world);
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
