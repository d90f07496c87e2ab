//! When hailer itself cannot work, it goes on as far as it can, and never says that all is well.

mod config;
mod daemon;
mod frozen;
mod rows;
mod storage;

use hailer_testkit::{Endpoint, Sealed, eventually};
use serde_json::Value;

use crate::human_scene::{leave, webhook};
use crate::scene::{script_name, send};

const WATCHFUL: &str = "daemon.safety_net = '200ms'\n";

/// A human who is away, with a webhook for a phone, and a daemon that a far deadline keeps running.
fn watched(world: &Sealed, settings: &str) -> Endpoint {
    let phone = webhook(world, &format!("{WATCHFUL}{settings}"));
    script_name(world, "api");
    leave(world);
    send(world.hailer(["send", "--to", "api", "kept", "--deadline", "1h"]));
    daemon_pid(world);
    phone
}

fn daemon_pid(world: &Sealed) -> String {
    let pid = || world.hailer(["daemon", "status"]).json()["pid"].as_u64();
    eventually("the daemon", pid).to_string()
}

/// Each fault that bare `hailer` shows, as "PART: CAUSE".
fn faults(world: &Sealed) -> Vec<String> {
    let overview = world.hailer(["--json"]).run().json();
    let needs = overview["needs_human"].as_array().into_iter().flatten();
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    let faults = needs.filter(|need| need["matter"] == "fault");
    faults.map(|need| format!("{}: {}", text(&need["part"]), text(&need["what"]))).collect()
}

#[track_caller]
fn assert_fault(world: &Sealed, part: &str, cause: &str) {
    let faults = faults(world);
    assert!(faults.iter().any(|it| it.starts_with(part) && it.contains(cause)), "{faults:?}");
}

/// How many pushes hold the text.
fn pushes(phone: &Endpoint, text: &str) -> usize {
    phone.hits().iter().filter(|hit| hit.json().to_string().contains(text)).count()
}
