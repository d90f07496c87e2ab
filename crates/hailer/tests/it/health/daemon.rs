//! A daemon that is suspended, or meets something that it cannot use.

use std::fs;

use hailer_testkit::{Signal, until};

use super::{assert_fault, daemon_pid, faults, watched};
use crate::bad_input::store;
use crate::scene::{agents, said, script_name, send, wait_for_cause};

#[test]
fn nothing_calls_a_suspended_daemon_well_and_stop_ends_it() {
    let world = crate::world();
    let phone = crate::human_scene::webhook(&world, "");
    script_name(&world, "api");
    let daemon = world.hailer(["daemon", "run"]).spawn();
    until("the daemon", || world.hailer(["daemon", "status"]).json()["running"] == true);
    // Not while it holds the store's lock.
    let holder = store(&world);
    holder.execute_batch("BEGIN IMMEDIATE").unwrap();
    daemon.signal(Signal::STOP);
    until("the suspension", || said(world.hailer(["daemon", "status"])).contains("is suspended"));
    drop(holder);

    assert_fault(&world, "daemon", "is suspended");
    assert!(said(world.hailer(["doctor"])).contains("FAULT daemon"));
    assert!(said(world.hailer(["send", "--to", "api", "hello"])).contains("is suspended"));
    world.hailer(["alert", "by myself"]).ok();
    phone.wait_for("by myself");

    world.hailer(["daemon", "stop"]).ok();
    assert_eq!(faults(&world), [""; 0]);
}

#[test]
fn a_marker_that_cannot_be_opened_is_replaced() {
    let world = crate::world();
    let [web] = agents(&world, ["web"]);
    web.prompt("work");
    world.hailer(["daemon", "stop"]).ok();
    let marker = world.hailer_home().join(format!("mail/sessions/claude-{}", web.session_id()));
    fs::remove_file(&marker).and_then(|()| fs::create_dir(&marker)).unwrap();
    world.hailer(["send", "--to", "web", "past the marker"]).ok();
    assert!(web.tool_call().text().contains("past the marker"));
    world.hailer(["who"]).ok();
}

#[test]
fn bad_rows_stop_no_other_deadline_and_are_reported_until_they_are_mended() {
    let world = crate::world();
    let phone = watched(&world, "");
    let pid = daemon_pid(&world);
    let bad = "INSERT INTO timers VALUES ('unheard of', 1, 0, 0), ('roster', 1, 'never', 0);
        UPDATE receipts SET deadline = 1 << 62;
        UPDATE timers SET due_at = 0 WHERE job = 'tend'";
    script_name(&world, "web");
    store(&world).execute_batch(bad).unwrap();

    let id = send(world.hailer(["send", "--to", "web", "hello", "--deadline", "1ms"]));
    wait_for_cause(&world, &id);
    phone.wait_for("the daemon cannot");
    assert!(said(world.hailer(["doctor"])).contains("FAULT daemon"));
    assert_eq!(world.logs().matches("daemon: cannot follow the mail").count(), 1);

    store(&world).execute("UPDATE receipts SET deadline = queued_at + 3600000000", []).unwrap();
    until("the fault to go", || faults(&world).is_empty());
    assert_eq!(daemon_pid(&world), pid);
}

#[test]
fn a_daemon_that_cannot_start_is_a_fault() {
    let world = crate::world();
    script_name(&world, "api");
    fs::create_dir(world.hailer_home().join("daemon.lock")).unwrap();
    world.hailer(["send", "--to", "api", "hello"]).ok();
    assert_fault(&world, "daemon", "the daemon is not running");
}

#[test]
fn a_daemon_whose_lock_is_deleted_takes_it_again() {
    let world = crate::world();
    let _phone = watched(&world, "");
    let (pid, lock) = (daemon_pid(&world), world.hailer_home().join("daemon.lock"));
    fs::remove_file(&lock).unwrap();
    until("the lock to be back", || lock.exists());
    assert_eq!(daemon_pid(&world), pid);
}
