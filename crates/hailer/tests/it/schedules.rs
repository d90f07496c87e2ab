//! `schedule`, `pause` and `resume`.

use hailer_testkit::{Sealed, until};
use serde_json::Value;

use crate::scene::*;
use crate::waiting::blocked;

fn first(world: &Sealed) -> Value {
    world.hailer(["schedule", "list"]).json()["schedules"][0].clone()
}

#[test]
fn a_one_off_wakes_its_owner_once_as_automated_mail() {
    let world = crate::world();
    let [api] = agents(&world, ["api"]);
    api.hailer(["schedule", "add", "check the build", "--in", "100ms"]).ok();
    let given = api.answer_ring().text();
    assert!(
        given.starts_with("[hailer] Automated") && given.contains("check the build"),
        "{given}"
    );
    let schedule = first(&world);
    assert!(
        schedule["runs"] == 1 && schedule["next_run"].is_null() && schedule["last_run"].is_string(),
        "{schedule}"
    );
    world.hailer(["schedule", "remove", schedule["id"].as_str().unwrap()]).ok();
    assert!(first(&world).is_null());
}

#[test]
fn an_agent_removes_only_its_own_schedules() {
    let world = crate::world();
    let [api, web] = agents(&world, ["api", "web"]);
    let added = api.hailer(["schedule", "add", "check the build", "--in", "1h"]).json();
    let remove = ["schedule", "remove", added["id"].as_str().unwrap()];
    assert!(web.hailer(remove).run().exits(1).stderr.contains("a schedule of api's"));
    api.hailer(remove).ok();
    assert!(first(&world).is_null());
}

#[test]
fn a_cron_schedule_outlives_the_daemon_and_its_missed_runs_collapse_into_one() {
    let world = crate::world();
    world.config("daemon.autostart = false");
    script_name(&world, "api");
    let added = world
        .hailer([
            "schedule",
            "add",
            "new year",
            "--to",
            "api",
            "--cron",
            "0 0 1 1 *",
            "--tz",
            "asia/tokyo",
        ])
        .json();
    assert!(
        added["next_run"].as_str().unwrap().ends_with("-12-31T15:00:00Z")
            && added["zone"] == "Asia/Tokyo",
        "{added}"
    );
    // As if no daemon had run since 1970.
    let store = rusqlite::Connection::open(world.hailer_home().join("mail/store.db")).unwrap();
    store.execute_batch("UPDATE schedules SET next_at = 1; UPDATE timers SET due_at = 1").unwrap();
    world.config("");
    until("its run", || first(&world)["runs"] != 0);
    let schedule = first(&world);
    assert_eq!(
        (
            &schedule["runs"],
            &schedule["next_run"],
            world.hailer(["read", "--as", "api"]).json()["messages"].as_array().unwrap().len()
        ),
        (&1.into(), &added["next_run"], 1)
    );
}

#[test]
fn a_roster_check_names_the_absent_and_ends_when_all_are_released() {
    let world = crate::world();
    let [lead] = agents(&world, ["lead"]);
    script_name(&world, "api");
    lead.hailer(["roster", "require", "lead", "api"]).ok();
    lead.hailer(["schedule", "add", "--check-roster", "project", "--cron", "* * * * * *"]).ok();
    until("a report", || {
        world.hailer(["log"]).ok().stdout.contains("Roster check of #project: api is NEVER_STARTED")
    });
    assert!(!world.hailer(["log"]).ok().stdout.contains("lead is"));
    world.hailer(["roster", "release", "lead", "api"]).on_terminal().ok();
    until("its end", || first(&world)["next_run"].is_null());
}

#[test]
fn a_bad_schedule_gets_its_own_error_and_is_not_kept() {
    let world = crate::world();
    for (args, code) in [
        (["--cron", "61 * * * *", "--tz", "UTC"], "bad_cron"),
        (["--cron", "* * * * *", "--tz", "Europe/Berln"], "unknown_zone"),
        (["--at", "2020-01-01 09:00", "--tz", "UTC"], "bad_time"),
        (["--in", "1h", "--to", "nobody"], "unknown_agent"),
        (["--in", "1h", "--room", "nowhere"], "unknown_room"),
    ] {
        assert_eq!(
            world.hailer(["schedule", "add", "x", "--json"]).args(args).run().exits(1).json()["error"]
                ["code"],
            code
        );
    }
    world.hailer(["schedule", "remove", "abc"]).run().exits(1);
    assert!(first(&world).is_null());
}

#[test]
fn while_paused_nothing_wakes_waits_return_and_mail_is_kept() {
    let world = crate::world();
    world.config("daemon.safety_net = '1h'");
    let [api, web] = agents(&world, ["api", "web"]);
    web.prompt("work");
    let waiting = blocked(&world, api.hailer(["wait"]));
    web.hailer(["pause"]).ok();
    assert!(waiting.wait().exits(1).stderr.contains("paused by web"));
    assert_eq!(api.hailer(["wait", "--json"]).run().exits(1).json()["ended"], "paused");

    world.hailer(["schedule", "add", "tick", "--to", "api", "--in", "1ms"]).ok();
    let sent = world.hailer(["send", "hello", "--to", "api,web"]).ok();
    assert!(sent.stdout.contains("api: not woken, as hailer is paused; mail kept"), "{sent}");
    assert!(web.stop().is_empty());
    api.hailer(["nudge", "web"]).run().exits(1);
    api.hailer(["resume"]).run().exits(1);
    assert_eq!(world.hailer([""; 0]).json()["needs_human"][0]["next"], "hailer resume");
    assert_eq!(
        (api.rings(), web.rings(), first(&world)["runs"].take()),
        (vec![], vec![], 0.into())
    );

    world.hailer(["resume"]).on_terminal().ok();
    assert!(
        api.answer_ring().text().contains("> hello")
            && web.answer_ring().text().contains("> hello")
    );
    until("the schedule", || first(&world)["runs"] == 1);
}
