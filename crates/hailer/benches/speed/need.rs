//! From a dialog's opening to its need being on record for the human, with the daemon running.

use std::time::{Duration, Instant};

use hailer_testkit::{StandIn, Status};
use serde_json::json;

use crate::measure::Samples;

pub fn run() {
    let world = crate::world();
    let api = StandIn::named(&world, "api");
    let (mut needs, mut hooks) = (Samples::default(), Samples::default());
    let store =
        rusqlite::Connection::open(world.hailer_home().join("mail/store.db")).expect("the store");
    let open = || {
        store
            .query_row("SELECT max(message) FROM pages WHERE open", [], |row| {
                row.get::<_, Option<i64>>(0)
            })
            .expect("a row")
    };
    for round in 0..if cfg!(debug_assertions) { 2 } else { 30 } {
        let start = Instant::now();
        api.hook("UserPromptSubmit", json!({"prompt": "go on"}));
        hooks.0.push(start.elapsed());

        let (before, start) = (open(), Instant::now());
        api.set_status(Status::Waiting);
        let input =
            json!({"tool_name": "Bash", "tool_input": {"command": format!("make {round}")}});
        let hook = api.hook_command("PermissionRequest", input).spawn();
        while open() <= before {
            assert!(start.elapsed() < hailer_testkit::PATIENCE, "no need has come");
            std::thread::sleep(Duration::from_millis(1));
        }
        needs.0.push(start.elapsed());
        api.set_status(Status::Busy);
        hook.wait().ok();
    }
    println!(
        "| From a dialog to its need | Median, ms | Slowest, ms | Against a prompt's hook |\n|---|---|---|---|"
    );
    let median = needs.quantile(0.5);
    println!(
        "| Claude Code's hook | {median:.0} | {:.0} | {:.0} × |",
        needs.quantile(1.0),
        median / hooks.quantile(0.5)
    );
}
