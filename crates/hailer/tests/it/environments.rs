//! What children are given and what is kept of it: variables, prompts, checks and backups.

mod backups;
mod checks;
mod spawns;

use hailer_testkit::Sealed;

use crate::scene::said;

/// Every process's command line, as any user of the machine can read it.
pub fn command_lines(world: &Sealed) -> String {
    world.program("ps").args(["-A", "-ww", "-o", "args="]).ok().stdout
}

#[test]
fn a_notifier_test_passes_only_if_a_real_push_would() {
    let world = crate::world();
    world.config("ladder.show = false\n");
    let command = r#"test -n "$MY_TOKEN" && test -z "$HAILER_SCRIPT""#;
    world.hailer(["notify", "setup", "command", command]).ok();
    let exported = |args: &[&str]| world.hailer(args).env("MY_TOKEN", "made up");
    let tried = said(exported(&["notify", "test"]));
    assert!(tried.contains("the daemon's variables") && tried.ends_with("[exit 1]\n"), "{tried}");
    exported(&["alert", "now"]).run().exits(1);

    world.hailer(["daemon", "stop"]).ok();
    let daemon = exported(&["daemon", "run"]).spawn();
    hailer_testkit::until("the daemon to run", || {
        world.hailer(["daemon", "status", "--json"]).run().json()["running"] == true
    });
    world.hailer(["notify", "test"]).ok();
    world.hailer(["alert", "again"]).ok();
    daemon.kill();
}

#[test]
fn a_notifiers_command_is_in_no_command_line() {
    let world = crate::world();
    let command = "TOKEN=token-$0-in-its-text; ps -A -ww -o args= >seen; true";
    world.config(&format!("[[notify]]\nkind = 'command'\ncommand = '{command}'"));
    world.hailer(["notify", "test"]).ok();
    let seen = std::fs::read_to_string(world.hailer_home().join("seen")).unwrap();
    assert!(seen.contains("notify test") && !seen.contains("-in-its-text"));
}
