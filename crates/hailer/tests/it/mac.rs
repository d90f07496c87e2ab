//! A Mac's conditions, staged on any system: shells whose variables are hidden, folders behind links, no `ps`,
//! and notifications that go nowhere.

use std::path::PathBuf;

use hailer_host::os::process::Process;
use hailer_testkit::{Endpoint, Iterm, Puppets, Sealed, eventually, until};
use serde_json::json;

use crate::codex_scene::wait_until;
use crate::human_scene::{leave, notifier, pushed, to_human, wait_for_step, webhook};
use crate::presence::program;
use crate::scene::script_name;
use crate::spawn_scene::{configure, hears, idle_pid, lead};
use crate::terminal::{quick, refused};

/// It has its variables and passes them on, but the system shows none.
const HIDING_SHELL: &str = r#"rc=$(mktemp); { export -p; echo "PS1='$ '"; } >"$rc"
exec /usr/bin/env -i /bin/bash --noprofile --rcfile "$rc" -i"#;

fn stage(world: &Sealed) -> PathBuf {
    program(world, "hiding-shell", HIDING_SHELL);
    program(world, "ps", "echo 'ps: Operation not permitted' >&2; exit 126");
    let (shell, link) = (world.root().join("bin/hiding-shell"), world.root().join("link"));
    std::os::unix::fs::symlink(world.root(), &link).unwrap();
    world.set_env("SHELL", &shell);
    world.set_env("HAILER_HOME", link.join("hailer"));
    world.set_env("TMUX_TMPDIR", link.join("tmp"));
    world.set_env("TMPDIR", world.folder("var/folders/xy/T"));
    world.set_env("SSH_AUTH_SOCK", link.join("com.apple.launchd.xy/Listeners"));
    world.set_env("USER", "me");
    configure(world, "respawn.backoff = '100ms'");
    script_name(world, "lead");
    shell
}

fn daemon_pid(world: &Sealed) -> u32 {
    let pid = || world.hailer(["daemon", "status"]).json()["pid"].as_u64()?.try_into().ok();
    eventually("the daemon to run", pid)
}

/// Replaces `api` while it lives, then has the daemon bring it back from a crash.
fn respawn_and_supervise(world: &Sealed, puppets: &Puppets) {
    assert_eq!(idle_pid(world), puppets.run(0).pid);
    let plan = world.hailer(["respawn", "api", "--dry-run"]).json();
    let shell = plan["shell_pid"].as_u64().unwrap().try_into().unwrap();
    lead(world, &["respawn", "api"]).ok();
    assert_eq!(Process::find(shell).unwrap().environment(), None);
    let second = puppets.run(1);
    assert!(second.secret == "key" && !puppets.run(0).is_alive());

    lead(world, &["supervise", "api"]).ok();
    second.kill();
    hears(world, "lead", "so hailer resumed it");
    let third = puppets.run(2);
    assert_eq!((third.session_id(), third.secret.as_str()), (second.session_id(), "key"));
    assert!(Process::find(third.pid).unwrap().lineage().any(|above| above.pid == shell));
}

fn in_tmux(hides_client: bool) {
    let world = crate::world();
    let Some(_) = world.tmux() else { return };
    stage(&world);
    // With no socket named, as people start it.
    let _server = world.program("tmux").args(["-f", "/dev/null", "-D"]).spawn();
    until("tmux to start", || world.program("tmux").args(["-N", "ls"]).run().code == 0);
    let puppets = Puppets::install(&world);
    if hides_client {
        puppets.set("hide");
    }
    world.hailer(["spawn", "api"]).env("SECRET", "key").ok();
    respawn_and_supervise(&world, &puppets);
    world.hailer(["stop", "api"]).ok();
    assert!(!puppets.run(2).is_alive());
}

#[test]
fn an_agent_is_spawned_respawned_supervised_and_stopped_in_tmux() {
    in_tmux(false);
}

#[test]
fn so_is_one_whose_own_variables_are_hidden_too() {
    in_tmux(true);
}

#[test]
fn an_agent_is_respawned_and_supervised_in_iterm() {
    let world = crate::world();
    let Some(iterm) = Iterm::start(&world) else { return };
    let shell = stage(&world);
    let puppets = Puppets::install(&world);
    let pane = iterm.open(&world, world.program(shell));
    pane.wait_for("$");
    pane.type_line("export SECRET=key; HAILER_NAME=api claude");
    wait_until(&world, "api", "idle");
    respawn_and_supervise(&world, &puppets);
    // With Broadcast Input, it would interrupt every pane.
    assert!(!iterm.calls().concat().contains('\x03'));

    iterm.deny();
    refused(world.hailer(["respawn", "api", "--ignore-cooldown"]), "nothing was changed");
    assert!(puppets.run(2).is_alive());
}

#[test]
fn iterm_gets_time_for_its_permission_prompt_and_text_that_it_broadcasts_is_not_submitted() {
    let world = crate::world();
    let Some(iterm) = Iterm::start(&world) else { return };
    quick(&world, "");
    let api = iterm.dummy(&world, "api");
    iterm.ask_first();
    world.hailer(["screen", "api"]).ok();
    iterm.broadcast();
    refused(world.hailer(["nudge", "api", "--force"]), "other panes too");
    assert!(!iterm.calls().concat().contains('\r'), "{:?}", iterm.calls());
    assert!(api.submitted().is_empty());
}

#[test]
fn a_notification_that_may_not_have_shown_is_not_taken_for_seen() {
    let world = crate::world();
    program(&world, "osascript", "exit 0");
    world.config("ladder.look = '100ms'\nladder.confirm = '1h'");
    leave(&world);
    let id = to_human(world.hailer([""; 0]), "the build is red", "medium");
    assert_eq!(wait_for_step(&world, &id, "warning")[0], "chat: inbox, desktop (unconfirmed)");
    world.hailer(["back"]).ok();
    wait_for_step(&world, &id, "suspended: the human is back");
    let endpoint = webhook(&world, "");
    leave(&world);
    wait_for_step(&world, &id, "push: by webhook");
    assert_eq!(pushed(&endpoint), ["the build is red"]);
}

#[test]
fn the_daemon_keeps_the_variables_of_a_login_and_not_those_of_one_shell() {
    let world = crate::world();
    let has = |name| {
        let _agent = crate::scene::agents(&world, [name]);
        let daemon = Process::find(daemon_pid(&world)).unwrap();
        let has = ["USER", "TMPDIR", "SSH_AUTH_SOCK"].map(|name| daemon.given(name).is_some());
        world.hailer(["daemon", "stop"]).ok();
        has
    };
    world.set_env("USER", "me");
    world.set_env("SSH_AUTH_SOCK", world.root().join("forwarded"));
    assert_eq!(has("api"), [true, false, false]);
    stage(&world);
    world.hailer(["daemon", "stop"]).ok();
    assert_eq!(has("web"), [true, true, true]);
}

#[test]
fn doctor_asks_the_daemon_about_notifiers_and_a_stopped_daemon_exits_with_success() {
    let world = crate::world();
    let table = notifier("webhook", "http://127.0.0.1:9") + "token_file = '~/token'";
    world.config(&table);
    world.write("home/token", "made-up");
    let is_well = || world.hailer(["doctor"]).run().stdout.contains("pushes go by webhook");
    assert!(is_well());
    world.hailer(["daemon", "stop"]).ok();
    // What the terminal can reach, this one cannot.
    let daemon = world.hailer(["daemon", "run"]).env("HOME", world.folder("elsewhere")).spawn();
    assert_eq!(daemon_pid(&world), daemon.pid());
    until("doctor to go by the daemon", || !is_well());
    world.hailer(["daemon", "stop"]).ok();
    daemon.wait().ok();
}

#[test]
fn a_question_with_no_choices_links_to_where_an_iphone_can_reply() {
    let world = crate::world();
    let ntfy = Endpoint::start(&world, |_| (200, json!({"id": "1"})));
    let topic = format!("{}/mine", ntfy.url());
    world.config(&format!("{}{}", crate::human_scene::QUICK, notifier("ntfy", &topic)));
    script_name(&world, "api");
    leave(&world);
    world.hailer(["--as", "api", "ask", "human", "Which port?", "--timeout", "1ms"]).run().exits(3);
    let reply = &ntfy.wait_for("Which port?").json()["actions"][1];
    assert_eq!(*reply, json!({"action": "view", "label": "Reply", "url": topic}));
}
