//! What hailer adds to a run: the whole of an `ask` whose work is `cat`.

use std::time::Instant;

use crate::measure::{self, Samples};

const ROUNDS: usize = 200;

pub fn run() {
    let world = crate::world();
    world.config("runs.hourly = 10000\nbudget.short_limit = 10000\nbudget.long_limit = 10000");
    world.hailer(["register", "lead"]).ok();
    world.hailer(["wake", "woken", "--cmd", "cat"]).ok();
    let teammate = world.hailer(["teammate", "eng", "--name", "standby", "--cmd", "cat"]).spawn();
    teammate.wait_for("stands by");
    println!("| `hailer ask`, from start to exit, of | Median ms | p99 ms |\n|---|---|---|");
    for (title, name) in [("a teammate", "standby"), ("a name that wakes on message", "woken")] {
        let mut samples = Samples::default();
        for _ in 0..ROUNDS {
            let (mut ask, start) =
                (world.hailer(["--as", "lead", "ask", name, "hello"]).command(), Instant::now());
            let answer = measure::run(&mut ask, "");
            samples.0.push(start.elapsed());
            assert!(answer.stdout.contains("> hello"), "{}", answer.stdout);
        }
        let (median, worst) = (samples.quantile(0.5), samples.quantile(0.99));
        println!("| {title} that runs `cat` | {median:.1} | {worst:.1} |");
    }
}
