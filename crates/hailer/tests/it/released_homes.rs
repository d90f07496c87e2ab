//! A home that a released hailer made opens whole. `tests/homes/` holds one for each released format.

mod record;

use std::fs;
use std::path::{Path, PathBuf};

use hailer_testkit::{Sealed, StandIn, nats_server, until};
use serde_json::Value;

use crate::link_rig::{bare, daemon, say, until_link};
use crate::scene::{mail, said};
use crate::spawn_scene::hears;
use crate::upkeep::count;

/// Stands for the test's own folder in the recorded files.
const ROOT: &str = "[root]";

/// Fields that say how things stand at the moment of asking, and so are not stored.
const PASSING: [&str; 7] = ["status", "routes", "resume_with", "due", "age", "down", "up"];

fn recorded(machine: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/homes/format-1").join(machine)
}

/// Copies the regular files, with one text replaced by another in those that are text.
fn copy(from: &Path, to: &Path, (old, new): (&str, &str)) {
    for path in fs::read_dir(from).unwrap().map(|entry| entry.unwrap().path()) {
        let target = to.join(path.file_name().unwrap());
        if path.is_dir() {
            copy(&path, &target, (old, new));
        } else if path.is_file() {
            let text = String::from_utf8(fs::read(&path).unwrap()).map(|it| it.replace(old, new));
            fs::create_dir_all(to).unwrap();
            fs::write(target, text.map_or_else(|it| it.into_bytes(), String::into_bytes)).unwrap();
        }
    }
}

pub fn restore(machine: &str) -> Sealed {
    let world = crate::world();
    let home = world.folder(world.hailer_home());
    copy(&recorded(machine).join("home"), &home, (ROOT, world.root().to_str().unwrap()));
    let store = rusqlite::Connection::open(home.join("mail/store.db")).unwrap();
    let project = world.project().into_os_string().into_encoded_bytes();
    store.execute("UPDATE rooms SET project_root = ? WHERE name = 'project'", [project]).unwrap();
    world
}

fn let_daemon_run(world: &Sealed) {
    let config = fs::read_to_string(world.hailer_home().join("config.toml")).unwrap();
    world.config(&config.replace(record::NO_DAEMON, ""));
}

/// Names what `now` lacks of `then`. Fields may have been added, and so may items at the end of a list.
fn losses(then: &Value, now: &Value, place: &str) -> Vec<String> {
    match (then, now) {
        (Value::Object(then), Value::Object(_)) => then
            .iter()
            .filter(|(key, _)| !PASSING.contains(&key.as_str()))
            .flat_map(|(key, value)| losses(value, &now[key], &format!("{place}.{key}")))
            .collect(),
        (Value::Array(then), Value::Array(now)) if then.len() <= now.len() => {
            then.iter().zip(now).flat_map(|(then, now)| losses(then, now, place)).collect()
        }
        _ if then == now => Vec::new(),
        _ => vec![format!("{place} was {then}, and is {now}")],
    }
}

#[test]
fn a_released_home_shows_all_that_it_showed() {
    let world = restore("hub");
    let shown: Value =
        serde_json::from_slice(&fs::read(recorded("hub").join("shown.json")).unwrap()).unwrap();
    let lost = shown.as_object().unwrap().iter();
    let lost = lost.flat_map(|(line, then)| losses(then, &record::show(&world, line), line));
    assert_eq!(lost.collect::<Vec<_>>(), [""; 0]);
    assert_eq!(count(&world, "pragma_integrity_check WHERE integrity_check != 'ok'"), 0);
    assert_eq!(world.logs(), "");
}

#[test]
fn a_released_home_goes_on_with_its_mail_proofs_and_commands() {
    let world = restore("hub");
    let api = StandIn::named(&world, "api");
    let given = api.prompt("work").text();
    assert!(given.contains("From your user to you") && given.contains("> sealed words"), "{given}");
    assert!(given.contains("Task from peer lead") && given.contains("> port the page"), "{given}");

    let token = fs::read_to_string(recorded("hub").join("token")).unwrap();
    say(&world, "--as lead roster release api --room shop --token").arg(token).ok();
    let again = say(&world, "--as lead subscribe api --once").json();
    assert_eq!(again["approval"], Value::Null, "the approval is still good");

    let_daemon_run(&world);
    say(&world, "--as lead send --to echo again").ok();
    assert_eq!(hears(&world, "lead", "again"), "kept says again");
    let watchdog = say(&world, "--as lead watchdog list").json()["watchdogs"][0]["id"].take();
    assert_eq!(watchdog, "w1");
    assert!(!world.logs().contains("damaged"), "{}", world.logs());
}

#[test]
fn machines_that_a_released_hailer_linked_stay_linked() {
    let (hub, other) = (restore("hub"), restore("box"));
    if nats_server(&hub).is_none() {
        return;
    }
    for world in [&hub, &other] {
        let_daemon_run(world);
        daemon(bare(world));
    }
    until_link(bare(&hub), "box", "up", true);
    until_link(bare(&other), "hub", "up", true);
    say(&hub, "--as lead send --to far@box there").ok();
    say(&other, "--as far send --to lead@hub back").ok();
    hears(&hub, "lead", "back");
    let mut heard = Vec::new();
    until("the mail to cross", || {
        heard.extend(mail(&other, "far"));
        heard.contains(&"there".to_owned())
    });
    assert_eq!(heard, ["crossed", "there"], "{}", said(say(&other, "link list")));
}
