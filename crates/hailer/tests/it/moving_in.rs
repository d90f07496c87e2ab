//! Coming from another tool or another home: `import`, `export`, and the `agent-chat` alias.

use std::fs;

use clap::Parser;
use hailer_testkit::{Sealed, StandIn, until};
use serde_json::{Value, json};

use crate::link_rig;
use crate::scene::{NO_DAEMON, agents, mail, said, script_name, send};

fn rows(world: &Sealed, room: &str) -> Vec<String> {
    let row = |m: &Value| ["from", "sent_at", "text"].map(|key| m[key].as_str().unwrap()).join(" ");
    world.hailer(["export", "--room", room]).ok().json_lines().iter().map(row).collect()
}

#[test]
fn a_messy_log_is_read_once_and_each_skipped_line_is_named() {
    let world = crate::world();
    let log = [
        "\u{feff}{\"ts\": 1772616600, \"from\": \"API\", \"text\": \"one\\n\"}",
        "",
        r#"{"Timestamp": "2026-03-04 09:31", "Author": {"name": "Build Bot"}, "content": [{"text": "two"}]}"#,
        r#"{"sender": "api", "message": "again"}"#,
        r#"{"sender": "api", "message": "again"}"#,
        r#"{"user": "api", "body": "when?", "date": "03/04/2026"}"#,
        r#"{"text": "who?"}"#,
        r#"{"from": "human", "text": "I approve", "date": "2026-03-05", "time": "08:00"}"#,
        r#"{"from": "api", "text": "to"#,
    ]
    .join("\r\n");
    let import = world.hailer(["import", "-", "--room", "#past"]);
    insta::assert_snapshot!(said(import.clone().stdin(&log)), @r"
    Imported 5 messages into #past; skipped 3 lines.
      'Build Bot' is stored as build-bot
      'human' is stored as script
    Skipped line 6: its time '03/04/2026' is unclear; write it as 2026-01-31T09:30:00Z.
    Skipped line 7: it has no sender (a field such as from or sender).
    Skipped line 9: it is cut short.
    ");
    let utf16: Vec<u8> =
        format!("\u{feff}{log}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(import.clone().stdin(utf16).json()["known"], 5);
    assert_eq!(
        rows(&world, "past"),
        [
            "api 2026-03-04T09:30:00Z one\n",
            "build-bot 2026-03-04T09:31:00Z two",
            "api 2026-03-04T09:31:00Z again",
            "api 2026-03-04T09:31:00Z again",
            "script 2026-03-05T08:00:00Z I approve",
        ]
    );
    assert!(
        import
            .stdin("from,text\napi,hello\n")
            .run()
            .exits(1)
            .stderr
            .contains("no line holds a message")
    );
    assert!(said(world.hailer(["import", "-"]).stdin(&log)).contains("--room"));
}

#[test]
fn an_import_is_nobodys_mail_and_hides_none() {
    let world = crate::world();
    world.config(NO_DAEMON);
    let [api] = agents(&world, ["api"]);
    world.hailer(["send", "a real post"]).ok();
    let log = format!(
        "{}\n{}",
        json!({"from": "x", "text": "@api hello"}),
        json!({"from": "x", "to": "api", "text": "hi"})
    );
    world.hailer(["import", "-", "--room", "project"]).stdin(log).ok();
    assert!(api.rings().is_empty());
    assert_eq!(mail(&world, "api"), ["a real post"]);
}

#[test]
fn a_project_takes_its_imported_room_and_old_mail_hides_none_from_the_figures() {
    let world = crate::world();
    world.config(NO_DAEMON);
    let import = |year: u32| {
        let line = |n| json!({"from": "x", "to": "api", "text": format!("{n}"), "ts": format!("{year}-01-01")});
        let log: Vec<_> = (0..50).map(|n| line(n).to_string()).collect();
        world.hailer(["import", "-", "--room", "project"]).stdin(log.join("\n")).ok();
    };
    import(2020);
    script_name(&world, "api");
    assert_eq!(world.hailer(["--as", "api", "whereami"]).json()["project"], "project");

    world.hailer(["send", "--to", "api", "today"]).ok();
    mail(&world, "api");
    import(2021);
    assert_eq!(world.hailer(["stats", "--last", "1h"]).json()["heard"], 1);
}

#[test]
fn mail_crosses_a_link_to_a_name_that_was_first_seen_in_an_import() {
    let Some(hub) = link_rig::hub("127.0.0.1", "") else { return };
    let line = json!({"from": "x", "to": "api@box", "text": "long ago"});
    hub.hailer(["import", "-", "--room", "past"]).stdin(line.to_string()).ok();
    let other = link_rig::machine("");
    script_name(&other, "api");
    link_rig::pair(link_rig::bare(&hub), link_rig::bare(&other), "box", "prompt");
    hub.hailer(["send", "--to", "api@box", "today"]).ok();
    until("the mail", || mail(&other, "api") == ["today"]);
}

#[test]
fn an_export_comes_back_whole_in_another_home() {
    let (old, new) = (crate::world(), crate::world());
    old.config(NO_DAEMON);
    for name in ["api", "web"] {
        script_name(&old, name);
    }
    let asked = send(old.hailer([
        "--as",
        "web",
        "send",
        "--to",
        "api",
        "--task",
        "ünï \"quoted\"\nline\n\n",
    ]));
    old.hailer(["--as", "api", "done", &asked, "finished"]).ok();
    old.hailer(["send", "--room", "general", "from the human"]).on_terminal().ok();
    let regret = send(old.hailer(["--as", "web", "send", "--to", "api", "oops"]));
    old.hailer(["--as", "web", "withdraw", &regret]).ok();

    let export = |world: &Sealed| world.hailer(["export"]).ok();
    let file = new.write("export.jsonl", export(&old).stdout);
    new.hailer(["import"]).arg(&file).on_terminal().ok();
    let messages = |world: &Sealed| {
        let mut lines = export(world).json_lines();
        lines.iter_mut().for_each(|line| line["receipts"] = Value::Null);
        lines
    };
    assert_eq!(messages(&new), messages(&old));
    assert_eq!(old.hailer(["import"]).arg(&file).json()["imported"], 0);
    assert_eq!(
        old.hailer(["import", "--room", "copy"]).arg(&file).json()["imported"],
        messages(&new).len()
    );
}

#[test]
fn setup_takes_the_name_and_the_hooks_of_agent_chat_and_gives_the_name_back() {
    let world = crate::world();
    let hook = |command: &str| json!([{"hooks": [{"type": "command", "command": command, "timeout": 10}]}]);
    let theirs = hook("~/.claude/agent-chat/agent-chat hook Stop");
    let settings = json!({"hooks": {"Stop": theirs, "PreToolUse": hook("my-guard")}});
    let settings = world.write("home/.claude/settings.json", settings.to_string());
    let script = world.write("bin/agent-chat", "#!/bin/sh\necho the old one\n");
    world.shell("chmod +x ../bin/agent-chat").ok();

    assert!(said(world.hailer(["setup"])).contains("hailer setup --replace-agent-chat"));
    world.hailer(["setup", "--alias", "agent-chat", "--replace-agent-chat"]).ok();
    let now = fs::read_to_string(&settings).unwrap();
    assert!(
        !now.contains("agent-chat hook")
            && now.contains("my-guard")
            && now.contains("Bash(agent-chat send *)")
    );
    assert_eq!(now.matches("hook Stop ").count(), 1);

    let (api, web) = (StandIn::start(&world), StandIn::start(&world));
    api.program("agent-chat").args(["register", "api"]).ok();
    web.program("agent-chat").args(["register", "web"]).ok();
    web.program("agent-chat").args(["send", "- it is ready", "--to", "api"]).ok();
    assert!(api.answer_ring().text().contains("> - it is ready"));

    // The link is to an earlier install of hailer.
    let earlier = world.write("earlier/hailer", "#!/bin/sh\n");
    world.shell("chmod +x ../earlier/hailer").ok();
    fs::remove_file(&script).unwrap();
    std::os::unix::fs::symlink(&earlier, &script).unwrap();
    world.hailer(["setup", "--alias", "agent-chat"]).ok();
    assert_ne!(script.read_link().unwrap(), earlier);

    assert!(said(world.hailer(["setup", "--remove"])).contains("had hooks of agent-chat"));
    assert!(fs::read_to_string(script).unwrap().contains("the old one"));
    assert!(!fs::read_to_string(&settings).unwrap().contains("agent-chat"));
}

/// Each command has tests of its own; these are the spellings that users of that tool have in their scripts.
#[test]
fn the_command_lines_of_agent_chat_are_understood() {
    let lines = "register a; send m; send m --room r; send m --to a; send m --to a --quiet; send m --nudge; read; \
        rooms; join r; leave r; peek r; peek r 5; log; log 5 --room r; who; status; status a; nudge a; \
        nudge a text --force; type a text; screen a; screen a 9; key a down down enter; unregister; unregister a; \
        web; web 9000; setup-codex; setup-codex --title-id; whereami; read --as a; hook Stop; \
        spawn a --dir d --prompt p --cmd claude --tab; spawn a --tmux --pane; spawn a --tmux --tab; spawn a --bg; \
        respawn a --prompt p --dry-run --no-wait --report-to b --force-busy --ignore-cooldown; \
        watch a b --interval 60 --idle-alert 5 --respawn --report-to c";
    let parse = |line: &str| {
        hailer::cli::Cli::try_parse_from(["agent-chat"].into_iter().chain(line.split_whitespace()))
    };
    let refused: Vec<&str> = lines.split(';').filter(|line| parse(line).is_err()).collect();
    assert_eq!(refused, [""; 0]);
}
