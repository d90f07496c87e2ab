//! A watchdog whose check does not work never looks healthy.

use hailer_testkit::until;
use serde_json::json;

use crate::human_scene::{QUICK, pages, wait_for_page};
use crate::mcp_client::Client as Mcp;
use crate::scene::{said, script_name};

const ERRING: [(&str, &str); 5] = [
    ("if true; then", "yntax error"),
    ("echo log in again; exit 4", "exited 4: log in again"),
    ("no-such-program | grep -q done", "no-such-program"),
    ("echo \"bad key $CLOUD_KEY\" >&2; false", "bad key $CLOUD_KEY"),
    ("cd nowhere && test -e done", "nowhere"),
];

#[test]
fn arming_shows_what_its_check_did_and_the_list_keeps_the_error() {
    let world = crate::world();
    world.set_env("CLOUD_KEY", "made-up-cloud-key");
    let arm = |condition: &[&str]| {
        said(world.hailer(["watchdog", "arm", "job", "--priority", "low"]).args(condition))
    };
    for (check, error) in ERRING {
        let armed = arm(&["--check", check]);
        let line = armed.lines().find(|line| line.starts_with("Checked: FAILS"));
        assert!(line.is_some_and(|line| line.contains(error)), "{armed}");
        let listed = said(world.hailer(["watchdog", "list"]));
        assert!(listed.lines().any(|it| it.contains("cannot be checked") && it.contains(error)));
    }
    for (condition, result) in [
        (&["--check", "echo pending; false"][..], "not yet; it exited 1: pending"),
        (&["--check", "exit 7"], "not yet; it exited 7"),
        (&["--check", "echo 50% >&2; echo queued", "--match", "done"], "not yet"),
        (&["--check", "no-such-program | wc -l", "--match", "[1-9]$"], "FAILS"),
        (&["--check", "true"], "it holds already"),
        (&["--file", "typo/out"], "not yet; there is no such file, and no folder"),
        (&["--file", ".", "--match", "x"], "FAILS: cannot read"),
    ] {
        let armed = arm(condition);
        assert!(armed.contains(&format!("Checked: {result}")), "{armed}");
    }
    assert!(pages(&world).is_empty());

    script_name(&world, "api");
    let mut mcp = Mcp::start(world.hailer(["mcp", "--tools", "watchdog", "--as", "api"]));
    let orders = json!({"task": "ci", "priority": "low", "check": ERRING[1].0});
    assert!(mcp.call("watchdog_arm", orders).contains("FAILS: it exited 4: log in again"));
    let mended = mcp.call("watchdog_retarget", json!({"id": "w13", "check": "false"}));
    assert!(mended.contains("Checked: not yet"), "{mended}");
}

#[test]
fn a_check_that_keeps_erring_is_reported_until_it_works() {
    let world = crate::world();
    world.config(QUICK);
    let check = "test -e logged-in || { echo log in again; exit 4; }; false";
    world.hailer(["watchdog", "arm", "ci", "--priority", "low", "--check", check]).ok();
    wait_for_page(&world, "cannot be checked: it exited 4: log in again");
    world.write("project/logged-in", "");
    until("the report to be taken back", || pages(&world).is_empty());
}

#[test]
fn a_missing_program_never_fires_and_an_address_with_a_password_is_not_quoted() {
    let world = crate::world();
    world.set_env("DATABASE_URL", "postgres://me:made-up@db/shop");
    let arm = |condition: &[&str]| {
        said(
            world
                .hailer(["watchdog", "arm", "job", "--priority", "low", "--check"])
                .args(condition),
        )
    };
    assert!(arm(&["no-such-program | tail -1"]).contains("Checked: FAILS"));
    assert!(arm(&["no-such-deploy | tail -1", "--match", "deploy"]).contains("Checked: FAILS"));
    let armed = arm(&["echo cannot reach $DATABASE_URL; exit 2"]);
    assert!(armed.contains("Checked: FAILS") && !armed.contains("made-up"), "{armed}");
}
