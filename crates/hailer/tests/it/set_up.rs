//! `hailer setup` and `hailer doctor` for Claude Code, as a user runs them.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use hailer_testkit::{Sealed, StandIn};
use insta::assert_snapshot;
use serde_json::Value;

use crate::scene::{agents, masks, said};

const THEIRS: &str = r#"{
  "theme": "dark",
  "hooks": {
    "Stop": [{"hooks": [{"type": "command", "command": "say done"}]}]
  },
  "alwaysThinkingEnabled": true
}
"#;

fn settings(world: &Sealed, text: &str) -> PathBuf {
    world.write("home/.claude/settings.json", text)
}

fn read(file: &Path) -> String {
    fs::read_to_string(file).unwrap()
}

fn parsed(file: &Path) -> Value {
    serde_json::from_str(&read(file)).unwrap()
}

#[test]
fn setup_keeps_what_is_there_with_a_backup_does_nothing_twice_and_is_undone_by_remove() {
    let world = crate::world();
    let file = settings(&world, THEIRS);
    fs::set_permissions(&file, PermissionsExt::from_mode(0o640)).unwrap();

    let done = world.hailer(["setup"]).json();
    let backup = done["clients"][0]["changes"][0]["backup"].as_str().unwrap();
    assert_eq!(read(Path::new(backup)), THEIRS);
    let after = read(&file);
    let places =
        ["theme", "say done", "hook Stop ", "alwaysThinking"].map(|t| after.find(t).unwrap());
    assert!(places.is_sorted(), "{after}");
    assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o640);
    let skill = world.home().join(".claude/skills/hailer/SKILL.md");
    assert!(read(&skill).contains("hailer send"));

    assert!(world.hailer(["setup"]).ok().stdout.contains("nothing to change"));
    assert_eq!(read(&file), after);
    world.hailer(["setup", "--remove"]).ok();
    assert_eq!(read(&file), THEIRS);
    assert!(!skill.exists());
}

#[test]
fn setup_allows_chat_and_nothing_that_runs_things() {
    let world = crate::world();
    let file = settings(&world, "{}");
    world.hailer(["setup"]).ok();
    let allowed = parsed(&file)["permissions"]["allow"].take();
    let rules: Vec<_> = allowed.as_array().unwrap().iter().map(|r| r.as_str().unwrap()).collect();
    let commands: Vec<_> = rules.iter().filter_map(|rule| rule.split([' ', ')']).nth(1)).collect();
    for chat in ["register", "send", "read", "who", "show"] {
        assert!(commands.contains(&chat), "{rules:?}");
    }
    for risky in ["*", "setup", "daemon", "hook", "lift", "type", "key", "nudge", "spawn", "run"] {
        assert!(!commands.contains(&risky), "{rules:?}");
    }
}

#[test]
fn a_dry_run_shows_a_diff_and_writes_nothing() {
    let world = crate::world();
    let file = settings(&world, THEIRS);
    let shown = world.hailer(["setup", "--dry-run"]).on_terminal().ok().stdout;
    assert!(shown.contains("hook PostToolUse") && shown.contains("Nothing was written"), "{shown}");
    assert_eq!(read(&file), THEIRS);
    assert_eq!(fs::read_dir(file.parent().unwrap()).unwrap().count(), 1);
    assert!(!world.hailer_home().exists());
}

#[test]
fn a_project_setup_leaves_the_users_settings_alone() {
    let world = crate::world();
    let file = settings(&world, THEIRS);
    world.hailer(["setup", "--project"]).ok();
    assert!(read(&world.project().join(".claude/settings.local.json")).contains("hook Stop"));
    assert_eq!(read(&file), THEIRS);
    world.hailer(["doctor"]).ok();
}

#[test]
fn setup_asks_once_on_a_terminal_and_accepts_inbound_only_by_its_flag() {
    let after = |setup: &dyn Fn(&Sealed) -> hailer_testkit::Run| {
        let world = crate::world();
        let file = settings(&world, "{}");
        let asked = setup(&world).run().stdout.matches("[Y/n]").count();
        (
            asked,
            parsed(&file)["hooks"].is_object(),
            parsed(&file)["crossSessionInbound"] == "accept",
        )
    };
    assert_eq!(after(&|w| w.hailer(["setup"]).stdin("n\n")), (0, true, false));
    assert_eq!(after(&|w| w.hailer(["setup"]).on_terminal().stdin("\n")), (1, true, false));
    assert_eq!(after(&|w| w.hailer(["setup"]).on_terminal().stdin("no\n")), (1, false, false));
    assert_eq!(after(&|w| w.hailer(["setup", "--accept-inbound"])), (0, true, true));
}

#[test]
fn setup_says_what_it_changed_and_which_sessions_need_a_restart() {
    let (world, _masks) = (crate::world(), masks());
    let _running = StandIn::builder(&world).without_session_start().start();
    assert_snapshot!(said(world.hailer(["setup"])), @r"
    Claude Code
      ~/.claude/settings.json: set hooks, permission for chat commands
      ~/.claude/skills/hailer/SKILL.md: add the skill
      ~/.claude/commands/rearm-watch.md: add /rearm-watch
      ~/.claude/commands/watchdog.md: add /watchdog
      ~/.claude.json: set the MCP server

    - These Claude Code sessions started before the change; restart them: pid [n] in [root]/project
    - A Claude Code session that bypasses permissions hears no mail while idle, unless any program of yours may start a turn in it. To allow that: hailer setup --accept-inbound

    Next: start `claude` in a project, then run `hailer` to see it and its name.
    ");
}

#[test]
fn broken_settings_are_left_alone_and_their_line_is_named() {
    let (world, _masks) = (crate::world(), masks());
    let broken = "{\n  \"theme\": \"dark\"\n  \"model\": \"opus\"\n}\n";
    let file = settings(&world, broken);
    assert_snapshot!(said(world.hailer(["setup"])), @r"
    error: [root]/home/.claude/settings.json is not valid JSON at line 3, column 3: expected `,` or `}`
    hint: mend line 3, then run this again; the file was left alone. It must be strict JSON: no comments, trailing commas or unquoted words
    [exit 1]
    ");
    assert_eq!(read(&file), broken);
    assert!(world.hailer(["doctor"]).run().exits(1).stdout.contains("line 3"));
}

#[test]
fn setup_with_no_client_says_so() {
    let world = crate::world();
    let refused = world.hailer(["setup"]).run().exits(1);
    assert!(refused.stderr.contains("no client") && refused.stderr.contains("hint:"), "{refused}");
}

#[test]
fn doctor_gives_a_fix_for_each_fault_and_is_content_once_they_are_made() {
    let (world, _masks) = (crate::world(), masks());
    world.config("daemon.autostart = false");
    let [_api, gone] = agents(&world, ["api", "gone"]);
    let bold = StandIn::builder(&world).name("bold").bypass_permissions().start();
    bold.prompt("go");
    gone.exit();
    world.hailer(["send", "hello", "--to", "gone"]).ok();
    world.set_env("HAILER_PRESENCE", "present");
    assert_snapshot!(said(world.hailer(["doctor"])), @r"
    ok  config  1 key set in [root]/hailer/config.toml
    FAULT claude  Claude Code has none of hailer's hooks
                    fix: run `hailer setup`
    ok  store  sound and writable: [root]/hailer/mail/store.db
    FAULT daemon  the daemon is not running, and daemon.autostart is off, so no deadline is kept
                    fix: run `hailer daemon run` and read what it says
    ok  human  presence is active (HAILER_PRESENCE)
    warn  human  no notifier is set up, so nothing reaches you while you are away
                    fix: hailer notify setup
    ok  agents  api is idle; wake route: inbox
    FAULT agents  bold cannot be woken: it bypasses permission prompts, so it takes no rings until the human runs `hailer setup --accept-inbound`; it runs with no terminal
                    fix: run `hailer setup --accept-inbound`; then `hailer ping bold` proves the path
    warn  agents  gone is offline (its session ended), with 1 unread message
                    fix: run `claude --resume [session]` in its folder, or `hailer unregister gone`
    error: 3 faults found
    [exit 1]
    ");

    world.config("");
    world.hailer(["setup", "--accept-inbound"]).ok();
    world.hailer(["unregister", "gone"]).ok();
    world.hailer(["notify", "setup", "command", "true"]).ok();
    let doctor = world.hailer(["doctor"]).ok().stdout;
    assert!(doctor.lines().all(|line| line.starts_with("ok")), "{doctor}");
}
