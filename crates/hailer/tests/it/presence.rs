//! Presence is input, read from real X11 and tmux servers, and nothing that hailer does counts as input.

// On macOS the real keyboard would answer.
#![cfg(target_os = "linux")]

use std::os::unix::fs::PermissionsExt;

use hailer_testkit::{Run, Sealed, Xvfb, until};
use insta::assert_snapshot;

use crate::human_scene::{pushed, to_human, wait_for_step, wait_out_a_climb, webhook};
use crate::scene::{agents, said};

/// The state and its source.
fn presence(command: Run) -> String {
    let found = command.arg("presence").json();
    format!("{} by {}", found["state"].as_str().unwrap(), found["source"].as_str().unwrap())
}

pub fn program(world: &Sealed, name: &str, script: &str) {
    let path = world.write(format!("bin/{name}"), format!("#!/bin/sh\n{script}\n"));
    std::fs::set_permissions(path, PermissionsExt::from_mode(0o700)).unwrap();
}

#[test]
fn overrides_and_the_humans_word_take_the_place_of_a_reading() {
    let world = crate::world();
    let hailer = || world.hailer([""; 0]);
    assert_snapshot!(said(world.hailer(["presence"])), @r"
    unknown (no desktop or tmux client)
    That counts as present, so nothing is pushed. `hailer away` overrides it.
    ");
    assert_eq!(presence(hailer().env("RINGBACK_PRESENCE", "absent")), "away by HAILER_PRESENCE");
    let both = || hailer().env("RINGBACK_PRESENCE", "absent").env("HAILER_PRESENCE", "Present");
    assert_eq!(presence(both()), "active by HAILER_PRESENCE");
    assert!(
        said(world.hailer(["presence"]).env("HAILER_PRESENCE", "gone"))
            .contains("must be 'present' or")
    );

    assert!(said(world.hailer(["away", "2h"])).starts_with("away (`hailer away`) until "));
    assert_eq!(presence(both()), "away by `hailer away`");
    world.hailer(["back"]).ok();
    assert_eq!(presence(hailer()), "active by `hailer back`");
    world.hailer(["away", "1ms"]).ok();
    until("the absence to end", || presence(hailer()).starts_with("unknown"));
    assert!(said(world.hailer(["away", "lunch"])).contains("is not a duration"));
    world.config("presence.assume = 'absent'");
    assert_eq!(presence(hailer()), "away by presence.assume");
}

#[test]
fn x11s_idle_time_is_read_and_the_daemon_finds_the_display() {
    let world = crate::world();
    let Some(x) = Xvfb::start(&world) else { return };
    let desktop = || x.on_it(world.hailer([""; 0]));
    let stranger = desktop().env_remove("XAUTHORITY");
    assert_eq!(presence(stranger), "unknown by X11, which refuses the connection");
    x.press_key();
    assert_eq!(presence(desktop()), "active by X11");
    world.config("presence.active = '1ms'");
    assert_eq!(presence(desktop()), "borderline by X11");

    let _endpoint = webhook(&world, "presence.active = '100ms'\npresence.away = '300ms'");
    let left = to_human(desktop(), "while away", "medium");
    assert!(
        wait_for_step(&world, &left, "push: by webhook")[1]
            .starts_with("warning: away (X11, idle ")
    );

    let endpoint = webhook(&world, "");
    let seen = to_human(desktop(), "at the keyboard", "critical");
    wait_for_step(&world, &seen, "chat");
    x.press_key();
    let steps = wait_for_step(&world, &seen, "escalated no further");
    assert_eq!(steps, ["chat: inbox", "is escalated no further: the human is at the keyboard"]);
    assert!(endpoint.hits().is_empty());
}

/// Stand-ins print what those programs document. The real ones need their desktops.
#[test]
fn gnome_and_windows_are_asked_and_other_wayland_desktops_are_unknown() {
    let world = crate::world();
    world.write("run/wayland-0", "");
    let wayland = || world.hailer([""; 0]).env("WAYLAND_DISPLAY", "wayland-0");
    assert_eq!(presence(wayland()), "unknown by Wayland, which tells no idle time");
    world.write("run/bus", "");
    let notes = world.root().join("notes");
    let answer = format!(
        r#"case "$*" in *GetIdletime) echo '(uint64 400000,)';; *) printf '%s\n' "$@" >>{};; esac"#,
        notes.display()
    );
    program(&world, "gdbus", &answer);
    assert_eq!(presence(wayland()), "away by GNOME");
    let id = to_human(wayland(), "it's <b>red</b>", "low");
    assert_eq!(wait_for_step(&world, &id, "chat"), ["chat: inbox, desktop"]);
    assert!(std::fs::read_to_string(notes).unwrap().contains(r"'it\'s &lt;b&gt;red&lt;/b&gt;'"));

    program(&world, "powershell.exe", r"printf 'idle=130000\r\n'");
    assert_eq!(presence(wayland().env("WSL_DISTRO_NAME", "Debian")), "borderline by Windows host");
}

#[test]
fn in_tmux_only_a_clients_keys_count_and_a_wake_does_not() {
    let world = crate::world();
    let Some(tmux) = world.tmux() else { return };
    let endpoint = webhook(&world, "presence.active = '1s'\npresence.away = '1s'");
    let last_input = || world.hailer(["presence"]).json()["last_input"].take();
    let pane = tmux.shell();
    pane.type_line("echo nobody");
    assert!(last_input().is_null(), "a server that nobody has attached to tells nothing");

    let client =
        world.program("tmux").arg("-S").arg(tmux.socket()).arg("attach").on_terminal().spawn();
    until("the client to be forgotten", || presence(world.hailer([""; 0])) == "away by tmux");
    let before = last_input();
    let [api] = agents(&world, ["api"]);
    world.hailer(["send", "wake up", "--to", "api"]).ok();
    api.answer_ring();
    pane.type_line("echo typed by a program");
    client.wait_for("typed by a program");
    let id = to_human(api.hailer([""; 0]), "100% #{host} done;", "medium");
    assert_eq!(wait_for_step(&world, &id, "push: by")[0], "chat: inbox, tmux");
    client.wait_for("100% #{host} done;");
    assert_eq!(last_input(), before);

    client.press("x");
    until("the key to count", || last_input() != before);
    client.press("\x02d");
    client.wait();
    assert!(last_input().as_str() > before.as_str(), "a client that has left is remembered");
    wait_out_a_climb(&world);
    assert_eq!(pushed(&endpoint).len(), 1);
}
