//! The files beside the store: what a power cut and a bad entry can cost.

use std::fs;

use hailer_testkit::Sealed;
use serde_json::{Value, json};

use crate::link_rig::{say, two};
use crate::scene::{NO_DAEMON, script_name};

/// What the human's command flushes to disk, in order.
fn flushed(world: &Sealed, line: &str) -> Vec<String> {
    let library = std::env::current_exe().unwrap().with_file_name("libhailer_faults.so");
    let run = say(world, line).env("LD_PRELOAD", library).env("FAULT_SYNCS", "1");
    let prefix = format!("synced {}", world.hailer_home().display());
    let printed = run.on_terminal().ok().stdout;
    printed.lines().filter_map(|line| Some(line.strip_prefix(&prefix)?.to_owned())).collect()
}

#[test]
#[cfg(all(target_os = "linux", target_env = "gnu"))]
fn with_sync_a_proof_is_on_the_disk_before_the_commit_that_needs_it() {
    let world = crate::world();
    world.config(NO_DAEMON);
    ["lead", "api"].into_iter().for_each(|name| script_name(&world, name));
    let request = say(&world, "--as lead subscribe api").json()["approval"].take();
    assert!(!flushed(&world, "send --to api hello").iter().any(|it| it.starts_with("/seals")));

    world.config(&format!("{NO_DAEMON}\nstore.sync = true"));
    let approve = format!("approve {}", request.as_str().unwrap());
    for (line, folder) in [("send --to api hello", "/seals"), (&approve, "/grants")] {
        let flushed = flushed(&world, line);
        let file = flushed.iter().position(|it| it.starts_with(&format!("{folder}/")));
        let after = &flushed[file.unwrap_or_else(|| panic!("{flushed:?}")) + 1..];
        assert_eq!(after[..2], [folder, ""]);
        assert!(after.contains(&"/mail/store.db-wal".to_owned()), "{flushed:?}");
    }
}

#[test]
fn one_damaged_pairing_costs_no_other_link_and_is_reported() {
    let Some((hub, _other)) = two("prompt", "") else { return };
    say(&hub, "daemon stop").ok();
    let file = hub.hailer_home().join("link/links.json");
    let mut links: Value = serde_json::from_slice(&fs::read(&file).unwrap()).unwrap();
    links["pairings"].as_array_mut().unwrap().insert(0, json!({"machine": 7}));
    fs::write(&file, links.to_string()).unwrap();

    assert_eq!(say(&hub, "link list").json()["links"][0]["machine"], "box");
    let doctor = say(&hub, "doctor").run().stdout;
    assert!(doctor.contains("links.json is damaged"), "{doctor}");
}
