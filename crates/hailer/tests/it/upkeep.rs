//! Backing up, pruning and repairing the store, and upgrading under running processes.

use std::fs::{self, File};
use std::os::unix::fs::FileExt;

use hailer_testkit::{Sealed, eventually, until};
use rusqlite::Connection;
use rusqlite::config::DbConfig;
use serde_json::json;

use crate::mcp_client::Client;
use crate::scene::{
    NO_DAEMON, agents, mail, receipt, said, script_name, send, texts, wait_for_notice,
};

fn store_file(world: &Sealed) -> std::path::PathBuf {
    world.hailer_home().join("mail/store.db")
}

pub fn store(world: &Sealed) -> Connection {
    let store = Connection::open(store_file(world)).unwrap();
    store.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true).unwrap();
    store
}

pub fn count(world: &Sealed, rows: &str) -> i64 {
    store(world).query_row(&format!("SELECT count(*) FROM {rows}"), [], |row| row.get(0)).unwrap()
}

/// Overwrites the middle leaf page of a table, once the log is folded into the file.
pub fn damage(world: &Sealed, table: &str) {
    let store = store(world);
    until("a checkpoint", || {
        store.query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |row| row.get(0)) == Ok(0)
    });
    let mut leaves =
        store.prepare("SELECT pageno FROM dbstat WHERE name = ? AND pagetype = 'leaf'").unwrap();
    let pages: Vec<i64> = leaves.query_map([table], |row| row.get(0)).unwrap().flatten().collect();
    drop(leaves);
    drop(store);
    let at = (pages[pages.len() / 2] - 1).unsigned_abs() * 4096;
    File::options()
        .write(true)
        .open(store_file(world))
        .unwrap()
        .write_all_at(&[0xAB; 4096], at)
        .unwrap();
}

fn log(world: &Sealed, room: &str) -> Vec<String> {
    texts(&world.hailer(["peek", room, "9999"]).json())
}

#[test]
fn a_backup_works_as_a_home_with_its_unread_mail_seals_and_sessions() {
    let world = crate::world();
    world.config(NO_DAEMON);
    let [api] = agents(&world, ["api"]);
    api.prompt("work");
    world.hailer(["send", "--to", "api", "from the human"]).on_terminal().ok();
    let folder = world.root().join("backups/one");
    world.hailer(["backup"]).arg(&folder).ok();
    assert!(said(world.hailer(["backup"]).arg(&folder)).contains("is in use"));
    assert!(
        said(world.hailer(["backup"]).arg(world.hailer_home().join("b")))
            .contains("inside the home")
    );

    let beside = world.hailer(["daemon", "run"]).env("HAILER_HOME", &folder);
    assert!(said(beside).contains("this home is a backup of"));

    fs::remove_dir_all(world.hailer_home()).unwrap();
    fs::rename(folder, world.hailer_home()).unwrap();
    assert_eq!(fs::read_to_string(world.hailer_home().join("config.toml")).unwrap(), NO_DAEMON);
    assert_eq!(world.hailer(["search", "from the human"]).json()["messages"][0]["from"], "human");
    assert!(api.tool_call().text().contains("from the human"));
}

#[test]
fn prune_keeps_unread_mail_open_tasks_and_living_threads() {
    let world = crate::world();
    world.config(NO_DAEMON);
    for name in ["api", "web"] {
        script_name(&world, name);
    }
    let from_web = |words: &[&str]| send(world.hailer(["--as", "web", "send"]).args(words));
    let read = from_web(&["--to", "api", "read mail"]);
    from_web(&["read post"]);
    from_web(&["--to", "api", "--task", "open task"]);
    let asked = from_web(&["--to", "api", "old question"]);
    mail(&world, "api");
    from_web(&["--to", "api", "unread mail"]);
    from_web(&["unread post"]);
    world.hailer(["search", "read"]).ok();
    store(&world).execute("UPDATE messages SET sent_at = 0", []).unwrap();
    world.hailer(["--as", "api", "send", "--reply-to", &asked, "new answer"]).ok();
    mail(&world, "web");

    let prune = world.hailer(["prune", "--older-than", "30d"]);
    assert!(said(prune.clone().args(["--as", "api"])).contains("only the human"));
    let would = prune.clone().arg("--dry-run").json()["messages"].clone();
    assert_eq!(log(&world, "project").len(), 7);
    assert_eq!(prune.json()["messages"], would);
    assert_eq!(
        log(&world, "project"),
        ["open task", "old question", "unread mail", "unread post", "new answer"]
    );
    world.hailer(["show", &read]).run().exits(1);
    assert_eq!(texts(&world.hailer(["search", "read"]).json()), ["unread mail", "unread post"]);
    assert_eq!(mail(&world, "api"), ["unread mail", "unread post"]);
}

#[test]
fn the_daemon_forgets_old_wakes_and_the_state_changes_of_names_that_have_left() {
    let world = crate::world();
    script_name(&world, "old");
    world.hailer(["unregister", "old"]).ok();
    world.hailer(["daemon", "stop"]).run();
    let past = "INSERT INTO shifts VALUES (2, 1, 'busy'), (2, 2, 'idle'), (2, 3, 'gone');
        INSERT INTO wakes (agent, at) VALUES (2, 1), (2, 2), (2, 3)";
    store(&world).execute_batch(past).unwrap();
    let _api = agents(&world, ["api"]);
    // The newest of each stays: a state change still holds, and a wake keeps its number from being used again.
    until("the trim", || count(&world, "shifts WHERE agent = 2") + count(&world, "wakes") == 2);
}

#[test]
fn a_damaged_store_is_set_aside_and_the_rest_of_its_mail_goes_on() {
    let world = crate::world();
    world.config(NO_DAEMON);
    let [api] = agents(&world, ["api"]);
    api.prompt("work");
    let line =
        |n| format!("{}\n", json!({"from": "old", "text": format!("{n} {}", "x".repeat(200))}));
    world
        .hailer(["import", "-", "--room", "past"])
        .stdin((0..500).map(line).collect::<String>())
        .ok();
    world.hailer(["send", "--to", "api", "before the damage"]).ok();
    script_name(&world, "web");
    let waiter = world.hailer(["wait", "--as", "web"]).spawn();
    damage(&world, "messages");
    let wreck = fs::read(store_file(&world)).unwrap();
    assert!(said(world.hailer(["export"])).contains("hailer repair"));
    assert!(said(world.hailer(["doctor"])).contains("hailer repair"));

    let repair = world.hailer(["repair"]).json();
    let kept = std::path::Path::new(repair["set_aside"].as_str().unwrap()).join("store.db");
    assert!(fs::read(kept).unwrap() == wreck);
    assert!((480..500).contains(&log(&world, "past").len()), "one page holds fewer than 20");
    assert_eq!(mail(&world, "human"), [repair["report"].as_str().unwrap()]);
    assert!(api.tool_call().text().contains("before the damage"));
    world.hailer(["send", "--to", "web", "after the repair"]).ok();
    assert!(waiter.wait().ok().stdout.contains("after the repair"));
    assert_eq!(world.hailer(["repair"]).json()["repaired"], false);
}

#[test]
fn after_a_repair_nothing_points_past_the_rows_that_are_left_and_each_delivery_has_its_timer() {
    let world = crate::world();
    world.config(&format!("approve.subscribe = true\n{NO_DAEMON}"));
    let [lead, api] = agents(&world, ["lead", "api"]);
    lead.hailer(["subscribe", "api"]).ok();
    world.hailer(["send", "--to", "api", "followed"]).ok();
    api.answer_ring();
    let lost_rows = r#"UPDATE subscriptions SET cursor = 900, since = 800;
        REPLACE INTO mailings SELECT watcher, '{"mail": 900}' FROM subscriptions;
        WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 500)
        INSERT INTO wakes (agent, at, error) SELECT 1, i, hex(zeroblob(100)) FROM n"#;
    store(&world).execute_batch(lost_rows).unwrap();
    damage(&world, "wakes");
    world.hailer(["repair"]).ok();
    assert_eq!(count(&world, "subscriptions WHERE max(cursor, since) < 800"), 1);
    assert_eq!(count(&world, "mailings WHERE state ->> '$.mail' IS NULL"), 1);
    assert_eq!(
        count(&world, "timers JOIN agents ON id = subject WHERE job = 'tend' AND plain = 'api'"),
        1
    );
}

#[test]
fn a_store_that_is_deleted_emptied_or_overwritten_is_never_replaced_in_silence() {
    for content in [None, Some(Vec::new()), Some(vec![b'x'; 9000])] {
        let world = crate::world();
        world.config(NO_DAEMON);
        script_name(&world, "api");
        store(&world).query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |_| Ok(())).unwrap();
        content
            .map_or_else(
                || fs::remove_file(store_file(&world)),
                |it| fs::write(store_file(&world), it),
            )
            .unwrap();
        assert_eq!(
            world.hailer(["who", "--json"]).run().exits(1).json()["error"]["code"],
            "store_damaged"
        );
        world.hailer(["repair"]).ok();
        assert!(wait_for_notice(&world, "human").contains("has 0 messages and 0 agents"));
    }
}

#[test]
fn the_daemon_repairs_a_store_that_it_cannot_work_with() {
    let world = crate::world();
    world.config("daemon.autostart = false\nmail.deadline = '1ms'");
    script_name(&world, "gone");
    let id = send(world.hailer(["send", "--to", "gone", "hello"]));
    damage(&world, "timers");
    let _daemon = world.hailer(["daemon", "run"]).spawn();
    until("the repair", || world.logs().contains("Repaired:"));
    until("the deadline to be kept", || receipt(&world, &id)["cause"].is_string());
}

#[test]
fn after_an_upgrade_the_daemon_becomes_the_new_program_and_older_processes_go_on_or_say_why_not() {
    let world = Sealed::without_hailer();
    let install = || {
        // A copy made by this process could still be open in a child that another test is starting.
        let script = format!(
            "cp '{}' ../bin/new && mv ../bin/new ../bin/hailer",
            env!("CARGO_BIN_EXE_hailer")
        );
        world.shell(&script).ok();
    };
    install();
    world.config("mail.deadline = '1ms'");
    let [_api] = agents(&world, ["api"]);
    for name in ["web", "gone", "late"] {
        script_name(&world, name);
    }
    let waiter = world.hailer(["wait", "--as", "web"]).spawn();
    let mut server = Client::named(&world, "api");
    let pid =
        eventually("the daemon", || world.hailer(["daemon", "status"]).json()["pid"].as_u64());

    install();
    let call = |server: &mut Client, to: &str| {
        server.request(
            "tools/call",
            json!({"name": "send_message", "arguments": {"to": [to], "text": "hello"}}),
        );
        server.reply().to_string()
    };
    call(&mut server, "web");
    assert!(waiter.wait().ok().stdout.contains("hello"));
    if cfg!(target_os = "linux") {
        let program = || fs::read_link(format!("/proc/{pid}/exe")).unwrap();
        until("the new program", || program() == world.root().join("bin/hailer"));
    }
    // The old server starts the new daemon, which keeps the deadline.
    world.hailer(["daemon", "stop"]).ok();
    call(&mut server, "gone");
    until("the notice", || count(&world, "messages WHERE text LIKE 'Unheard: gone%'") == 1);

    let waiter = world.hailer(["wait", "--as", "late"]).spawn();
    world.config("daemon.safety_net = '50ms'");
    store(&world).pragma_update(None, "user_version", 99).unwrap();
    assert!(call(&mut server, "web").contains("a newer hailer wrote it"));
    assert!(waiter.wait().exits(1).stderr.contains("a newer hailer wrote it"));
}

#[test]
fn daemon_install_writes_a_unit_and_takes_it_out_again() {
    let world = crate::world();
    let path = world.hailer(["daemon", "install"]).json()["path"].as_str().unwrap().to_owned();
    let unit = fs::read_to_string(&path).unwrap();
    assert!(path.starts_with(world.home().to_str().unwrap()));
    assert!(
        unit.contains("bin/hailer") && unit.contains(world.hailer_home().to_str().unwrap()),
        "{unit}"
    );
    world.hailer(["daemon", "install", "--remove"]).ok();
    assert!(fs::metadata(&path).is_err());
    world.write(&path, "the user's own");
    assert!(said(world.hailer(["daemon", "install"])).contains("was not written by hailer"));
}
