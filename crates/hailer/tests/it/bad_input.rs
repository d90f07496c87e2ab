//! Bad input and a store in trouble: commands refuse with a next step, hooks exit 0, and nothing is lost.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;

use hailer_testkit::{Run, Sealed, StandIn, skip};
use insta::assert_snapshot;
use rusqlite::Connection;
use serde_json::json;

use crate::scene::{agents, mail, masks, said, script_name, texts};

const EVENTS: [&str; 8] = [
    "SessionStart",
    "UserPromptSubmit",
    "PostToolUse",
    "PostToolUseFailure",
    "PermissionRequest",
    "Stop",
    "StopFailure",
    "SessionEnd",
];

pub fn store(world: &Sealed) -> Connection {
    let store = Connection::open(world.hailer_home().join("mail/store.db")).unwrap();
    store.busy_timeout(hailer_testkit::PATIENCE).unwrap();
    store
}

#[test]
fn a_bad_message_is_refused_with_a_hint_and_nothing_is_stored() {
    let world = crate::world();
    script_name(&world, "api");
    let send = |text: &[u8]| world.hailer(["send"]).arg(OsStr::from_bytes(text));
    let refusals = [
        send(b""),
        send(b"-").stdin(" \n\t\n"),
        send(b"-").stdin(vec![b'x'; (1 << 20) + 1]),
        send(b"caf\xe9"),
        send(b"-").stdin(b"caf\xe9"),
        send(b"hi").args(["--to", "nobody"]),
        send(b"hi").args(["--to", "../api"]),
        send(b"hi").args(["--room", "two words"]),
        send(b"hi").args(["--to", "api", "--deadline", "soon"]),
        send(b"hi").args(["--reply-to", "zzzz"]),
    ];
    assert_snapshot!(refusals.map(said).concat(), @r"
    error: the text is empty; nothing was sent
    hint: give it as an argument, or as `-` to read it from stdin
    [exit 1]
    error: the text is empty; nothing was sent
    hint: give it as an argument, or as `-` to read it from stdin
    [exit 1]
    error: the text is over the limit of 1 MiB; nothing was sent
    hint: save it to a file and send the path
    [exit 1]
    error: the text is not valid UTF-8 at byte 3; nothing was sent
    hint: convert it, as with `iconv -f latin1 -t utf8`, or send the path of the file
    [exit 1]
    error: the text is not valid UTF-8 at byte 3; nothing was sent
    hint: convert it, as with `iconv -f latin1 -t utf8`, or send the path of the file
    [exit 1]
    error: no agent is named 'nobody'; nothing was sent
    hint: `hailer who` lists everyone
    [exit 1]
    error: '..' cannot name a project: it starts or ends with punctuation; nothing was sent
    hint: use up to 64 of a-z, 0-9, '-', '_' and '.', as in 'api-tests'
    [exit 1]
    error: 'two words' cannot name a room: it holds the character ' '; nothing was sent
    hint: use up to 64 of a-z, 0-9, '-', '_' and '.', as in 'api-tests'
    [exit 1]
    error: 'soon' is not a duration; nothing was sent
    hint: write a number and a unit: 500ms, 90s, 5m, 2h or 7d
    [exit 1]
    error: no message has the id 'zzzz'; nothing was sent
    hint: `hailer log` and `hailer search WORDS` show ids
    [exit 1]
    ");
    assert_eq!(texts(&world.hailer(["log"]).json()), [""; 0]);

    let longest = "x".repeat(1 << 20);
    send(b"-").args(["--to", "api", "--quiet"]).stdin(&longest).ok();
    assert!(mail(&world, "api") == [longest]);
}

#[test]
fn text_may_start_with_a_dash_but_a_mistyped_option_is_never_sent() {
    let world = crate::world();
    world.config(crate::scene::NO_DAEMON);
    script_name(&world, "api");
    let send = |words: &[&str]| world.hailer(["send", "--to", "api"]).args(words).run();
    send(&["- one\n- two"]).ok();
    send(&["--quiet", "--force is gone", "--json"]).ok();
    send(&["-h is help"]).ok();
    assert!(send(&["--quite"]).exits(2).stderr.contains("--quiet"));
    assert!(send(&["- one more", "--quite"]).exits(2).stderr.contains("--quiet"));
    assert_eq!(mail(&world, "api"), ["- one\n- two", "--force is gone", "-h is help"]);

    let arm = ["watchdog", "arm", "- a task", "--priority", "low", "--prompt", "- is it odd?"];
    let armed = world.hailer(["--as", "api"]).args(arm).json();
    assert_eq!(
        [&armed["task"], &armed["condition"]],
        ["- a task", "its agent judges: - is it odd?"]
    );
}

#[test]
fn a_bad_name_is_refused_with_a_hint() {
    let world = crate::world();
    let names = ["", "two words", "../x", "a\u{1b}[2J", "аpi", &"n".repeat(65)];
    assert_snapshot!(names.map(|name| said(world.hailer(["register", name]))).concat(), @r"
    error: '' cannot name an agent: it is empty
    hint: use up to 64 of a-z, 0-9, '-', '_' and '.', as in 'api-tests'
    [exit 1]
    error: 'two words' cannot name an agent: it holds the character ' '
    hint: use up to 64 of a-z, 0-9, '-', '_' and '.', as in 'api-tests'
    [exit 1]
    error: '..' cannot name a project: it starts or ends with punctuation
    hint: use up to 64 of a-z, 0-9, '-', '_' and '.', as in 'api-tests'
    [exit 1]
    error: 'a\u{1b}[2J' cannot name an agent: it holds the character '\u{1b}'
    hint: use up to 64 of a-z, 0-9, '-', '_' and '.', as in 'api-tests'
    [exit 1]
    error: 'аpi' cannot name an agent: it holds the character '\u{430}'
    hint: use up to 64 of a-z, 0-9, '-', '_' and '.', as in 'api-tests'
    [exit 1]
    error: 'nnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnn' cannot name an agent: it is too long
    hint: use up to 64 of a-z, 0-9, '-', '_' and '.', as in 'api-tests'
    [exit 1]
    ");
    assert_snapshot!(StandIn::named(&world, "two words").greeting.text(), @r"[hailer] HAILER_NAME was not used, so this session has no name: 'two words' cannot name an agent: it holds the character ' '.");
    assert_eq!(world.hailer(["who"]).json()["agents"], json!([]));
}

#[test]
fn a_hook_given_garbage_exits_0_says_nothing_and_loses_nothing() {
    let world = crate::world();
    let [api, web] = agents(&world, ["api", "web"]);
    web.prompt("work");
    api.hailer(["send", "precious", "--to", "web"]).ok();
    let whole = web.hook_input("PostToolUse", json!({})).to_string();
    let deep = "[".repeat(200_000);
    let garbage: [&[u8]; 8] = [
        b"",
        b"not json",
        b"\xff\xfe\0",
        b"null",
        br#"{"session_id": 7}"#,
        br#"{"session_id": "../../x"}"#,
        &whole.as_bytes()[..whole.len() - 1],
        deep.as_bytes(),
    ];
    for (event, input) in EVENTS.iter().flat_map(|event| garbage.map(|input| (event, input))) {
        let hook = web.hailer(["hook", event]).stdin(input).ok();
        assert_eq!((&*hook.stdout, &*hook.stderr), ("", ""), "{event}");
    }
    for line in ["hook", "hook NoSuchEvent", "hook Stop --client nobody"] {
        assert_eq!(web.hailer(line.split(' ')).stdin(&whole).ok().stdout, "", "{line}");
    }
    assert!(web.tool_call().text().contains("> precious"));
    assert!(world.hailer(["doctor"]).run().stdout.contains("survived"));
}

/// A busy agent with one unread message, in a world where no daemon holds the store.
fn owed_mail(world: &Sealed) -> StandIn {
    world.config("daemon.autostart = false\nstore.lock_wait = '100ms'");
    let [web] = agents(world, ["web"]);
    web.prompt("work");
    world.hailer(["send", "precious", "--to", "web"]).ok();
    web
}

/// Requires that hooks exit 0 and hand nothing over, and returns what `send` says.
#[track_caller]
fn in_trouble(web: &StandIn, confine: impl Fn(Run) -> Run) -> String {
    for event in EVENTS {
        let hook = confine(web.hook_command(event, json!({}))).ok();
        assert!(!hook.stdout.contains("precious") && !hook.stdout.contains("block"), "{hook}");
    }
    assert_eq!(confine(web.hailer(["read"])).run().exits(1).stdout, "");
    let doctor = confine(web.hailer(["doctor", "--json"])).run().exits(1).json();
    let is_store = |check: &&serde_json::Value| check["area"] == "store";
    let check = doctor["checks"].as_array().unwrap().iter().find(is_store).unwrap();
    assert!(check["level"] == "fault" && check["fix"].is_string(), "{check}");
    said(confine(web.hailer(["send", "refused", "--to", "web"])))
}

#[track_caller]
fn assert_nothing_lost(web: &StandIn) {
    let given = web.tool_call().text();
    assert!(given.contains("> precious") && !given.contains("refused"), "{given}");
}

#[test]
fn a_locked_store_loses_nothing() {
    let world = crate::world();
    let web = owed_mail(&world);
    let holder = store(&world);
    holder.execute_batch("BEGIN IMMEDIATE").unwrap();
    assert_snapshot!(in_trouble(&web, |run| run), @r"
    error: the store is locked by another process (database is locked); nothing was sent
    hint: try again; if it lasts, close whatever has the store open (`hailer doctor` gives its path)
    [exit 1]
    ");
    drop(holder);
    assert_nothing_lost(&web);
}

#[test]
fn a_newer_store_loses_nothing() {
    let world = crate::world();
    let web = owed_mail(&world);
    let newer = store(&world);
    let format: u32 = newer.pragma_query_value(None, "user_version", |row| row.get(0)).unwrap();
    newer.pragma_update(None, "user_version", 999).unwrap();
    let refusal = in_trouble(&web, |run| run).replace(&format!("up to {format}"), "up to N");
    assert_snapshot!(refusal, @r"
    error: the store has format 999, and this hailer knows only up to N; nothing was sent
    hint: a newer hailer wrote it; update this one, or restart it if you just have
    [exit 1]
    ");
    newer.pragma_update(None, "user_version", format).unwrap();
    assert_nothing_lost(&web);
}

#[test]
fn a_full_store_loses_nothing() {
    let world = crate::world();
    let web = owed_mail(&world);
    // No write past a file's first 4 or 8 KiB succeeds, which leaves room only for the output.
    let no_room = ["/bin/sh", "-c", "trap '' XFSZ; ulimit -f 8; exec \"$@\"", "sh"];
    assert_snapshot!(in_trouble(&web, |run| run.under(no_room)), @r"
    error: the store is on a full or failing disk (disk I/O error); nothing was sent
    hint: free some space and try again
    [exit 1]
    ");
    assert_nothing_lost(&web);
}

#[test]
fn a_read_only_store_loses_nothing() {
    let world = crate::world();
    // Root obeys file modes only without this capability.
    let as_a_user: &[&str] = match rustix::process::geteuid().is_root() {
        true => &["setpriv", "--bounding-set", "-dac_override", "--inh-caps", "-all"],
        false => &[],
    };
    if world.program("true").under(as_a_user).run().code != 0 {
        return skip("root cannot drop its right to write everywhere: setpriv failed");
    }
    let web = owed_mail(&world);
    let set_modes = |mode| {
        for file in ["store.db", "store.db-wal", "store.db-shm"] {
            let file = world.hailer_home().join("mail").join(file);
            fs::set_permissions(file, PermissionsExt::from_mode(mode)).unwrap();
        }
    };
    set_modes(0o400);
    let refusal = in_trouble(&web, |run| run.under(as_a_user));
    assert!(refusal.starts_with("error: the store cannot be written"), "{refusal}");
    assert!(refusal.contains("nothing was sent\nhint: ") && refusal.ends_with("[exit 1]\n"));
    set_modes(0o600);
    assert_nothing_lost(&web);
}

#[test]
fn config_with_a_bom_and_crlf_works_and_an_unknown_key_is_named_with_the_nearest() {
    let (world, _masks) = (crate::world(), masks());
    world.config("\u{feff}[wake]\r\nrings = 7\r\n[mail]\r\ndedline = \"5m\"\r\n");
    let config = world.hailer(["config", "--json"]).ok().json();
    let settings = config["settings"].as_array().unwrap();
    assert_eq!(settings.iter().find(|set| set["key"] == "wake.rings").unwrap()["value"], "7");
    assert_snapshot!(said(world.hailer(["send", "still works"])), @r"
    Posted [id] in #project as script; it wakes nobody
    warning: [root]/hailer/config.toml line 4: unknown key 'mail.dedline' is ignored
    hint: did you mean 'mail.deadline'? `hailer config` lists the keys
    ");
}

#[test]
fn a_broken_config_with_no_good_one_before_it_stops_commands_but_not_delivery() {
    let (world, _masks) = (crate::world(), masks());
    let web = owed_mail(&world);
    fs::remove_file(world.hailer_home().join("config.good.toml")).unwrap();
    world.config("daemon.autostart = false\nmail.deadline = 5");
    assert_snapshot!(said(world.hailer(["send", "refused"])), @r#"
    error: [root]/hailer/config.toml line 2: 'mail.deadline' must be a duration above zero, in quotes: "500ms", "90s", "5m" or "2h"; nothing was sent
    hint: mend the value, or remove the line to use the default
    [exit 1]
    "#);
    assert_nothing_lost(&web);
}
