//! Durations, times and zones as people type them, and a clock that jumps.

mod ahead;
mod everyday;
mod jumps;

use hailer_core::Timestamp;
use hailer_testkit::{Run, Sealed, until};
use jiff::Span;
use jiff::tz::TimeZone;
use serde_json::Value;

use crate::bad_input::store;
use crate::scene::*;

fn time(value: &Value) -> Timestamp {
    value.as_str().unwrap().parse().unwrap()
}

fn schedule(world: &Sealed, when: &[&str]) -> Run {
    world.hailer(["schedule", "add", "tick"]).args(when)
}

#[test]
fn prune_takes_months_and_years_and_refuses_what_is_ambiguous() {
    let world = crate::world();
    world.config(NO_DAEMON);
    script_name(&world, "api");
    for (text, days) in [("ancient", 400), ("old", 200), ("recent", 1), ("new", 0)] {
        let id = send(world.hailer(["send", "--to", "api", text]));
        let age = "UPDATE messages SET sent_at = sent_at - ? * 86400000000 WHERE id = ?";
        store(&world).execute(age, (days, id)).unwrap();
    }
    mail(&world, "api");
    let prune = |age| world.hailer(["prune", "--older-than", age]);
    for age in ["6M", "6m"] {
        assert!(prune(age).run().exits(1).stderr.contains("6mo for months, or 6min for minutes"));
    }
    assert!(prune("6").run().exits(1).stderr.contains("no unit"));
    assert!(said(world.hailer(["away", "6M"])).contains("minutes or months"));

    let year = prune("1y").arg("--dry-run").json();
    assert_eq!(year["messages"], 1);
    let back =
        |at: Timestamp| (&at.to_zoned_datetime(TimeZone::UTC) - Span::new().months(6)).date();
    let (first, pruned) = (back(Timestamp::now()), prune("6mo").ok().stdout);
    let shows = |day| pruned.starts_with(&format!("Deleted 2 messages from before {day} "));
    assert!(shows(first) || shows(back(Timestamp::now())), "{pruned}");
    assert_eq!(texts(&world.hailer(["search", "e"]).json()), ["recent", "new"]);
}

#[test]
fn prune_keeps_a_question_that_can_still_be_answered_and_the_wakes_of_other_rooms() {
    let world = crate::world();
    world.config(NO_DAEMON);
    for name in ["api", "web"] {
        script_name(&world, name);
    }
    world.hailer(["--as", "web", "ask", "api", "which port?", "--timeout", "1ms"]).run().exits(3);
    send(world.hailer(["send", "--to", "api", "the newest"]));
    mail(&world, "api");
    store(&world).execute_batch("INSERT INTO wakes (agent, at) VALUES (2, 1), (2, 2)").unwrap();
    world.hailer(["prune", "--older-than", "0", "--room", "general"]).ok();
    let wakes =
        store(&world).query_row("SELECT count(*) FROM wakes", [], |row| row.get::<_, i64>(0));
    assert_eq!(wakes.unwrap(), 2);
    world.hailer(["prune", "--older-than", "0"]).ok();
    assert_eq!(texts(&world.hailer(["search", "port"]).json()), ["which port?"]);
}

#[test]
fn a_zone_with_no_name_is_local_time_for_the_daemon_too() {
    let world = crate::world();
    world.config(NO_DAEMON);
    let copy = |name| {
        let file = world.write(
            format!("copies/{name}"),
            std::fs::read(format!("/usr/share/zoneinfo/{name}")).unwrap(),
        );
        format!(":{}", file.display())
    };
    let zones = [
        ("JST-9".to_owned(), "00:00", "00:00"),
        // In this variable, a plus is west of Greenwich.
        ("UTC+3".to_owned(), "12:00", "12:00"),
        (copy("Asia/Kolkata"), "03:30", "03:30"),
        (copy("Europe/Berlin"), "08:00", "07:00"),
    ];
    let clock = |schedule: &Value| time(&schedule["next_run"]).strftime("%H:%M").to_string();
    let mut expected = Vec::new();
    for (zone, winter, summer) in &zones {
        for (line, utc) in [("0 9 1 1 *", winter), ("0 9 1 7 *", summer)] {
            let added = schedule(&world, &["--cron", line]).env("TZ", zone).json();
            assert_eq!(clock(&added), *utc, "{zone}");
            expected.push(utc.to_string());
        }
    }
    store(&world)
        .execute_batch("UPDATE schedules SET next_at = 1; UPDATE timers SET due_at = 1")
        .unwrap();
    std::fs::remove_dir_all(world.root().join("copies")).unwrap();
    world.config("");
    let list =
        || world.hailer(["schedule", "list"]).json()["schedules"].as_array().unwrap().clone();
    until("their runs", || list().iter().all(|it| it["runs"] == 1));
    assert_eq!(list().iter().map(clock).collect::<Vec<_>>(), expected);
}

#[test]
fn quiet_hours_take_everyday_times_in_the_local_zone() {
    let world = crate::world();
    for name in ["api", "lead"] {
        script_name(&world, name);
    }
    let subscribe = world.hailer(["--as", "lead", "subscribe", "api", "--quiet-hours", "10pm-7am"]);
    let subscribed = subscribe.env("TZ", "JST-9").json().to_string();
    assert!(subscribed.contains("22:00-07:00") && subscribed.contains("JST-9"), "{subscribed}");
}

#[test]
fn a_time_is_read_as_meant_and_no_part_of_it_is_dropped() {
    let world = crate::world();
    world.config(NO_DAEMON);
    for (text, utc) in [
        ("18:30+02:00", "16:30"),
        ("2099-01-05T09:00[Asia/Tokyo]", "00:00"),
        ("9 pm", "21:00"),
        ("tomorrow 9am", "09:00"),
        ("monday 21h30 Asia/Tokyo", "12:30"),
    ] {
        let at = time(&schedule(&world, &["--at", text]).json()["next_run"]);
        assert_eq!(at.strftime("%H:%M").to_string(), utc, "{text}");
    }
    for (text, why) in
        [("9am CST", "'cst'"), ("tomorrow 9", "am or pm"), ("3/4/2099 9am", "two days")]
    {
        let refused = schedule(&world, &["--at", text]).run().exits(1);
        assert!(refused.stderr.contains(why), "{refused}");
    }
}

#[test]
fn a_daemon_that_finds_timers_from_a_year_ahead_brings_them_back() {
    let world = crate::world();
    world.config("daemon.autostart = false");
    for name in ["api", "web"] {
        script_name(&world, name);
    }
    schedule(&world, &["--cron", "* * * * * *"]).ok();
    schedule(&world, &["--in", "1s"]).ok();
    let id =
        send(world.hailer(["--as", "web", "send", "--to", "api", "hello", "--deadline", "1s"]));
    let ahead = "UPDATE schedules SET next_at = next_at + YEAR; UPDATE receipts SET deadline = deadline + YEAR;
        UPDATE timers SET due_at = due_at + YEAR, set_at = set_at + YEAR";
    store(&world).execute_batch(&ahead.replace("YEAR", "31536000000000")).unwrap();
    world.config("");
    until("both schedules", || {
        let list = world.hailer(["schedule", "list"]).json();
        list["schedules"].as_array().unwrap().iter().all(|it| it["runs"] != 0)
    });
    wait_for_cause(&world, &id);
}
