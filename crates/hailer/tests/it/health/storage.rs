//! A disk that is full, and a store that is locked or deleted.

use std::fs;

use hailer_testkit::{Sealed, skip, until};

use super::{WATCHFUL, assert_fault, daemon_pid, faults, pushes, watched};
use crate::human_scene::{leave, to_human, webhook};
use crate::scene::{agents, mail, said, script_name};

#[test]
fn a_full_disk_is_pushed_with_no_write_and_so_is_an_alert() {
    let world = crate::world();
    let own_mounts = ["unshare", "--mount", "--map-root-user"];
    if world.shell("mount -t tmpfs none ../run").under(own_mounts).run().code != 0 {
        return skip("a small disk cannot be mounted");
    }
    let phone = webhook(&world, WATCHFUL);
    let script = r#"set -e; disk=$HAILER_HOME; config=$(cat "$disk/config.toml")
        mount -t tmpfs -o size=4m none "$disk"; echo "$config" >"$disk/config.toml"
        hailer register api; hailer away; hailer daemon run &
        hailer send --to api kept --deadline 1h
        cat /dev/zero >"$disk/filler" || true
        hailer alert "the roof is on fire"; hailer || true; echo full
        until [ -e ../mend ]; do sleep 0.05; done
        rm "$disk/filler"; hailer read --as api; hailer --json; hailer daemon stop"#;
    let user = world.shell(script).under(own_mounts).spawn();
    user.wait_for("full\n");
    phone.wait_for("the roof is on fire");
    phone.wait_for("the disk is full");
    let shown = user.stdout();
    assert!(shown.contains("Needs you") && shown.contains("the disk is full"), "{shown}");

    world.write("mend", "");
    let mended = user.wait().ok().stdout.split_off(shown.len());
    assert!(mended.contains("kept") && !mended.contains(r#""part":"disk""#), "{mended}");
    assert_eq!(pushes(&phone, "the disk is full"), 1);
}

#[test]
fn a_store_that_stays_locked_is_pushed_and_so_is_an_alert() {
    let world = crate::world();
    let phone = watched(&world, "store.lock_wait = '1s'\n");
    let holder = crate::bad_input::store(&world);
    holder.execute_batch("BEGIN IMMEDIATE").unwrap();
    phone.wait_for("the store is locked");
    assert_fault(&world, "store", "locked");
    world.hailer(["alert", "past the lock"]).ok();
    phone.wait_for("past the lock");
    drop(holder);
    until("the fault to go", || faults(&world).is_empty());
}

fn delete(world: &Sealed, what: &str) {
    let path = world.hailer_home().join(what);
    until("the deletion", || fs::remove_dir_all(&path).or_else(|_| fs::remove_file(&path)).is_ok());
}

#[test]
fn the_daemon_puts_back_a_store_that_is_deleted_under_it() {
    for what in ["mail/store.db", "mail/store.db-wal", "mail"] {
        let world = crate::world();
        let phone = watched(&world, "");
        let [web] = agents(&world, ["web"]);
        web.prompt("work");
        world.hailer(["send", "--to", "web", "before the loss"]).ok();
        let pid = daemon_pid(&world);
        delete(&world, what);

        phone.wait_for("has put it back");
        assert_eq!(daemon_pid(&world), pid);
        assert_eq!(mail(&world, "api"), ["kept"]);
        assert!(web.tool_call().text().contains("before the loss"));
        to_human(world.hailer([""; 0]), "after the loss", "medium");
        phone.wait_for("after the loss");
        assert!(world.logs().lines().count() < 15, "{}", world.logs());
    }
}

#[test]
fn a_repair_leaves_a_deleted_store_to_the_daemon_that_has_it_open() {
    let world = crate::world();
    script_name(&world, "api");
    world.hailer(["send", "--to", "api", "kept", "--deadline", "1h"]).ok();
    world.hailer(["doctor"]).run();
    delete(&world, "mail/store.db");
    assert_eq!(world.hailer(["repair"]).json()["repaired"], true);
    assert_eq!(mail(&world, "api"), ["kept"]);
}

#[test]
fn a_mail_folder_that_is_deleted_with_no_daemon_is_refused_and_pushed() {
    let world = crate::world();
    let phone = webhook(&world, WATCHFUL);
    script_name(&world, "api");
    leave(&world);
    world.hailer(["daemon", "stop"]).ok();
    delete(&world, "mail");

    assert!(said(world.hailer(["who"])).contains("the store has been deleted"));
    assert_fault(&world, "store", "deleted");
    phone.wait_for("the store has been deleted");
    world.hailer(["repair"]).ok();
    assert!(mail(&world, "human")[0].contains("has 0 messages"));
    until("the fault to go", || faults(&world).is_empty());
}
