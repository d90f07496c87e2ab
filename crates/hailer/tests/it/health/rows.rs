//! Single rows of the store that cannot be read.

use hailer_testkit::until;

use super::{faults, watched};
use crate::bad_input::store;
use crate::scene::{NO_DAEMON, agents, mail, said, script_name};

#[test]
fn an_agent_with_a_bad_value_is_listed_and_gets_its_mail() {
    let world = crate::world();
    world.config(NO_DAEMON);
    script_name(&world, "api");
    let bad = "UPDATE agents SET registered_at = 'x', hold_since = 1 << 62, backlog_told = -1";
    store(&world).execute(bad, []).unwrap();
    assert!(world.hailer(["who"]).ok().stdout.contains("api"));
    world.hailer(["send", "--to", "api", "hello"]).ok();
    assert_eq!(mail(&world, "api"), ["hello"]);
}

#[test]
fn an_unreadable_row_hides_no_other_and_a_repair_clears_it() {
    for (bad, table) in [
        ("UPDATE agents SET name = x'ff' WHERE plain = 'web'", "agents"),
        ("UPDATE sessions SET clues = '{'", "sessions"),
        ("INSERT INTO watchdogs VALUES (9, NULL, '{')", "watchdogs"),
        ("INSERT INTO pages VALUES (1, 1, 0, '{')", "pages"),
        ("INSERT INTO schedules VALUES (9, 'x', '?', 1, '', 'x', NULL, '', 1, 1, 0)", "schedules"),
    ] {
        let world = crate::world();
        world.config(NO_DAEMON);
        let _web = agents(&world, ["web"]);
        script_name(&world, "api");
        store(&world).execute(bad, []).unwrap();
        assert!(world.hailer(["who"]).ok().stdout.contains("api"));
        for list in ["watchdog", "schedule"] {
            world.hailer([list, "list"]).ok();
        }
        let doctor = said(world.hailer(["doctor"]));
        assert!(doctor.contains(&format!("of its {table} cannot be read")), "{doctor}");
        assert_eq!(world.hailer(["repair"]).json()["repaired"], true);
        assert_eq!(world.hailer(["repair"]).json()["repaired"], false);
    }
}

#[test]
fn the_daemon_repairs_an_unreadable_row_and_says_so() {
    let world = crate::world();
    let phone = watched(&world, "events.round = '200ms'\n");
    store(&world).execute("UPDATE agents SET name = 'no name' WHERE plain = 'api'", []).unwrap();
    phone.wait_for("of its agents cannot be read");
    assert_eq!(mail(&world, "recovered-2"), ["kept"]);
    until("the fault to go", || faults(&world).is_empty());
}
