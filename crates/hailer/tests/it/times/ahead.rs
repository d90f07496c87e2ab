//! What was dated by a clock that was ahead.

use std::fs::{self, File};
use std::time::{Duration, SystemTime};

use hailer_core::Timestamp;
use hailer_testkit::{Sealed, until};
use serde_json::{Value, json};

use super::time;
use crate::bad_input::store;
use crate::scene::*;

const YEAR: Duration = Duration::from_secs(365 * 86_400);

#[test]
fn a_transcript_from_the_future_hides_no_stall() {
    let world = crate::world();
    world.config(NO_DAEMON);
    let [api] = agents(&world, ["api"]);
    api.prompt("build");
    let path = world.write("transcript.jsonl", "");
    File::open(&path).unwrap().set_modified(SystemTime::now() + YEAR).unwrap();
    let sql = "UPDATE sessions SET transcript = CAST(? AS BLOB)";
    store(&world).execute(sql, [path.to_str().unwrap()]).unwrap();
    world.config("events.poll = '100ms'\nevents.stalled_after = '1s'");
    world.hailer(["events", "--follow"]).spawn().wait_for("api: stalled (no sign of life for ");
}

/// Has a daemon find that the clock has gone back a year, until the time at `pointer` in the file has followed.
fn follow(world: &Sealed, file: &str, content: &Value, pointer: &str) -> Value {
    world.config(NO_DAEMON);
    script_name(world, "api");
    let path = world.hailer_home().join(file);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(&path, content.to_string()).unwrap();
    let ahead = (Timestamp::now() + YEAR).as_microsecond();
    store(world).execute("REPLACE INTO timers VALUES ('observe', 0, ?1, ?1)", [ahead]).unwrap();
    let _daemon = world.hailer(["daemon", "run"]).spawn();
    let read = || serde_json::from_slice::<Value>(&fs::read(&path).unwrap()).unwrap();
    until("the time to come back", || {
        read().pointer(pointer).is_some_and(|it| time(it) < Timestamp::now() + YEAR / 365)
    });
    read()
}

#[test]
fn a_push_from_the_future_is_answered_from_now_on_and_expires_in_its_time() {
    let (world, ahead) = (crate::world(), Timestamp::now() + YEAR);
    let expires_at = ahead + Duration::from_secs(3600);
    let push_token = json!({"secret": "s", "notifier": "1", "issued_at": ahead, "expires_at": expires_at, "stubs": []});
    let phone = follow(
        &world,
        "human/phone.json",
        &json!({"tickets": [push_token]}),
        "/tickets/0/expires_at",
    );
    assert!(time(&phone["tickets"][0]["issued_at"]) <= Timestamp::now());
}

#[test]
fn an_invitation_from_the_future_expires_in_its_time() {
    let (world, expires_at) = (crate::world(), Timestamp::now() + YEAR + Duration::from_secs(600));
    let invitation = json!({"id": "1", "secret_hash": [], "allows": hailer_core::link::Level::default(),
        "broker": "b", "expires_at": expires_at, "used": false});
    let mut link_config = json!(hailer_core::link::LinkConfig::default());
    link_config["invitations"] = json!([invitation]);
    follow(&world, "link/links.json", &link_config, "/invitations/0/expires_at");
}
