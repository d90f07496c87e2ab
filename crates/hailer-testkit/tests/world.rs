//! A sealed world keeps commands apart from the machine, and leaves nothing behind.

use std::os::unix::fs::PermissionsExt;

use hailer_testkit::{Sealed, Signal, Sink, eventually};

const ANCESTORS: &str =
    r#"p=$$; while [ "$p" -gt 1 ]; do p=$(($(ps -o ppid= -p $p))); echo $p; done"#;

#[test]
fn a_command_sees_only_the_worlds_environment() {
    let world = Sealed::without_hailer();
    let printed = world.program("env").env("EXTRA", "it's").env_remove("TZ").ok().stdout;
    let keys: Vec<_> = printed.lines().filter_map(|line| line.split('=').next()).collect();
    let expected = "EXTRA HAILER_HOME HOME LANG PATH SHELL TERM TMPDIR TMUX_TMPDIR XDG_RUNTIME_DIR";
    assert_eq!(keys.join(" "), expected);
    assert!(printed.contains(&format!("\nHOME={}\n", world.home().display())));
    assert!(printed.starts_with("EXTRA=it's\n"));
}

#[test]
fn arguments_streams_and_exit_code_pass_unchanged() {
    let world = Sealed::without_hailer();
    let run = world.shell(r#"cat; printf %s "$0" >&2; exit 3"#).arg("a 'b' $c\n").stdin(b"\xff");
    let outcome = run.run().exits(3);
    assert_eq!(outcome.raw_stdout, b"\xff");
    assert_eq!(outcome.stderr, "a 'b' $c\n");
}

#[test]
fn the_test_is_no_ancestor_of_its_commands() {
    let world = Sealed::without_hailer();
    for run in [world.shell(ANCESTORS), world.shell(ANCESTORS).on_terminal()] {
        let ancestors: Vec<u32> = run.ok().stdout.lines().map(|pid| pid.parse().unwrap()).collect();
        assert!(!ancestors.is_empty() && !ancestors.contains(&std::process::id()));
    }
}

#[test]
fn a_terminal_takes_answers_and_ctrl_c() {
    let world = Sealed::without_hailer();
    let script = r#"[ -t 0 ] && [ -t 1 ] && [ -t 2 ] && printf '\033[1msure?\033[0m ' >/dev/tty
        read -r answer; echo "got $answer"; exec sleep 600"#;
    let asking = world.shell(script).on_terminal().spawn();
    asking.wait_for("sure?");
    asking.press("yes\n");
    asking.wait_for("got yes\n");
    asking.press("\x03");
    assert!(asking.wait().exits(130).stdout.starts_with("sure? yes\ngot yes\n"));
}

#[test]
fn stdout_can_be_closed_or_broken() {
    let world = Sealed::without_hailer();
    world.shell("echo lost").stdout(Sink::Closed).run().exits(1);
    world.shell("echo lost").stdout(Sink::BrokenPipe).run().exits(128 + Signal::PIPE.as_raw());
}

#[test]
fn dropping_a_world_ends_its_processes_and_stops_the_daemon() {
    let outside = Sealed::without_hailer();
    let said = outside.root().join("said");
    let hailer = outside.write("fake", format!("#!/bin/sh\necho \"$@\" >{}\n", said.display()));
    std::fs::set_permissions(&hailer, PermissionsExt::from_mode(0o755)).unwrap();

    let world = Sealed::new(hailer);
    world.config("");
    let parent = world.shell("sleep 600 & echo $!; wait").spawn();
    let child = eventually("the child's pid", || parent.stdout().trim().parse::<u32>().ok());
    let root = world.root().to_owned();
    drop(world);

    for pid in [parent.pid(), child] {
        let state = outside.shell(&format!("ps -o state= -p {pid}")).run().stdout;
        assert!(matches!(state.trim(), "" | "Z"), "{pid} is in state {state}");
    }
    assert_eq!(std::fs::read_to_string(said).unwrap(), "daemon stop\n");
    assert!(!root.exists());
}

#[test]
#[cfg(target_os = "linux")]
fn an_isolated_world_has_no_route_out() {
    let world = Sealed::without_hailer();
    let namespace = world.shell("readlink /proc/self/ns/net").ok().stdout;
    let routes = world.shell("tail -n +2 /proc/net/route").ok().stdout;
    let second = Sealed::without_hailer();
    assert_eq!(second.shell("readlink /proc/self/ns/net").ok().stdout, namespace);
    assert!(!world.network_is_isolated() || routes.is_empty(), "{routes}");
}

#[test]
fn a_pane_takes_literal_keys_in_the_worlds_environment() {
    let world = Sealed::without_hailer();
    let Some(tmux) = world.tmux() else { return };
    let pane = tmux.shell();
    pane.type_text("echo \"<$HOME>\";");
    pane.type_line("echo \"<$TMUX_PANE $$>\"");
    let screen = pane.wait_for(&format!("<{} {}>", pane.id(), pane.pid()));
    assert!(screen.contains(&format!("<{}>", world.home().display())));
    assert!(!pane.is_dead());
    pane.type_line("exit");
    pane.wait_until_dead();
}
