//! What children are given and what is kept of it: variables, prompts, checks and backups.

mod backups;
mod checks;
mod desktops;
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

#[test]
fn an_endless_secret_is_refused() {
    let world = crate::world();
    assert!(said(world.shell("hailer notify setup webhook </dev/zero")).contains("over 8 KiB"));
    world.config("[[notify]]\nkind = 'webhook'\nurl_file = '/dev/zero'");
    assert!(said(world.hailer(["notify", "list"])).contains("must be a plain file"));
}

#[test]
fn the_humans_mail_is_still_theirs_when_it_moves_to_another_teammate() {
    let world = crate::world();
    let enlist = |name, command| {
        world
            .hailer([
                "teammate", "eng", "--role", "worker", "--bg", "--name", name, "--cmd", command,
            ])
            .ok();
    };
    enlist("slow", "touch busy; while [ -e busy ]; do sleep 0.1; done");
    world.hailer(["send", "--to", "slow", "first"]).ok();
    let file = |name| world.project().join(name);
    hailer_testkit::until("the first run", || file("busy").exists());
    world.hailer(["send", "--role", "worker", "second"]).on_terminal().ok();
    enlist("quick", r#"echo "$HAILER_FROM" >draft; mv draft from"#);
    world.hailer(["stop", "slow", "--force-busy"]).ok();
    let from = hailer_testkit::eventually("the mail to move", || {
        std::fs::read_to_string(file("from")).ok()
    });
    world.hailer(["stop", "quick", "--force-busy"]).ok();
    assert_eq!(from, "human\n");
}
