//! What hailer adds to waking a real, idle Claude Code.

use std::time::{Duration, Instant};

use hailer_testkit::{Claude, Model, Status, Tui};

use crate::measure::{self, Samples};

/// Claude Code 2.1.358 drops rings from about the fiftieth in quick succession.
const ROUNDS: usize = 30;

pub fn run() {
    let world = crate::world();
    world.config("[budget]\nshort_limit = 1000\nlong_limit = 1000\n");
    let model = Model::start(&world);
    // This session reads no user settings, so it has none of hailer's hooks.
    let bare = Claude::find(&world, &model)
        .and_then(|claude| claude.args(["--setting-sources", "project"]).tui());
    world.hailer(["setup"]).ok();
    let named = Claude::find(&world, &model).and_then(|claude| claude.name("api").tui());
    let (Some(bare), Some(named)) = (bare, named) else {
        return;
    };
    let wake = |tui: &Tui, text: &str, ring: &dyn Fn()| {
        let start = Instant::now();
        ring();
        let time = model.wait_for(text).received - start;
        tui.wait_until(Status::Idle);
        // The client goes on drawing for a moment after it is idle.
        std::thread::sleep(Duration::from_millis(300));
        time
    };
    let (mut direct, mut through, mut sending) =
        (Samples::default(), Samples::default(), Samples::default());
    for round in 0..ROUNDS {
        let text = format!("direct {round}.");
        direct.0.push(wake(&bare, &text, &|| bare.ring(&text)));
        let text = format!("hailed {round}.");
        let sent = std::cell::Cell::new(Duration::ZERO);
        let send = || {
            sent.set(
                measure::run(&mut world.hailer(["send", "--to", "api", &text]).command(), "").time,
            )
        };
        through.0.push(wake(&named, &text, &send));
        sending.0.push(sent.get());
    }
    println!("| Waking an idle Claude Code | Median ms |\n|---|---|");
    println!(
        "| a line written to its socket, no hooks: until the model is called | {:.1} |",
        direct.quantile(0.5)
    );
    println!(
        "| `hailer send --to`: until the model is called with the mail | {:.1} |",
        through.quantile(0.5)
    );
    println!("| the difference | {:.1} |", through.quantile(0.5) - direct.quantile(0.5));
    println!("| `hailer send --to` alone: store, ring and exit | {:.1} |", sending.quantile(0.5));
}
